"""Settings that name a place: a site, library, list, folder, notebook, team, channel or chat.

Each takes what `explain` takes, and refuses an address that does not show which place it means.
"""

import re
import unicodedata
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, NamedTuple
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator

from m365index.model.addresses import Address, is_address, parse_address, unwrapped
from m365index.model.digests import lies_in_site
from m365index.model.errors import ConnectorError
from m365index.model.guids import GUID

_ESCAPES = re.compile("(?:%[0-9a-f]{2})+", re.IGNORECASE)
_REGEX_ONLY = re.compile(r"[\\*\[|^]|\.\+|\$$")
"""What a regular expression may hold, and a browser's address does not."""
_SECOND_ADDRESS = re.compile(r"(\s|^[^?]*[,;])https?://", re.IGNORECASE)


def plain(name: str) -> str:
    """Without what SharePoint ignores or editors change: letter case, how an accent is stored, the kind of space."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").casefold()


def _plain_url(url: str) -> str:
    return plain(unquote(url)).rstrip("/")


class Holder(NamedTuple):
    """A library or a list."""

    url: str
    site_url: str
    title: str
    id: str = ""


@lru_cache(maxsize=4096)
def _paths_of(holder: Holder) -> frozenset[str]:
    """The ways to write it at the start of a path: by title, by its address's end, from its site or from the host."""
    url = _plain_url(holder.url)
    from_site, from_host = url.removeprefix(_plain_url(holder.site_url)), "/" + "/".join(url.split("/")[3:])
    return frozenset({f"/{plain(holder.title)}", f"/{url.rpartition('/')[2]}", from_site, from_host})


@dataclass(frozen=True)
class NamedPlace:
    url: str = ""
    paths: frozenset[str] = frozenset()
    """Where it is no address: as written and unescaped, with a slash before each name."""

    def names(self, holder: Holder) -> bool:
        """An address names the library or list that it lies in, and a site's names all of the site's."""
        if self.url:
            return bool(self.paths_in(holder))
        return any(path in _paths_of(holder) or path.strip("/{}") == holder.id.lower() != "" for path in self.paths)

    def paths_in(self, holder: Holder) -> frozenset[str]:
        """The paths from the library's root that it may mean. The empty one is the whole library."""
        return _paths_in(self, holder)

    def covers(self, holder: Holder, path: str) -> bool:
        """Whether the item at `path` lies in it. An address may also name the item itself."""
        path = plain(path) + "/" * bool(self.url)
        return any(matches_glob(path, f"{folder}/*") for folder in self.paths_in(holder))


@lru_cache(maxsize=65_536)
def _paths_in(place: NamedPlace, holder: Holder) -> frozenset[str]:
    if not place.url:
        starts = _paths_of(holder)
        return place.paths | {p.removeprefix(s) for p in place.paths for s in starts if p.startswith(f"{s}/")}
    url = _plain_url(holder.url)
    if url and place.url.startswith(f"{url}/"):
        return frozenset([place.url.removeprefix(url)])
    return frozenset([""] if lies_in_site(url, place.url) else [])


