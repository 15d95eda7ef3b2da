"""A library's items as notebooks, sections and pages. Pure."""

from dataclasses import dataclass
from typing import Any

from m365index.graph.decoding import Id
from m365index.graph.replies import Shape
from m365index.model.digests import digest, plain_url
from m365index.model.items import Entry
from m365index.sources.drives.entries import user_in

NOTEBOOK = "notebook"
SECTION, LISTING, PAGE = "section", "listing", "page"
"""Kinds of entry. A section's one `listing` child records how far its pages are known."""
DUE, AGAIN = "due", "again"
"""Aliases of a listing: to be made now, or from `meta["again"]` on."""
_MARK = "*"
"""Ends the name of a notebook's folder, so that paths show it. No name in SharePoint can hold one."""


class _Link(Shape):
    href: str | None = None


class _Links(Shape):
    one_note_web_url: _Link | None = None
    one_note_client_url: _Link | None = None


class Note(Shape):
    """What OneNote lists: a section or a page."""

    hints = ("title", "createdDateTime", "lastModifiedDateTime", "links")

    id: Id
    title: str | None = None
    created_date_time: str | None = None
    last_modified_date_time: str | None = None
    links: _Links | None = None

    @property
    def link(self) -> str:
        return (self.links and self.links.one_note_web_url and self.links.one_note_web_url.href) or ""

    @property
    def address(self) -> str:
        """A section's file, as a plain URL. The link that opens it in the desktop app is made of that."""
        link = (self.links and self.links.one_note_client_url and self.links.one_note_client_url.href) or ""
        return plain_url(link.removeprefix("onenote:").partition("#")[0])


@dataclass(frozen=True)
class Position:
    folder: str
    """The notebook's path in its library."""
    groups: tuple[str, ...]
    section: str

    @property
    def notebook(self) -> str:
        return self.folder.rpartition("/")[2]


def position_of(section_path: str) -> Position | None:
    """`None` outside notebooks, and in a notebook's recycle bin."""
    folder, mark, below = section_path.partition(f"{_MARK}/")
    *groups, file = below.replace(_MARK, "").split("/")
    return Position(folder, tuple(groups), file[:-4]) if mark and "OneNote_RecycleBin" not in groups else None


def from_drive(entry: Entry) -> Entry:
    """Files besides sections read as deleted, which they are if one was a section before."""
    if entry.branch or entry.deleted:
        if (entry.meta.get("package") or {}).get("type") == "oneNote":
            entry.name += _MARK
        entry.meta = {}
        return entry
    if entry.kind != "file" or not entry.name.casefold().endswith(".one"):
        return Entry(id=entry.id, deleted=True)
    meta = entry.meta
    entry.kind, entry.branch, entry.version = SECTION, True, ""
    entry.meta = {
        "guid": meta["eTag"].partition("{")[2].partition("}")[0].lower(),
        "content": meta["quickXorHash"] or meta["eTag"],
        "lastModifiedDateTime": meta.get("lastModifiedDateTime"),
        "author": user_in(meta.get("createdBy")).get("displayName", ""),
    }
    return entry


def stamp_of(section: Entry) -> str:
    """Changes when its pages, or their addresses, may have."""
    return digest(section.meta["content"], section.name)


def listing_id(section_id: str) -> str:
    return f"{section_id}/{LISTING}"


def listing_of(section: Entry, alias: str = "", **meta: Any) -> Entry:
    """One that failed has a version, so that the pipeline fetches it and records the failure."""
    version = digest(meta["error"]) if "error" in meta else ""
    meta["stamp"] = stamp_of(section)
    return Entry(id=listing_id(section.id), parent=section.id, kind=LISTING, alias=alias, version=version, meta=meta)


def page_of(page: Note, section: Entry) -> Entry:
    created, modified = page.created_date_time, page.last_modified_date_time
    query = page.link.partition("#")[0].partition("?")[2]
    meta = {"title": page.title or "", "created": created, "modified": modified, "query": query}
    # A time that never moved may be one that never moves, so such a page follows its section's file.
    version = modified if modified and modified != created else section.meta["content"]
    return Entry(id=page.id, parent=section.id, kind=PAGE, version=version, meta=meta, as_of=section.meta["content"])
