"""Keeps people, groups and owners in state equal to Entra's."""

import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Annotated, Any

import msgspec

from m365index.access.claims import LOGIN
from m365index.access.directory import Directory, IsNewest
from m365index.access.permissions import acl_of
from m365index.graph import costs
from m365index.graph.client import Graph, Listing, leave_out, segment
from m365index.graph.decoding import Damaged, Guid, sort_rows
from m365index.graph.replies import Shape
from m365index.model import principals
from m365index.model.clock import HOUR, Clock
from m365index.model.directory import DirectoryCursor, FormerName, Group, MailAddress, Membership, Person
from m365index.model.errors import EndlessError, FatalError, LaterError, MissingError, RefusedError, ServiceError
from m365index.model.principals import Acl
from m365index.model.tasks import together
from m365index.storage.access_patterns import clear, get, pages, update_many
from m365index.storage.protocols import Condition, State

log = logging.getLogger(__name__)

_STARTS = {
    "users": "/users/delta?$select=id,userPrincipalName,displayName,accountEnabled,userType,mail",
    "groups": "/groups/delta?$select=id,displayName,members",
}
_PLAIN = {
    "users": "/users?$select=id,userPrincipalName,displayName,accountEnabled,userType,mail&$top=999",
    "groups": "/groups?$select=id,displayName&$top=100",
}
"""For a tenant whose delta never ends."""
_GRANTS = {"users": "User.Read.All", "groups": "GroupMember.Read.All"}
_MEMBER_KINDS = {"#microsoft.graph.user": principals.user, "#microsoft.graph.group": principals.group}
_Type = Annotated[str, msgspec.Meta(pattern="^#?[Mm]icrosoft[.]")]
Met = Callable[[set[str]], Awaitable[None]]
"""Takes the names by which a permission may know some accounts."""


class DirectoryObject(Shape):
    """A delta entry may hold only the properties that changed."""

    hints = ("displayName", "mail")

    id: Guid
    type: _Type = msgspec.field(default="#microsoft.graph.user", name="@odata.type")
    removed: dict[str, Any] | None = msgspec.field(default=None, name="@removed")
    display_name: str | None = None
    user_principal_name: str | None = None
    mail: str | msgspec.UnsetType | None = msgspec.UNSET
    account_enabled: bool | None = None
    user_type: str | None = None
    members: list[Any] = msgspec.field(default_factory=list, name="members@delta")

    @property
    def mark(self) -> bytes:
        """A large group comes again and again, each time with other members."""
        return msgspec.json.encode([self.id, self.members])


