"""Which tenant the state belongs to. A sync against another would take all its items for deleted."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from m365index.config import Settings
from m365index.config.origin import now
from m365index.model.clock import MINUTE, has_passed
from m365index.model.directory import Person
from m365index.model.errors import ConnectorError, FatalError, MissingError
from m365index.model.records import Marker
from m365index.storage.access_patterns import get
from m365index.storage.protocols import State

if TYPE_CHECKING:
    from m365index.graph.client import Graph

TENANT = "tenant"
_ASKED = 20


async def require_own_tenant(state: State, settings: Settings, graph: Callable[[], "Graph"], *, crawls: bool) -> None:
    """A tenant has an id and several domains. Under a new name, it must know somebody whom the state knows.

    State without a name, as release 0.1.0 left it, gets one from the first process that `crawls`.
    A name that has read nobody within a minute of signing in gives way to another.
    """
    name, known = settings.auth.tenant.lower(), await get(state, Marker, TENANT)
    if known.value == name if known else not crawls:
        return
    people = await state.find(Person, limit=10 * _ASKED)
    if known and not people and crawls and not has_passed(MINUTE, known.at, now()):
        raise FatalError(
            f"A process for the tenant {known.value} has just begun to use this state. Give each tenant a data_dir,"
            " storage and index of its own. If that name was a mistake, try again in a minute."
        )
    if people and not await _knows_any(graph(), sorted(people, key=lambda person: (person.deleted, person.guest))):
        owner = f"the tenant {known.value}" if known else "another tenant"
        place = settings.data_dir if settings.storage.type == "embedded" else "this Azure storage"
        raise FatalError(
            f"The state in {place} belongs to {owner}, and auth.tenant names {settings.auth.tenant}."
            " Correct auth.tenant, or give each tenant a data_dir, storage and index of its own. Nothing was changed."
        )
    if people or crawls:
        claim = Marker(id=TENANT, value=name, etag=known.etag if known else "")
        with suppress(ConnectorError):  # A mistyped name cannot sign in, and gives way at once.
            await graph().roles()
            claim.at = now()
        if await state.save([claim]):
            await require_own_tenant(state, settings, graph, crawls=crawls)


async def _knows_any(graph: "Graph", people: list[Person]) -> bool:
    from m365index.graph import costs  # The `search` command has no time to load Graph's client.

    for person in people[:_ASKED]:
        with suppress(MissingError):
            found = await graph.get(
                f"/users/{person.id}?$select=id,userPrincipalName", dict[str, object], costs.DIRECTORY
            )
            if str(found.get("userPrincipalName")).lower().partition("@")[0] == person.login.partition("@")[0]:
                return True
    return False
