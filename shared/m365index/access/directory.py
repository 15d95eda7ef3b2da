"""Who holds which principals, from state alone."""

import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from m365index.config import Settings
from m365index.model import principals
from m365index.model.clock import DAY, Clock
from m365index.model.directory import DirectoryCursor, Group, MailAddress, Membership, Person
from m365index.model.errors import ConnectorError, LaterError, UnknownUserError
from m365index.model.records import Marker
from m365index.storage.access_patterns import clear, get, put
from m365index.storage.protocols import Edition, Key, State

FEEDS = ("users", "groups")
Rosters = Mapping[str, tuple[str, Collection[str]]]
"""The name and the members of each group."""
IsNewest = Callable[[], Awaitable[bool]]
"""Whether nobody can have stored a later reading of the same members. It raises where they have to be read again."""
_WORTH_REMEMBERING = 500
_REMEMBERED = 300_000
"""Principals, of all people together: about 50 MB."""
_Audience = tuple[tuple[str, ...], tuple[str, ...]]
"""A document's readers, and those who find its draft instead."""


@dataclass
class _Known:
    """What has been read of one person's groups."""

    edition: Edition | None = None
    members: set[str] = field(default_factory=set)
    edges: list[Key] = field(default_factory=list)
    """Each group that one of `members` is directly in, with that member."""
    held: frozenset[str] = frozenset()


def edition_id(area: str) -> str:
    """The marker that changes whenever a membership in the area does. The empty area is Entra."""
    return f"members/{area}"


async def find_person(state: State, user: str) -> Person | None:
    """A UPN names one account, and so goes before a mail address, which several can have. The deleted come last."""
    if not (key := user.strip().lower()):
        return None
    if found := await get(state, Person, key):
        return found
    named = await state.find(Person, ("login", "=", key))
    if all(person.deleted for person in named):
        ids = [record.id for record in await state.find(MailAddress, ("address", "=", key))]
        named += [person for person in (await state.get_many(Person, "-", ids)).values() if person.mail == key]
        if len(logins := sorted(person.login for person in named if not person.deleted)) > 1:
            raise UnknownUserError(
                f"{len(logins)} accounts have the address {user}: {', '.join(logins[:10])}. Give a UPN."
            )
    return min(named, key=lambda person: person.deleted, default=None)


def _granting(edges: Iterable[Membership]) -> list[Key]:
    return [(edge.partition, edge.id) for edge in edges if not edge.pending]


