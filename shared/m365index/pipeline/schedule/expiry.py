"""What the passing of time does to containers: stale access expires, and what stayed hidden is forgotten."""

from functools import partial

from m365index.access.strangers import Stranger
from m365index.model.arrivals import Arrival
from m365index.model.clock import DAY
from m365index.model.containers import Area, Container
from m365index.model.items import Item
from m365index.model.jobs import Job, Problem
from m365index.pipeline.observe.seen import forget_ended_crawls
from m365index.pipeline.publish.policy import amend, enforce
from m365index.pipeline.schedule.jobs import request_crawl
from m365index.pipeline.services import Services
from m365index.storage.access_patterns import clear, pages, scan


async def tend(services: Services) -> None:
    state, access, now = services.state, services.settings.access, services.clock.now()
    oldest = now - access.max_age_days * DAY
    await services.recognitions.drop_spares(now)
    areas = {area.id: area async for area in scan(state, Area)}
    occupied = set()
    async for container in scan(state, Container):
        area = areas.get(container.area)
        abandoned = container.hidden and not (area and area.picks and container.hidden != "deselected")
        if abandoned and container.hidden_at + access.grace_days * DAY <= now and await _forget(services, container):
            continue
        occupied.add(container.area)
        stale = bool(container.verified_at) and min(container.verified_at, area.listed_at if area else 0) < oldest
        if stale != container.expired and container.settled:
            await amend(services, container.id, partial(Container.set_expired, expired=stale))
        else:
            await enforce(services, container)
    for area in areas.values():
        if not area.picks and area.id not in occupied and not await state.delete([area]):
            await services.directory.drop_groups(area.id)
            await clear(state, Problem, ("partition", "=", f"area/{area.id}"))


async def _forget(services: Services, container: Container) -> bool:
    """False while the sink may still hold some of it. Purged items stay, so that they stay out."""
    state, keep = services.state, bool(container.purges)
    async for items in pages(state, Item, partition=container.id):
        if any(item.published or item.claim or item.strays for item in items):
            return False
        keep |= any(item.purged for item in items)
    # Its record goes last, or nothing would lead to what a kill leaves. It must be crawled if it is shown meanwhile.
    container.lose_cursor()
    if keep or await state.save([container]):
        return False
    async for items in pages(state, Item, partition=container.id):
        await services.texts.delete([item.document_id for item in items if item.fetched])
        await services.forget_vectors([item.document_id for item in items if item.embedded])
        await state.delete(items)
        if await state.save([container]):
            await request_crawl(services, [container.id])
            return False
    await forget_ended_crawls(state, container.id)
    for kind in (Arrival, Stranger):
        await clear(state, kind, ("partition", "=", container.id))
    if await state.delete([container]):
        return False
    await clear(state, Job, ("partition", "=", "-"), ("id", "in", [f"changes/{container.id}", f"crawl/{container.id}"]))
    return True