def matches_glob(text: str, pattern: str) -> bool:
    """Brackets are not special: folders are often named like `[Archive]`."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def _address(text: str) -> Address:
    if _SECOND_ADDRESS.search(unwrapped(text)):
        raise ValueError('holds several addresses. Give each its own quotes, as in ["https://...", "https://..."]')
    try:
        return parse_address(text)
    except ConnectorError as error:
        raise ValueError(str(error).rstrip(".")) from None


def _url_with_path(text: str) -> str:
    address = _address(text)
    if address.opaque or address.unique_id:
        raise ValueError(
            "is a sharing link, or another address that holds no path, so we cannot tell what it names."
            " Open the place in SharePoint and copy the browser's address, or give its name"
        )
    return address.url


@lru_cache(maxsize=65_536)
def place_named(text: str) -> NamedPlace:
    """Raises `ValueError` for what can name nothing."""
    if is_address(text):
        return NamedPlace(url=_plain_url(_url_with_path(text)))
    paths = set()
    for reading in (unwrapped(text), unquote(unwrapped(text))):
        path = "".join(f"/{name.strip()}" for name in re.split(r"[/\\]", plain(reading)) if name.strip())
        paths |= {path, re.sub(r"/(forms/[^/]*|allitems)\.aspx$", "", path)} - {""}
    if not paths:
        raise ValueError("names nothing; give a name, a path or an address")
    return NamedPlace(paths=frozenset(paths))


def is_named(texts: tuple[str, ...], holder: Holder) -> bool:
    return any(place_named(text).names(holder) for text in texts)


def pasted_in(pattern: str) -> NamedPlace | None:
    """Where an address was pasted in place of a regular expression. Raises `ValueError` like `place_named`."""
    return place_named(pattern) if is_address(pattern) and not _REGEX_ONLY.search(pattern) else None


def readings_of(pattern: str) -> set[str]:
    """A regular expression, as it stands and as it is meant if it is escaped or a pasted address."""
    readings = {pattern, _ESCAPES.sub(lambda run: re.escape(unquote(run[0])), pattern)}
    if pasted_in(pattern):
        readings.add(f"^{re.escape(unquote(_address(pattern).url))}(/|$)")
    return readings


def matches_nothing(source: str, key: str, text: str) -> str:
    effect = "excludes" if key.startswith("exclude") else "selects"
    return f'"{text}" in {key} of source {source} matches nothing, so it {effect} nothing. Correct or remove it.'


def _place(text: str) -> str:
    place_named(text)
    return text.strip()


def _pattern(text: str) -> str:
    try:
        for reading in readings_of(text):
            re.compile(reading)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    return text


def site_address(text: str) -> str:
    """Graph's id of a site, `host,guid,guid`, or any address in it."""
    text = unwrapped(text)
    if re.fullmatch(f"[\\w.-]+(,{GUID}){{2}}", text.lower()):
        return text
    if not is_address(text):
        raise ValueError("must be a URL that starts with https://")
    site_url_in(text)
    return text.rstrip("/") if "://" in text.partition("?")[0] else f"https://{text}".rstrip("/")


_NOT_A_SITE = re.compile(r"/(_layouts|_api|SitePages|Lists)(/.*)?$|(/Forms)?/[^/]*\.aspx$", re.IGNORECASE)


def site_url_in(pasted: str) -> str:
    """As far as the address alone shows: it may still end in a library and folders."""
    address = _address(pasted)
    parts = urlsplit(address.site or address.url)
    path = parts.path
    if re.match("/%3A|/l/", path):
        raise ValueError("is a link that does not show its site. Open the site and copy the browser's address")
    return f"https://{parts.netloc}{_NOT_A_SITE.sub('', path).rstrip('/')}"


def _account(text: str) -> str:
    if is_address(text):
        raise ValueError("takes ids or sign-in names. The address of a OneDrive or of a group's site belongs in sites")
    return unwrapped(text)


def _team(text: str) -> str:
    found = re.search(f"[?&]groupid=({GUID})" if is_address(text) else f"^{{?({GUID})}}?$", unwrapped(text).lower())
    if not found:
        raise ValueError("must be the object id of the team's Microsoft 365 group, or a link to the team")
    return found[1]


def _conversation(text: str) -> str:
    """No channel's name can hold a percent sign, so one is always an escape."""
    name = unicodedata.normalize("NFC", unquote(unwrapped(text))).strip()
    if found := is_address(text) and re.search(r"\b19:[^/?&@\s]+@[\w.]+", name):
        return found[0]
    if is_address(text) or not name:
        raise ValueError("must be a name, an id, or a link from Teams to the channel or chat")
    return name


PlaceName = Annotated[str, AfterValidator(_place)]
"""A library, list or folder: by name, by path or by address."""
PlacePattern = Annotated[str, AfterValidator(_pattern)]
"""A regular expression, or a pasted address."""
SiteAddress = Annotated[str, AfterValidator(site_address)]
Account = Annotated[str, AfterValidator(_account)]
TeamId = Annotated[str, AfterValidator(_team)]
Conversation = Annotated[str, AfterValidator(_conversation)]
