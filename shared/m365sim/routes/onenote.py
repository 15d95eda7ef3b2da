"""OneNote. It serves only a person, what that person can open, and 400 calls an hour."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from html import escape
from typing import TypeVar

from m365sim.model.drive_items import DriveItem, File, Folder
from m365sim.model.notebooks import RECYCLE_BIN, Page, is_section, notebook_of, onenote_of
from m365sim.model.sites import Site
from m365sim.oracle.viewer import Oracle, Viewer
from m365sim.render.teams import moment
from m365sim.render.values import timestamp
from m365sim.server.calls import Call, Json, Reply, ServiceError
from m365sim.server.odata import names, select
from m365sim.server.rates import Rates
from m365sim.server.reach import check_open, group_of, user_of
from m365sim.server.routing import graph

T = TypeVar("T")
Handler = Callable[..., Json | Reply]

_OPTIONS = ("$select", "$top", "$skip", "$orderby")
_SCOPES = {"Notes.Read.All", "Notes.ReadWrite.All"}


def _missing() -> ServiceError:
    return ServiceError(404, "20102", "The specified resource ID does not exist.")


class _Visit:
    """One person's call on the notebooks of one site."""

    def __init__(self, call: Call, owners: str, key: str) -> None:
        self.call, self.onenote = call, onenote_of(call.tenant)
        user = call.caller.user
        if user is None:
            raise ServiceError(401, "40001", "This API will no longer support app-only tokens from March 31, 2025.")
        if _SCOPES.isdisjoint(call.caller.roles):
            raise ServiceError(403, "40004", "The OAuth token provided does not have the necessary scopes.")
        rates = call.tenant.part(Rates)
        crowded = rates.enforced and self.onenote.in_flight > 5
        call.sim.meter.throttled += crowded
        if crowded or rates.wait(call, (f"onenote {user.id}", 120, 60), (f"onenote {user.id}", 400, 3600)):
            raise ServiceError(429, "20166", "The application has issued too many requests on behalf of this user.")
        self.site = self._site(owners, key)
        self.viewer = Viewer(Oracle(call.tenant), user)
        check_open(call, self.site)
        if any(sum(1 for _ in each.live_items()) > self.onenote.item_limit for each in self.site.libraries):
            message = "One or more of the document libraries contains more than 5,000 OneNote items."
            raise ServiceError(403, "10008", message)

    def _site(self, owners: str, key: str) -> Site:
        if owners == "sites":
            site = self.call.tenant.sites_by_id.get(key.rpartition(",")[2].lower())
        else:
            site = user_of(self.call, key).onedrive if owners == "users" else group_of(self.call, key).site
        if site is None:
            raise _missing()
        return site

    def items(self) -> list[DriveItem]:
        every = [item for library in self.site.libraries for item in library.live_items()]
        return [item for item in every if isinstance(item, DriveItem) and self.viewer.can_read(item)]

    def find(self, id: str) -> DriveItem:
        for library in self.site.libraries:
            for item in library.live_items():
                if isinstance(item, DriveItem) and self.onenote.id_of(item) == id:
                    if not self.viewer.can_read(item):
                        raise ServiceError(403, "40003", "The user does not have access to this resource.")
                    return item
        raise _missing()

    def page(self, rows: Sequence[T], render: Callable[[T], Json]) -> Json:
        """There is a link to the next page only without `$top`."""
        query = self.call.query
        size, skip = query.get("$top", "20"), query.get("$skip", "0")
        if not (size.isdecimal() and skip.isdecimal() and int(size) <= 100):
            raise ServiceError(400, "20129", f"The limit of '100' for the $top query has been exceeded: {size}.")
        end = int(skip) + int(size)
        body: Json = {"value": [select(render(row), names(self.call)) for row in rows[int(skip) : end]]}
        if end < len(rows) and "$top" not in query:
            body["@odata.nextLink"] = f"{self.call.tenant.url}{self.call.raw_path}?$skip={end}"
        return body

    def item_json(self, item: DriveItem) -> Json:
        name = item.name[:-4] if isinstance(item, File) else item.name
        entity = {"id": self.onenote.id_of(item), "displayName": name, "createdDateTime": timestamp(item.created)}
        links = {"oneNoteWebUrl": item.url, "oneNoteClientUrl": f"onenote:{item.url}"}
        return entity | {"links": {name: {"href": href} for name, href in links.items()}}

    def page_json(self, page: Page) -> Json:
        link = page.url if self.onenote.links_name_pages else "https://www.onenote.com/notebooks"
        return {
            "id": page.id,
            "title": page.title,
            "createdDateTime": moment(page.created),
            "lastModifiedDateTime": moment(page.modified if self.onenote.page_times_move else page.created),
            "links": {"oneNoteWebUrl": {"href": link}},
        }


