"""A site collection's groups and admins, which only SharePoint REST lists."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from m365index.access.claims import is_system, principal_of_member
from m365index.access.directory import Directory, IsNewest
from m365index.access.entra import Entra
from m365index.graph.sharepoint import Member, Web, is_denial
from m365index.model import principals
from m365index.model.directory import Group
from m365index.model.errors import ServiceError
from m365index.model.tasks import together
from m365index.storage.protocols import State

KINDS = ("sitegroup", "admins")
FULL_CONTROL = "Grant the app Sites.FullControl.All on SharePoint, or full control of the site."
SECRET_REFUSED = "SharePoint refuses tokens from a client secret. Set auth.certificate_path."


@dataclass(frozen=True)
class Echoes:
    """Changes of membership that stored permissions may hold a copy of, and that no event ties to a scope."""

    links: set[str]
    """Links whose people changed. Breaking inheritance copies a link into the new scope."""
    admin_left: bool
    """Graph may list an admin among any item's owners."""


class SiteGroups:
    def __init__(self, state: State, directory: Directory, entra: Entra, is_newest: IsNewest) -> None:
        self._is_newest = is_newest
        self._state = state
        self._directory = directory
        self._entra = entra

    async def refresh(
        self, web: Web | None, collection_id: str, area: str, follow_up: Callable[[Echoes], Awaitable[None]]
    ) -> tuple[str, list[str]]:
        """Stores what can be read; the rest grants nobody. Returns why some cannot, and the members we cannot map.

        `follow_up` is called before anything is stored, so that a kill cannot lose what it has to do.
        """
        if web is None:
            await self._directory.drop_groups(area, KINDS)
            return SECRET_REFUSED, []
        denials: list[ServiceError] = []
        rosters = await self._read(web, collection_id, denials)
        # Two entries can have one login name, where a UPN has passed to another account.
        named = {
            group: [(member.login_name, principal_of_member(member, collection_id) or "") for member in members]
            for group, (_, members) in rosters.items()
        }
        entries = {entry for members in named.values() for entry in members}
        ids = await self._entra.resolve(principal for _, principal in entries if principal)
        found = {
            group: (name, {id for _, principal in named[group] if (id := ids.get(principal))})
            for group, (name, _) in rosters.items()
        }
        await follow_up(await self._echoes(area, principals.site_admins(collection_id), found))
        if await self._is_newest():
            await self._directory.drop_groups(area, KINDS, keep=rosters)
        await self._directory.set_members(found, area, self._is_newest)
        # A directory role, such as Global Administrator, has the claim of a group and is none.
        groups = {id for id in ids.values() if id and principals.kind_of(id) == "group"}
        roles = groups - (await self._state.get_many(Group, "-", groups)).keys()
        nobody = {None, *roles}
        unmapped = {login for login, principal in entries if ids.get(principal) in nobody and not is_system(login)}
        return f"{denials[0]}. {FULL_CONTROL}" if denials else "", sorted(unmapped)

    async def _echoes(self, area: str, admins: str, found: dict[str, tuple[str, set[str]]]) -> Echoes:
        known = {group.id: group.name for group in await self._state.find(Group, ("area", "=", area))}
        names = known | {group: name for group, (name, _) in found.items()} if known else {}
        # A link's people are a hidden site group, `SharingLinks.<item>.<kind>.<link id>`.
        links = {group: name for group, name in names.items() if name.startswith("SharingLinks.")}
        before = await self._directory.members_of({*links, admins})
        changed = [name for group, name in links.items() if group not in found or found[group][1] != before[group]]
        return Echoes({name.rpartition(".")[2].lower() for name in changed}, bool(before[admins] - found[admins][1]))

    async def _read(
        self, web: Web, collection_id: str, denials: list[ServiceError]
    ) -> dict[str, tuple[str, list[Member]]]:
        async def allowed(number: int | None) -> list[Member]:
            try:
                return await (web.site_admins() if number is None else web.group_members(number))
            except ServiceError as error:
                if not is_denial(error):
                    raise
                denials.append(error)
                return []

        async def roster(group: Member) -> list[Member]:
            return group.users if group.users is not None and not group.more_users else await allowed(group.id)

        groups, admins = await together((self._list(web, denials), allowed(None)))
        members = await together(map(roster, groups))
        return {principals.site_admins(collection_id): ("Site collection administrators", admins)} | {
            principals.site_group(collection_id, group.id): (group.title or group.login_name, found)
            for group, found in zip(groups, members, strict=True)
        }

    @staticmethod
    async def _list(web: Web, denials: list[ServiceError]) -> list[Member]:
        """One group that hides its members spoils the expanded listing; the others can still be read one by one."""
        for with_members in (True, False):
            try:
                return await web.site_groups(with_members)
            except ServiceError as error:
                if not is_denial(error):
                    raise
                if not with_members:
                    denials.append(error)
        return []