class Directory:
    def __init__(self, state: State, settings: Settings, clock: Clock) -> None:
        self._state = state
        self._settings = settings
        self._clock = clock
        self._remembered: dict[object, _Known] = {}
        self.changes = self.changes_known_to_index = 0
        """How many this process has made to people and memberships."""

    async def person(self, user: str) -> Person:
        """By UPN, object id or mail address, in any letter case."""
        if person := await find_person(self._state, user):
            return person
        await self._require_fresh()
        raise UnknownUserError(
            f"The directory has no user {user:.320}. Give a whole sign-in name such as ana@contoso.com, a mail address"
            " or an object id. A new account is known after the next sync."
        )

    async def principals_of(self, person: Person) -> frozenset[str]:
        """Everything that the person holds: the reader filter of a search.

        For someone in thousands of groups that takes longer than the search, so we keep it, and read again only the
        memberships that have been written since.
        """
        await self._require_fresh()
        key, edition = (person.id, person.enabled, person.deleted, person.guest), await self._state.edition(Membership)
        known = await self._brought_up_to(edition, self._remembered.pop(key, _Known()))
        known.held = known.held or frozenset(await self._expand(person, known))
        if edition and len(known.held) > _WORTH_REMEMBERING:
            self._remembered[key] = known
            while sum(len(each.held) + len(each.members) for each in self._remembered.values()) > _REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        return known.held

    async def _brought_up_to(self, edition: Edition | None, known: _Known) -> _Known:
        """It loses `held` if any write could change that."""
        if not (edition and known.edition) or (written := await edition.written_since(known.edition)) is None:
            return _Known(edition)
        if any(member in known.held for _, member in written):
            known.held = frozenset()
        if own := {(group, member) for group, member in written if member in known.members}:
            known.edges = [edge for edge in known.edges if edge not in own]
            for group, member in own:
                known.edges += _granting((await self._state.get_many(Membership, group, [member])).values())
        known.edition = edition
        return known

    async def _expand(self, person: Person, known: _Known) -> set[str]:
        held = await self._reasons(person, known)
        me = principals.user(person.id)
        plain = {*held, *(principals.both(me, principal) for principal in held)}
        restrictors = self._settings.labels.restrictors & held.keys()
        readers = plain | {principals.both(one, principal) for one in restrictors for principal in plain}
        return readers | await self._behind_restricted_access(held.keys(), readers)

    async def _behind_restricted_access(self, held: Collection[str], readers: Collection[str]) -> set[str]:
        """Each group that admits the person to a site, paired with each of their readers that the site can name."""
        kind = principals.admitted("")
        sites = [principal for principal in held if principal.startswith(kind)]
        entered: dict[str, set[str]] = defaultdict(set)
        for site, groups in (await self.members_of(sites) if sites else {}).items():
            for group in groups.intersection(held):
                entered[group].add(principals.id_of(site))
        by_site: dict[str, list[str]] = defaultdict(list)
        for reader in readers if entered else ():
            kind, _, key = reader.rpartition("+")[2].partition(":")
            if kind not in ("channel", "admitted"):
                by_site[key.partition(":")[0] if kind in ("sitegroup", "admins") else ""].append(reader)
        return {
            principals.both(group, reader)
            for group, collections in entered.items()
            for collection in ("", *collections)
            for reader in by_site[collection]
        }

    async def reasons(self, person: Person) -> dict[str, str]:
        """Each principal that the person holds, with the one through which they hold it."""
        await self._require_fresh()
        return await self._reasons(person, _Known())

    async def _reasons(self, person: Person, known: _Known) -> dict[str, str]:
        if not person.enabled or person.deleted:
            return {}
        me = principals.user(person.id)
        held = {me: "", principals.EVERYONE: me} | ({} if person.guest else {principals.TENANT: me})
        reached, tied = set(held), await self._tied(me)
        while reached:
            if unread := reached - known.members:
                known.edges += _granting(await self._state.find(Membership, ("id", "in", unread)))
                known.members |= unread
            edges = {group: member for group, member in known.edges if member in reached}
            edges |= {channel: group for channel, group in tied if group in reached}
            for name, members in self._settings.roles.items():
                edges |= {principals.role(name): member for member in members if member in reached}
            reached = edges.keys() - held.keys()
            held = edges | held
        return held

    async def _tied(self, me: str) -> list[tuple[str, str]]:
        """The channels in which the person's place depends on a team's group, each with that group."""
        if not any(source.type == "teams" for source in self._settings.source):
            return []
        found = await self._state.find(Membership, ("id", ">", f"{me}+"), ("id", "<", f"{me},"))
        return [(edge.partition, edge.id.partition("+")[2]) for edge in found if not edge.pending]

    async def _require_fresh(self) -> None:
        await self._state.require_sound()
        cursors = await self._state.get_many(DirectoryCursor, "-", FEEDS)
        synced_at = min(cursors[feed].synced_at if feed in cursors else 0.0 for feed in FEEDS)
        if not synced_at:
            raise ConnectorError("The directory has not been read yet. Run `m365index sync` first.")
        if (days := (self._clock.now() - synced_at) / DAY) > self._settings.access.max_age_days:
            raise ConnectorError(
                f"Group membership was last read {days:.0f} days ago, beyond access.max_age_days. Run `m365index sync`."
            )

    async def members_of(self, groups: Collection[str]) -> dict[str, set[str]]:
        """Direct members."""
        members: dict[str, set[str]] = {group: set() for group in groups}
        for edge in await self._state.find(Membership, ("partition", "in", groups)):
            if not edge.pending:
                members[edge.partition].add(edge.id)
        for name, holders in self._settings.roles.items():
            members.get(principals.role(name), set()).update(holders)
        return members

    async def flatten(self, readers: Collection[str], understood: Callable[[str], bool]) -> tuple[str, ...]:
        """The same audience in principals that a sink understands."""
        flat, visited, pending, users = set(), set(), set(readers), dict[str, set[str]]()
        while pending:
            visited |= pending
            flat |= set(filter(understood, pending))
            groups = set()
            for principal in pending - flat:
                if principals.kind_of(principal) == "both":
                    flat |= await self._holders_of_both(principal, users)
                elif principal in (principals.TENANT, principals.EVERYONE):
                    flat |= await self._everybody(guests=principal == principals.EVERYONE)
                else:
                    groups.add(principal)
            pending = set().union(*(await self.members_of(groups)).values()) - visited
        return tuple(sorted(flat))

    async def flatten_each(
        self, audiences: Collection[_Audience], understood: Callable[[str], bool]
    ) -> dict[_Audience, tuple[str, ...]]:
        """For those that the sink would not understand. Its own pages may not know to leave the second part out."""
        flat = {}
        for readers, unless in audiences:
            if not all(map(understood, readers + unless)):
                excepted = set(await self.flatten(unless, understood))
                flat[readers, unless] = tuple(r for r in await self.flatten(readers, understood) if r not in excepted)
        return flat

    async def _holders_of_both(self, principal: str, users: dict[str, set[str]]) -> set[str]:
        """`users` remembers who holds each part: every member of a channel names the same group."""
        for part in set(parts := principal.split("+")) - users.keys():
            users[part] = set(await self.flatten([part], lambda one: principals.kind_of(one) == "user"))
        holders = set.intersection(*(users[part] for part in parts))
        people = await self._state.get_many(Person, "-", list(map(principals.id_of, holders)))
        return {principals.user(id) for id, person in people.items() if person.enabled and not person.deleted}

    async def _everybody(self, guests: bool) -> set[str]:
        people = await self._state.find(Person)
        return {principals.user(p.id) for p in people if p.enabled and not p.deleted and (guests or not p.guest)}

    async def turn(self, group: str, area: str) -> IsNewest:
        """Call it before reading members that several jobs read. Of two readings that overlap, one is repeated."""
        new = Group(id=group, kind=principals.kind_of(group), area=area)
        record = await get(self._state, Group, group) or new

        async def take() -> bool:
            if await self._state.save([record]):
                raise LaterError("Another worker has read the members meanwhile.", 0)
            return True

        return take

    async def set_members(self, rosters: Rosters, area: str, is_newest: IsNewest) -> None:
        """Stores the name and the whole membership of groups that no delta covers. Removals come first."""
        wanted = {(group, member) for group, (_, members) in rosters.items() for member in members}
        # First, so that an older reading is either refused or has left its memberships for us to find.
        if not rosters or not await is_newest():
            return
        edges = await self._state.find(Membership, ("partition", "in", rosters.keys()))
        left = [edge for edge in edges if (edge.partition, edge.id) not in wanted]
        pending = [edge for edge in edges if edge.pending and (edge.partition, edge.id) in wanted]
        joined = wanted - {(edge.partition, edge.id) for edge in edges}
        if left or joined or pending:
            await self.note_change(area)  # before as well as after, in case we are killed between
            if left and await is_newest():
                await self._remove(left)
            new = [Membership(partition=group, id=member, pending=True) for group, member in joined]
            for lost in await self._state.save(new):  # to a worker that may never confirm it
                pending += (await self._state.get_many(Membership, lost.partition, [lost.id])).values()
            if await is_newest():
                await self.confirm([*pending, *(edge for edge in new if edge.etag)])
            await self.note_change(area)
        known = await self._state.get_many(Group, "-", rosters.keys())
        await put(
            self._state,
            [
                Group(id=group, kind=principals.kind_of(group), name=name, area=area)
                for group, (name, _) in rosters.items()
                if group not in known or known[group].name != name
            ],
        )

    async def _remove(self, edges: list[Membership]) -> None:
        """Also one that an older reading confirmed after we found it pending."""
        for lost in await self._state.delete(edges):
            if lost.pending:
                await clear(self._state, Membership, ("partition", "=", lost.partition), ("id", "=", lost.id))

    async def confirm(self, edges: Iterable[Membership]) -> None:
        """Lets stored memberships count. Check between storing and this that no other worker has taken over.

        No ETag guards a new record, so a stalled worker could add one long after its successor saw the member leave.
        A pending one is harmless, and one that was stored in time is deleted by the successor, so that this loses.
        """
        if pending := [edge for edge in edges if edge.pending]:
            await self._state.save([replace(edge, pending=False) for edge in pending])

    async def drop_groups(self, area: str, kinds: Collection[str] = (), keep: Collection[str] = ()) -> None:
        """Empties and forgets the area's groups, of the given kinds or of all."""
        found = await self._state.find(Group, ("area", "=", area))
        gone = [group for group in found if group.id not in keep and (not kinds or group.kind in kinds)]
        if gone:
            await self.note_change(area)
            await clear(self._state, Membership, ("partition", "in", [group.id for group in gone]))
            await self.note_change(area)
            await self._state.delete(gone)

    async def note_change(self, area: str) -> None:
        self.changes += 1
        await put(self._state, [Marker(id=edition_id(area), value=os.urandom(8).hex())])
