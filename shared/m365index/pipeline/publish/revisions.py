"""Saves changes to what items should be. What a change takes away is listed as a narrowing before it is saved."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy

from m365index.model.containers import Container
from m365index.model.items import Item
from m365index.model.messages import Queue
from m365index.model.narrowings import ALL, MAX_ENTRIES, Narrowing, Narrowings
from m365index.pipeline.publish.tree import Tree, judge
from m365index.pipeline.rules import narrowing
from m365index.pipeline.rules.ancestry import key_of
from m365index.pipeline.rules.merge import reshapes
from m365index.pipeline.services import Services
from m365index.storage.access_patterns import update


async def narrow(services: Services, container: Container, narrowings: Mapping[str, Narrowing]) -> None:
    """From here on, every query's filter applies them."""
    if narrowings:
        listed = await change_list(services, container.id, lambda listed: listed.add(narrowings, container.policy))
        if listed and len(listed.folded) > MAX_ENTRIES:
            unsaved = {(item.id, item.etag) for item in await still_unsaved(services, container.id, listed.folded)}
            await unfold(services, container.id, set(listed.folded) - unsaved)


async def still_unsaved(services: Services, container_id: str, changes: Collection[tuple[str, str]]) -> list[Item]:
    """Of changes given as an item's id and its ETag from before: the records that they can still be saved over."""
    listed = set(changes)
    items = await services.state.get_many(Item, container_id, {id for id, _ in listed if id})
    return [item for item in items.values() if (item.id, item.etag) in listed]


async def unfold(services: Services, container_id: str, over: set[tuple[str, str]]) -> Narrowings | None:
    """Forgets folded changes that can no longer be saved."""

    def forget(stored: Narrowings) -> None:
        stored.folded = [change for change in stored.folded if change not in over]

    return await change_list(services, container_id, forget)


async def change_list(services: Services, id: str, change: Callable[[Narrowings], object]) -> Narrowings | None:
    return await update(services.state, Narrowings, id, change, partition=ALL, create=lambda id: Narrowings(id=id))


async def save_revised(
    services: Services, container: Container, changes: Sequence[tuple[Item, Item]], tree: Tree | None = None
) -> list[Item]:
    """Each change is a stored record and its successor. Returns those left unsaved because another writer won."""
    edits, depths = {new.id for old, new in changes if _is_edit(old, new)}, dict[str, int]()
    for old, new in changes:
        # Before its first round, nothing in a container has been judged.
        if new.shape == old.shape and reshapes(old, new) and (old.etag or container.settled or container.doubts):
            new.look_below()
        if new.shape != old.shape or (new != old and (new.published or new.claim or new.strays)):
            new.schedule(Queue.ACCESS)
    if risky := [(old, new) for old, new in changes if old.etag and new.lane == Queue.ACCESS]:
        tree, unsaved = tree or Tree(services.state, container.id), {new.id: new for _, new in changes}
        above = await tree.above(old for old, _ in risky)
        targets = await judge(services, container, [new for _, new in risky], tree, unsaved)
        extras = [set(source.settings.extra_readers) for source in services.sources_of(container)]
        extra, now, found = set.intersection(*extras or [set()]), services.clock.now(), dict[str, Narrowing]()
        reshaped = {key_of(new, "") for old, new in changes if new.shape != old.shape or not old.etag}
        for old, new in risky:
            depths[new.id] = len(reshaped.intersection(targets[new.id].ancestry.folders) - {key_of(new, "")})
            found |= (own := narrowing.of_document(old, new, targets[new.id]))
            if new.id in edits and not own:  # The access lane would only pass it on.
                new.schedule(Queue.CONTENT, after=new.settles)
            if new.shape != old.shape and container.settled:
                before = above[old.parent].of_child(old)
                found |= narrowing.of_subtree(old, new, before, targets[new.id].ancestry, extra, now)
        await narrow(services, container, found)
        # Whom they spare rests on ancestors, whose own narrowings may have come and gone before these were listed.
        if any(one.under for one in found.values()) and await tree.has_changed():
            return [new for _, new in changes]
    return await _save_from_the_top(services, [new for _, new in changes], depths)


async def _save_from_the_top(services: Services, items: list[Item], depths: Mapping[str, int]) -> list[Item]:
    """A save is not atomic, and an item's narrowing holds only once the changes above it, `depths` many, are saved."""
    for depth in sorted({0, *depths.values()}):
        if lost := await services.state.save([item for item in items if depths.get(item.id, 0) == depth]):
            return lost + [item for item in items if depths.get(item.id, 0) > depth]
    return []


def _is_edit(old: Item, new: Item) -> bool:
    """A fresh change to a document at rest, which leaves its permissions as they were."""
    at_rest = not (old.lane or old.claim or old.strays or old.entry.branch or new.entry.branch)
    return at_rest and new.lane == Queue.CONTENT and new.access == old.access


async def revise(
    services: Services, container: Container, ids: Collection[str], change: Callable[[Item], object]
) -> dict[str, Item]:
    """Applies `change` to each record in place, again whenever another writer wins. Returns them as stored."""
    done: dict[str, Item] = {}
    while ids:
        changes = [(old, copy(old)) for old in (await services.state.get_many(Item, container.id, ids)).values()]
        for _, new in changes:
            change(new)
        altered = [(old, new) for old, new in changes if new != old]
        for _, new in altered:
            new.schedule(Queue.ACCESS)
        ids = {item.id for item in await save_revised(services, container, altered)}
        done |= {new.id: new for _, new in changes if new.id not in ids}
    return done