class Entra:
    def __init__(self, graph: Graph, state: State, directory: Directory, clock: Clock) -> None:
        self._graph = graph
        self._state = state
        self._directory = directory
        self._clock = clock

    async def advance(self, feed: str, check: Callable[[], None], trusted_from: float, met: Met) -> bool:
        """Applies one page of `users` or `groups`, unless `check` raises. True while more follow.

        A copy that rests on a listing from before `trusted_from` is listed again. `met` is told of the page's people.
        """
        cursor = await get(self._state, DirectoryCursor, feed) or DirectoryCursor(id=feed)
        trusted_from = max(trusted_from, self._clock.now() - HOUR if cursor.flawed else 0.0)
        outdated = cursor.listed_at < trusted_from or cursor.start != _STARTS[feed]
        if not cursor.link or (outdated and not cursor.sweep):
            cursor.link, cursor.listing, cursor.sweep = "", cursor.listing + 1, True
            cursor.plain = cursor.flawed = False
            cursor.listed_at, cursor.start = self._clock.now(), _STARTS[feed]
            # A number is used once: the sweep would spare what a failed listing had marked with it.
            if await self._state.save([cursor]):
                raise LaterError("Another worker is listing the directory.", 0)
        try:
            page = await self._page(feed, cursor)
        except EndlessError as error:
            if cursor.plain:
                cursor.link = ""
                await self._state.save([cursor])
                raise
            log.warning("Listing the tenant's %s afresh, without their delta: %s.", feed, error)
            cursor.link, cursor.plain, cursor.sweep = _PLAIN[feed], True, True
            cursor.listing, cursor.listed_at = cursor.listing + 1, self._clock.now()
            await self._state.save([cursor])
            return True
        except RefusedError as error:
            raise FatalError(
                f"Cannot read the tenant's {feed}: {error}. Grant the app {_GRANTS[feed]} with admin consent."
            ) from error
        except ServiceError as error:
            # An expired token is a 410, or a 400 that names syncStateNotFound. A 404 would last as long.
            if not cursor.link or error.status not in (400, 404, 410):
                raise
            cursor.link = ""
            await self._state.save([cursor])
            if cursor.sweep and error.status != 410:  # Starting over at once might never end.
                raise
            return True
        check()
        apply = partial(self._apply_users, met) if feed == "users" else self._apply_groups
        complete = await apply(page.value, cursor.listing, check) and not page.damaged
        # What a damaged change took away shows in a full listing. What that cannot read, it removes for an hour.
        for row in page.damaged:
            log.warning("Among the tenant's %s: %s.", feed, row)
        complete, cursor.flawed = complete or cursor.sweep, cursor.flawed or bool(page.damaged)
        cursor.link = (page.next_link or "") if cursor.plain else page.cursor() if complete else ""
        done = complete and not page.next_link
        if done and cursor.sweep:
            await self._sweep(feed, cursor.listing)
        if page.value or (done and cursor.sweep):
            await self._directory.note_change("")
        if done:
            cursor.sweep, cursor.synced_at = False, self._clock.now()
        await self._state.save([cursor])
        return not done

    async def _page(self, feed: str, cursor: DirectoryCursor) -> Listing[DirectoryObject]:
        page = await self._graph.page(cursor.link or _STARTS[feed], DirectoryObject, costs.DIRECTORY)
        if cursor.plain and feed == "groups":
            await together(self._read_members(group, page.damaged) for group in page.value)
        for entry in page.value:
            entry.members, damaged = sort_rows(entry.members, DirectoryObject)
            page.damaged += damaged
        return page

    async def _read_members(self, group: DirectoryObject, damaged: list[Damaged]) -> None:
        url = f"/groups/{segment(group.id)}/members?$select=id&$top=999"
        try:
            group.members = await self._graph.all(
                url, dict[str, Any], costs.DIRECTORY, batch=True, on_damage=damaged.append
            )
        except (MissingError, RefusedError) as error:
            log.info("The members of a group grant nobody: %s.", error)

    async def _apply_users(
        self, met: Met, entries: list[DirectoryObject], listing: int, check: Callable[[], None]
    ) -> bool:
        by_id = _by_id(entries)
        former = {id: person.login for id, person in (await self._state.get_many(Person, "-", by_id)).items()}
        shown = {id: (entry.user_principal_name or "").lower() for id in former for entry in by_id[id][-1:]}
        await self._retire({login: id for id, login in former.items() if login and shown[id] not in ("", login)})

        def merge(person: Person) -> None:
            check()
            for entry in by_id[person.id]:
                person.listing, person.deleted = listing, entry.removed is not None
                person.name = entry.display_name or person.name
                person.login = (entry.user_principal_name or person.login).lower()
                if entry.mail is not msgspec.UNSET:
                    person.mail = (entry.mail or "").lower()
                if entry.account_enabled is not None:
                    person.enabled = entry.account_enabled
                if entry.user_type or not person.etag:
                    person.guest = entry.user_type.lower() != "member" if entry.user_type else "#ext#" in person.login
            person.times_shut_out += bool(person.refusal)

        people = await update_many(self._state, Person, by_id, merge, create=lambda id: Person(id=id))
        await update_many(
            self._state,
            MailAddress,
            [id for id, person in people.items() if person.mail not in ("", person.login)],
            lambda record: setattr(record, "address", people[record.id].mail),
            create=lambda id: MailAddress(id=id),
        )
        live = [person for person in people.values() if not person.deleted]
        if names := {name for one in live for name in (one.login, former.get(one.id), one.name.lower()) if name}:
            await met(names)
        return True

    async def _retire(self, holders: Mapping[str, str]) -> None:
        """Takes each UPN with the id of its last holder, or with an empty one."""

        def note(name: FormerName) -> None:
            name.holder = name.holder if name.holder == holders[name.id] else ""

        await update_many(
            self._state, FormerName, holders, note, create=lambda id: FormerName(id=id, holder=holders[id])
        )

    async def _apply_groups(self, entries: list[DirectoryObject], listing: int, check: Callable[[], None]) -> bool:
        """False if a deleted group is back: only a full listing shows all that it belongs to."""
        by_id = {principals.group(id): shown for id, shown in _by_id(entries).items()}
        known = await self._state.get_many(Group, "-", by_id)
        restored = any(group.deleted and by_id[id][-1].removed is None for id, group in known.items())
        for group, shown in by_id.items():
            if shown[-1].removed is None:
                members = [member for entry in shown for member in entry.members]
                edges = await self._apply_members(group, members, listing)
                check()
                await self._directory.confirm(edges)
            else:
                await clear(self._state, Membership, ("partition", "=", group))
                await clear(self._state, Membership, ("id", "=", group), ("listing", ">", 0))

        def merge(group: Group) -> None:
            for entry in by_id[group.id]:
                group.listing, group.deleted = listing, entry.removed is not None
                group.name = entry.display_name or group.name

        await update_many(self._state, Group, by_id, merge, create=lambda id: Group(id=id, kind="group"))
        return not restored

    async def _apply_members(self, group: str, members: list[DirectoryObject], listing: int) -> Iterable[Membership]:
        """Returns the memberships of those who stay. New ones are pending."""
        stays: dict[str, bool] = {}
        for member in members:
            if member.removed is not None:  # by its id alone, whatever its type says
                stays |= {kind(member.id): False for kind in _MEMBER_KINDS.values()}
            elif member.type in _MEMBER_KINDS:
                stays[_MEMBER_KINDS[member.type](member.id)] = True
        if left := [member for member, stay in stays.items() if not stay]:
            await clear(self._state, Membership, ("partition", "=", group), ("id", "in", left))
        edges = await update_many(
            self._state,
            Membership,
            [member for member, stay in stays.items() if stay],
            lambda edge: setattr(edge, "listing", listing),
            partition=group,
            create=lambda id: Membership(partition=group, id=id, pending=True),
        )
        return edges.values()

    async def _sweep(self, feed: str, listing: int) -> None:
        unlisted: tuple[Condition, ...] = (("listing", ">", 0), ("listing", "<", listing))
        if feed == "groups":
            await clear(self._state, Membership, *unlisted)
        stale: list[Any] = await self._state.find(Group if feed == "groups" else Person, *unlisted)
        for record in stale:
            record.deleted = True
        await self._state.save(stale)

    async def refresh_owners(self, is_newest: IsNewest) -> None:
        """No delta covers owners, so those that some permission names are read each time."""
        async for page in pages(self._state, Group, ("kind", "=", "owners"), size=200):
            await self._read_owners([group.id for group in page], is_newest)

    async def _meet_owners(self, owners: str) -> None:
        """Whoever first stores them hands them to `refresh_owners`."""

        async def are_unknown() -> bool:
            return await get(self._state, Group, owners) is None

        await self._read_owners([owners], are_unknown)

    async def _read_owners(self, wanted: Collection[str], is_newest: IsNewest) -> None:
        async def read(principal: str) -> tuple[str, list[str]]:
            url = f"/groups/{segment(principals.id_of(principal))}/owners?$select=id"
            try:
                found = await self._graph.all(url, DirectoryObject, costs.DIRECTORY, batch=True, on_damage=leave_out)
            except (MissingError, RefusedError) as error:
                log.info("The owners of a group grant nobody: %s.", error)
                found = []
            return "", [principals.user(owner.id) for owner in found]

        rosters = dict(zip(wanted, await together(map(read, wanted)), strict=True))
        await self._directory.set_members(rosters, "", is_newest)

    async def resolve(self, named: Iterable[str]) -> dict[str, str | None]:
        """Makes principals usable: a UPN becomes its user or `None`, and owners that are new to us are read."""
        resolved: dict[str, str | None] = {principal: principal for principal in named}
        if logins := {principal.removeprefix(LOGIN) for principal in resolved if principal.startswith(LOGIN)}:
            resolved |= {
                LOGIN + login: id and principals.user(id) for login, id in (await self._holders(logins)).items()
            }
        if owners := {principal for principal in resolved if principals.kind_of(principal) == "owners"}:
            known = await self._state.get_many(Group, "-", owners)
            await together(map(self._meet_owners, sorted(owners - known.keys())))
        return resolved

    async def _holders(self, logins: set[str]) -> dict[str, str | None]:
        """A UPN that two accounts have had may mean either, and so stands for nobody."""
        held = {login: set[str]() for login in logins}
        for person in await self._state.find(Person, ("login", "in", logins)):
            held[person.login].add(person.id)
        for login, name in (await self._state.get_many(FormerName, "-", logins)).items():
            held[login].add(name.holder)
        unknown = sorted(login for login, ids in held.items() if not ids)
        for login, id in zip(unknown, await together(map(self._look_up, unknown)), strict=True):
            held[login].add(id)
        await self._retire({login: "" for login in unknown if held[login] == {""}})
        return {login: ids.pop() or None if len(ids) == 1 else None for login, ids in held.items()}

    async def _look_up(self, login: str) -> str:
        """The id of someone who is newer than our copy of the directory; empty if there is nobody."""
        try:
            found = await self._graph.get(
                f"/users/{segment(login)}?$select=id", DirectoryObject, costs.DIRECTORY, batch=True
            )
        except ServiceError as error:
            if error.status not in (400, 404):
                raise
            return ""
        return found.id

    async def bind(self, acl: Acl) -> Acl:
        """The ACL as it is stored: in ids alone."""
        resolved = await self.resolve(grant.principal for grant in acl.grants)
        return acl_of(
            (msgspec.structs.replace(grant, principal=id) for grant in acl.grants if (id := resolved[grant.principal])),
            (*acl.unmapped, *(name.removeprefix(LOGIN) for name, id in resolved.items() if not id)),
            acl.links,
            acl.shares,
        )


def _by_id(entries: list[DirectoryObject]) -> dict[str, list[DirectoryObject]]:
    grouped: dict[str, list[DirectoryObject]] = {}
    for entry in entries:
        grouped.setdefault(entry.id.lower(), []).append(entry)
    return grouped