def _route(path: str, kind: str) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        async def serve(owners: str, call: Call, key: str, **names: str) -> Json | Reply:
            onenote = onenote_of(call.tenant)
            onenote.in_flight += 1
            try:
                await asyncio.sleep(0.002)  # long enough for calls to overlap
                with call.tenant.lock:
                    return handler(_Visit(call, owners, key), **names)
            finally:
                onenote.in_flight -= 1

        for owners in ("sites", "groups", "users"):
            bound: Callable[..., Awaitable[Json | Reply]] = functools.partial(serve, owners)
            graph(f"GET /{owners}/{{key}}/onenote/{path}", kind=kind, cost=0, options=_OPTIONS)(bound)
        return handler

    return add


@_route("notebooks", "notebooks")
def notebooks(visit: _Visit) -> Json:
    found = [item for item in visit.items() if isinstance(item, Folder) and item.package and not notebook_of(item)]
    return visit.page(found, visit.item_json)


@_route("sections", "sections")
def all_sections(visit: _Visit) -> Json:
    """https://learn.microsoft.com/graph/api/onenote-list-sections. We assume that it needs no right on the notebook."""
    return visit.page([item for item in visit.items() if is_section(item)], visit.item_json)


@_route("notebooks/{id}/sections", "sections")
@_route("sectionGroups/{id}/sections", "sections")
def sections(visit: _Visit, id: str) -> Json:
    parent = visit.find(id)
    return visit.page([item for item in visit.items() if item.parent is parent and is_section(item)], visit.item_json)


@_route("notebooks/{id}/sectionGroups", "sections")
@_route("sectionGroups/{id}/sectionGroups", "sections")
def section_groups(visit: _Visit, id: str) -> Json:
    parent = visit.find(id)
    found = [item for item in visit.items() if item.parent is parent and item.is_folder and item.name != RECYCLE_BIN]
    return visit.page(found, visit.item_json)


@_route("sections/{id}/pages", "note_pages")
def pages(visit: _Visit, id: str) -> Json:
    section = visit.find(id)
    if not (isinstance(section, File) and is_section(section)):
        raise _missing()
    if section in visit.onenote.locked:
        raise ServiceError(403, "20185", "Encrypted sections are not accessible.")
    found = visit.onenote.pages.get(section, [])
    by_creation = visit.call.query.get("$orderby") == "createdDateTime"
    return visit.page(found if by_creation else sorted(found, key=lambda page: -page.modified), visit.page_json)


@_route("pages/{id}/content", "note_content")
def content(visit: _Visit, id: str) -> Reply:
    for page in visit.onenote.live_pages():
        if page.id == id and page.section.site is visit.site and visit.viewer.can_read(page.section):
            encoding = '<meta http-equiv="Content-Type" content="text/html; charset=utf-8" />'
            head = f"<title>{escape(page.title)}</title>{encoding}"
            html = f'<html lang="en-US"><head>{head}</head><body><div>{page.html}</div></body></html>'
            return Reply(html.encode(), headers={"Content-Type": "text/html"})
    raise _missing()


@_route("resources/{id}/$value", "note_resource")
def resource(visit: _Visit, id: str) -> Reply:
    for page in visit.onenote.live_pages():
        if id in page.resources and page.section.site is visit.site and visit.viewer.can_read(page.section):
            return Reply(page.resources[id], headers={"Content-Type": "application/octet-stream"})
    raise _missing()
