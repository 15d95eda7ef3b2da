"""Which documents a change takes from whom. Queries hide those until the sink has confirmed the change."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from m365index.access.readers import common, readers_of
from m365index.model.containers import WITHHELD, Container
from m365index.model.digests import digest
from m365index.model.items import Item
from m365index.model.narrowings import Narrowing, container_key
from m365index.model.principals import Acl
from m365index.pipeline.rules.ancestry import DOCUMENT, OTHER, PLAIN, Ancestry, key_of
from m365index.pipeline.rules.merge import absent
from m365index.pipeline.rules.plan import is_censored, plan
from m365index.pipeline.rules.target import Target


def of_document(old: Item, new: Item, target: Target) -> dict[str, Narrowing]:
    """For the item's own document. `target` is that of `new`, which is `old` itself where an ancestor changed."""
    change, readers = Narrowing(item=new.id, before=old.etag, settles=new.settles), target.readers
    if not (exposed := old.exposed_to):
        return {}
    if readers is None or (old.fetched and is_censored(new, target)):
        return {key_of(new, DOCUMENT): change}
    carried = {write.ancestry for write in (old.published, old.claim) if write}
    if carried.union(old.strays.ancestries if old.strays else ()) - {"", digest(target.keys)}:
        change = replace(change, under=target.keys)
    if old.parent != new.parent or (change.under and old is new):
        return {key_of(new, DOCUMENT): replace(change, spared=readers, under=target.keys)}
    lost = tuple(sorted(exposed.difference(readers)))
    return {key_of(new, DOCUMENT): replace(change, only=lost, spared=readers)} if lost else {}


def of_subtree(
    old: Item, new: Item, before: Ancestry, after: Ancestry, extra: Collection[str], now: float
) -> dict[str, Narrowing]:
    """For what lies below the item. `extra` are the readers that the configuration adds to every document."""
    change, plain, other = Narrowing(item=new.id, before=old.etag, settles=new.settles), *_keys_below(new)
    # The narrowing of a deleted folder ends with its walk, which misses what has moved out.
    if not old.entry.branch or (before.deleted and old.parent == new.parent):
        return {}
    if after.deleted or after.purged or not after.rooted or not new.entry.branch or after.acl is None:
        return {plain: change, other: change}
    readers, had = readers_of(after.acl, after.audiences, now), before.acl or Acl()
    spared, under = tuple(sorted({*readers, *extra})), after.keys(new)[:-1]
    if old.parent != new.parent or old.entry.audience != new.entry.audience:
        return {plain: replace(change, spared=spared, under=under), other: change}
    narrowings = {}
    if lost := set(readers_of(had, before.audiences, 0.0)).difference(readers):
        narrowings[plain] = replace(
            change, only=tuple(sorted(lost)), spared=spared, under=under if before.outside != after.outside else ()
        )
    # Drafts, and scopes further down, may be lost by anyone whose rights here were cut.
    if weakened := {grant.principal for grant in set(had.grants) - set(common(had, after.acl).grants)}:
        narrowings[other] = replace(change, only=tuple(sorted(weakened)))
    return narrowings


def of_container(old: Container, new: Container) -> dict[str, Narrowing]:
    change = Narrowing(before=old.policy)
    if not old.settled:
        return {}
    refuted = WITHHELD in new.facts and WITHHELD not in old.facts
    if (new.concealed and not old.concealed) or refuted or new.stricter > old.stricter:
        return {container_key(new.id): change}
    if new.admitted and not (old.admitted and set(old.admitted) <= set(new.admitted)):
        return {container_key(new.id): replace(change, spared=tuple(new.admitted))}
    scopes = [absent(new.id, id) for id in new.distrusted if id not in old.distrusted]
    return {key: change for scope in scopes for key in (key_of(scope, DOCUMENT), *_keys_below(scope))}


def of_settings(container: Container, limits: Collection[str], allowances: Mapping[str, str]) -> dict[str, Narrowing]:
    """For new values of the container's fields of those names. Only judging each item shows what a limit takes away."""
    lost = {reader for key, reader in container.allowances.items() if key not in allowances}
    lost |= set(container.extra_readers).difference(allowances.values())
    if container.settled and ("" in lost or not set(limits) <= set(container.limits)):
        return {container_key(container.id): Narrowing(before=container.policy)}
    only = tuple(sorted(lost - {""}))
    return {container_key(container.id): Narrowing(only=only, before=container.policy)} if only else {}


def is_over(narrowing: Narrowing, item: Item, target: Target, now: float) -> bool:
    """For an item that has no write or walk under way. Access that was given back counts once it has settled."""
    return plan(item, target, now, None) is None and target.waits <= narrowing.settles


def _keys_below(item: Item) -> tuple[str, str]:
    return key_of(item, PLAIN), key_of(item, OTHER)
