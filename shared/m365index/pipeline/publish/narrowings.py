"""The list of narrowings as queries read it, and the removal of those that the sink has caught up with."""

from collections.abc import Collection

from msgspec.structs import replace

from m365index.model.containers import Container
from m365index.model.documents import EVERY_DOCUMENT, Outdated
from m365index.model.items import Item, Step
from m365index.model.messages import Queue
from m365index.model.narrowings import (
    ALL,
    MAX_ENTRIES,
    MAX_STAMPS,
    Fence,
    Narrowing,
    Narrowings,
    container_key,
    outdated_for,
)
from m365index.pipeline.publish.index import count_past, require_current_sink
from m365index.pipeline.publish.policy import amend, policy_of
from m365index.pipeline.publish.revisions import change_list, revise, still_unsaved, unfold
from m365index.pipeline.publish.tree import judge
from m365index.pipeline.rules import claims, narrowing
from m365index.pipeline.services import Services
from m365index.storage.access_patterns import get, pages, scan


async def outdated(services: Services, held: Collection[str]) -> tuple[Outdated, ...]:
    """What to leave out of a query by someone who holds these principals. Raises if the index is not the state's."""
    ledger = await require_current_sink(services)
    listed = outdated_for(held, await services.state.find(Narrowings, ("partition", "=", ALL)))
    return (*listed, Outdated(EVERY_DOCUMENT, ledger.floor)) if ledger.floor else tuple(listed)


async def retire(services: Services, container_id: str, ids: Collection[str]) -> None:
    """Looks at the narrowings that these items' changes listed."""
    if listed := await get(services.state, Narrowings, container_id, ALL):
        named = {"", *ids}
        await _retire(services, listed, {key: one for key, one in listed.pending.items() if one.item in named})


async def tidy(services: Services) -> None:
    """Looks at every list, and also clears up after a worker that listed a change and never saved it."""
    now, lists = services.clock.now(), [one async for one in scan(services.state, Narrowings, partition=ALL)]
    stamps = {fence.stamp for listed in lists for fence in listed.fences.values()}
    for listed in lists:
        whole = listed
        if listed.folded:
            await _shut_out_unsaved(services, listed.id, listed.folded)
            whole = await unfold(services, listed.id, set(listed.folded)) or listed
        if left := await _retire(services, whole, whole.pending):
            await _shut_out_unsaved(services, listed.id, [(one.item, one.before) for one in left.values()])
        if ended := {key: one for key, one in listed.fences.items() if one.until <= now}:
            await _drop(services, listed, {}, ended)
        elif len(listed.fences) > MAX_ENTRIES or (listed.fences and len(stamps) >= MAX_STAMPS):
            await _level_fences(services, listed, max(stamps))


async def _retire(services: Services, listed: Narrowings, pending: dict[str, Narrowing]) -> dict[str, Narrowing]:
    """Takes those of `pending` off the list that are over, and returns the others."""
    container = await get(services.state, Container, listed.id) if listed.pending else None
    if container is None:
        await _drop(services, listed, listed.pending, {})
        return {}
    done = await _over_for_items(services, container, {key: one for key, one in pending.items() if one.item})
    whole = {key: one for key, one in pending.items() if not one.item}
    if whole and container.policy == await policy_of(services, container) and await _is_at_rest(services, container):
        done |= {key: one for key, one in whole.items() if one.before != container.policy}
    if done:
        await services.sink.refresh()
        await _drop(services, listed, done, {})
    return {key: one for key, one in pending.items() if key not in done}


async def _over_for_items(
    services: Services, container: Container, pending: dict[str, Narrowing]
) -> dict[str, Narrowing]:
    items = await services.state.get_many(Item, container.id, {one.item for one in pending.values()})
    idle = [item for item in items.values() if item.shape == item.walked and not item.unconfirmed]
    targets, now = await judge(services, container, idle), services.clock.now()

    def is_over(one: Narrowing) -> bool:
        if (item := items.get(one.item)) is None:
            return True
        return one.before != item.etag and item.id in targets and narrowing.is_over(one, item, targets[item.id], now)

    return {key: one for key, one in pending.items() if is_over(one)}


async def _shut_out_unsaved(services: Services, container_id: str, listed: Collection[tuple[str, str]]) -> None:
    """For changes that were listed and not saved. A worker that is only slow loses its save, and lists them again."""
    await services.state.save(await still_unsaved(services, container_id, listed))
    container = await get(services.state, Container, container_id) if any(not id for id, _ in listed) else None
    if container and (("", container.policy) in listed or container.policy != await policy_of(services, container)):
        await amend(services, container_id, Container.doubt)


async def _is_at_rest(services: Services, container: Container) -> bool:
    """No crawl, walk or write is owed. The root's walk cannot vouch for that: it misses what has lost its parent."""

    def is_owed(item: Item) -> bool:
        due = item.after <= container.settled and (item.queued or item.due <= now)
        return due or bool(item.failed_at(Step.POISONED)) or item.shape > item.walked or item.unconfirmed

    now, root = services.clock.now(), await get(services.state, Item, container.root, container.id)
    if container.stricter or (root and root.shape > root.walked):
        return False
    async for items in pages(services.state, Item, ("lane", "=", Queue.ACCESS.value), partition=container.id):
        if any(map(is_owed, items)):
            return False
    return True


async def _drop(services: Services, listed: Narrowings, done: dict[str, Narrowing], ended: dict[str, Fence]) -> None:
    def drop(stored: Narrowings) -> None:
        stored.end(done)
        stored.fences = {key: one for key, one in stored.fences.items() if ended.get(key) != one}

    stored = await change_list(services, listed.id, drop) if done or ended else listed
    if stored and not stored.pending and not stored.fences:
        await services.state.delete([stored])


async def _level_fences(services: Services, listed: Narrowings, stamp: int) -> None:
    """Gives the fences one stamp, and makes them one if they are many. What that hides is written again."""
    low = {key: replace(one, stamp=stamp) for key, one in listed.fences.items() if one.stamp < stamp}
    items, container = {one.item for one in low.values()}, await get(services.state, Container, listed.id)
    whole = "" in items or len(listed.fences) > MAX_ENTRIES
    await count_past(services, stamp)
    if whole:
        await amend(services, listed.id, Container.republish)
    elif container:
        await revise(services, container, items, claims.distrust)

    def level(stored: Narrowings) -> None:
        if whole:
            until = max(one.until for one in (listed.fences | stored.fences).values())
            later = {key: one for key, one in stored.fences.items() if one.stamp > stamp}
            stored.fences = {container_key(listed.id): Fence(stamp, until)} | later
        else:
            stored.fence(low)

    await change_list(services, listed.id, level)
