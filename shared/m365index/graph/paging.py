"""The pages of a listing, and the one check that a listing gets somewhere. Pure."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec

from m365index.graph.decoding import Damaged, UrlOrEmpty, sort_rows
from m365index.graph.replies import Reply
from m365index.model.errors import EndlessError, ServiceError

T = TypeVar("T")

MAX_REPEATED = 20
"""Pages with nothing but rows that came before, since the last new row."""
MAX_EMPTY = 200
"""Likewise. A filtered listing can have long runs of empty pages."""
MAX_PAGES = 500_000
_ROWS_KEPT = 20_000
_LISTINGS_KEPT = 256


class Listing(msgspec.Struct, Generic[T]):
    """One page of a collection, from Graph or from SharePoint REST."""

    value: list[T]
    next_link: UrlOrEmpty | None = msgspec.field(default=None, name="@odata.nextLink")
    delta_link: UrlOrEmpty | None = msgspec.field(default=None, name="@odata.deltaLink")
    rest_next_link: UrlOrEmpty | None = msgspec.field(default=None, name="odata.nextLink")
    damaged: list[Damaged] = msgspec.field(default_factory=list, name="@m365index.damaged")
    """The rows that `value` lacks."""

    def cursor(self) -> str:
        """Where a delta goes on."""
        link = self.next_link or self.delta_link
        if not link:
            raise ServiceError("A delta page came with neither a next link nor a delta link")
        return link


def listing_of(reply: Reply, shape: type[T]) -> Listing[T]:
    """Decodes the page in one go, and row by row where that fails."""
    page: Listing[Any]
    try:
        page = msgspec.json.decode(reply.body, type=Listing[shape], strict=False)  # type: ignore[valid-type]
    except msgspec.DecodeError:
        page = reply.json(Listing[Any])
        page.value, page.damaged = sort_rows(page.value, shape)
    page.next_link = page.next_link or page.rest_next_link or None
    return page


def _mark(row: Any) -> Hashable:
    """What makes a row the same as an earlier one: its id, unless its shape has a `mark` of its own."""
    if isinstance(row, dict):  # An id may be unique only in its place, as a message's is in its channel.
        mark = row.get("id") and (str(row["id"]), str(row.get("webUrl")))
    else:
        mark = getattr(row, "mark", None) or getattr(row, "id", None)
    return mark if mark and isinstance(mark, Hashable) else msgspec.json.encode(row)


@dataclass
class _Trail:
    pages: set[int] = field(default_factory=set)
    """Hashes of every link, and of every page's rows together."""
    rows: set[int] = field(default_factory=set)
    """Hashes of the latest rows."""
    count: int = 0
    repeated: int = 0
    empty: int = 0


class Trails:
    """Each listing under way, by the link to its next page. So a listing is followed from one job to the next."""

    def __init__(self) -> None:
        self._trails: dict[str, _Trail] = {}

    def step(self, link: str, rows: Sequence[Any], following: str | None, what: str) -> None:
        """Notes that `link` gave these rows and led on to `following`. Raises where that is getting nowhere."""
        trail = self._trails.pop(link, None) or _Trail()
        if not following:
            return
        marks = frozenset(hash(_mark(row)) for row in rows)
        if marks - trail.rows and hash(marks) not in trail.pages:
            trail.repeated = trail.empty = 0
        elif marks or hash(following) in trail.pages:
            trail.repeated += 1
        else:
            trail.empty += 1
        trail.count += 1
        if trail.repeated >= MAX_REPEATED:
            raise EndlessError(f"The pages of {what} go round in a circle")
        if trail.empty >= MAX_EMPTY or trail.count >= MAX_PAGES:
            raise EndlessError(f"The pages of {what} do not end: {trail.count} read, the last {trail.empty} empty")
        if len(trail.rows) > _ROWS_KEPT:
            trail.rows.clear()
        trail.rows |= marks
        trail.pages |= {hash(marks), hash(following)}
        self._trails[following] = trail
        if len(self._trails) > _LISTINGS_KEPT:
            del self._trails[next(iter(self._trails))]
