"""The directory stage."""

from functools import partial

from m365index.access.directory import FEEDS
from m365index.access.strangers import Stranger, names_in
from m365index.model.access import Own, Unsure
from m365index.model.clock import MINUTE
from m365index.model.containers import Container
from m365index.model.items import Item
from m365index.model.messages import Queue
from m365index.pipeline.publish.policy import enforce, expands_readers
from m365index.pipeline.publish.revisions import revise
from m365index.pipeline.schedule.enqueue import release
from m365index.pipeline.schedule.jobs import AGAIN, Lease
from m365index.pipeline.services import Services
from m365index.sources.thorough import everything_asked_at
from m365index.storage.access_patterns import get, scan


async def follow_directory(services: Services, lease: Lease) -> float:
    lease.url = services.graph.cloud.api
    asked_at = await everything_asked_at(services.state, services.clock.now())
    met = partial(_welcome, services)
    for feed in FEEDS:
        while await services.entra.advance(feed, lease.check, max(lease.trusted_from, asked_at), met):
            if lease.time_is_up:
                return AGAIN
    await services.entra.refresh_owners(lease.holds)
    if expands_readers(services):
        async for container in scan(services.state, Container):
            await enforce(services, container)
    return services.clock.now() + services.settings.schedule.directory_minutes * MINUTE


async def _welcome(services: Services, names: set[str]) -> None:
    """Has permissions read again that named these accounts while they were deleted."""

    def doubt(item: Item) -> None:
        if isinstance(item.access, Own) and names & names_in(item.access.acl.unmapped):
            item.access = Unsure(item.access.acl)

    for note in await services.state.find(Stranger, ("name", "in", names)):
        if container := await get(services.state, Container, note.partition):
            await revise(services, container, [note.scope], doubt)
            await release(services, [Queue.ACCESS], container.id)
