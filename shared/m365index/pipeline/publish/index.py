"""State, index and configuration name each other. On a mismatch a process fails closed, and repairs or stops."""

import logging
from collections.abc import Callable
from contextlib import suppress

from m365index.access.directory import FEEDS
from m365index.access.tenancy import require_own_tenant
from m365index.config import origin
from m365index.model.containers import Area, Container
from m365index.model.directory import DirectoryCursor
from m365index.model.errors import FatalError, SupersededError, UnavailableError
from m365index.model.items import Item, Status
from m365index.model.ledger import LEDGER, Ledger
from m365index.model.process import tune_for_indexing
from m365index.pipeline.publish.policy import amend_all
from m365index.pipeline.schedule.jobs import request
from m365index.pipeline.services import Services
from m365index.sinks.engine import IndexGoneError
from m365index.sinks.removal import empty_out
from m365index.storage.access_patterns import assign, get, pages, update, update_many

log = logging.getLogger(__name__)

_OLDER = "The index is lost, or older than the state, as after a restore, and may have missed revocations."
_NEWER = "The state is older than the index, as after a restore, and may have missed revocations."
_UNCOUNTED = 1000
"""How far the stamps of writes that were under way can be ahead of a checkpoint."""


async def read_ledger(services: Services) -> Ledger:
    """Raises unless this process has the current configuration."""
    ledger = await get(services.state, Ledger, LEDGER) or Ledger(id=LEDGER)
    _require_current_rules(services, ledger)
    if ledger.address not in ("", services.sink.address):
        raise UnavailableError(
            f"The index that is kept up to date is {ledger.address}, and [sink] here names {services.sink.address}."
            " Run `m365index reindex` to move to it, or restart this process with the current configuration."
        )
    return ledger


def _require_current_rules(services: Services, ledger: Ledger) -> None:
    deployed = services.settings.origin.deployed_at or ledger.deployed_at
    if ledger.rules != services.rules and (ledger.deployed_at, ledger.revision) > (deployed, services.revision):
        raise SupersededError(
            "The configuration ([[source]], [access], [labels] or [roles]) has changed since this one was read or"
            " deployed. Restart this process with the current configuration.",
            1.0,
        )


async def require_current_sink(services: Services) -> Ledger:
    """As `read_ledger`, and also raises if the index or the state has been restored without the other."""
    ledger = await read_ledger(services)
    if mismatch := await _mismatch(services, ledger):
        services.sink_ready = False
        raise IndexGoneError(f"{mismatch} The next `m365index sync`, or a running worker, fills it again.")
    return ledger


async def _mismatch(services: Services, ledger: Ledger) -> str:
    checkpoint = await services.sink.checkpoint()
    if ledger.refilling if services.sink.checkpoint_lags else checkpoint < ledger.confirmed:
        return _OLDER
    if checkpoint <= ledger.count:
        return ""
    latest = await get(services.state, Ledger, LEDGER) or ledger  # Another worker may have just moved both on.
    return _NEWER if checkpoint > latest.count else ""


async def _change(services: Services, change: Callable[[Ledger], object]) -> Ledger:
    ledger = await update(services.state, Ledger, LEDGER, change, create=lambda id: Ledger(id=id))
    assert ledger
    return ledger


async def count_past(services: Services, stamp: int) -> int:
    return (await _change(services, lambda ledger: setattr(ledger, "count", max(ledger.count, stamp) + 1))).count


async def raise_checkpoint(services: Services, stamp: int) -> int:
    """Before a write that may add a reader. An earlier copy of the state, which knows nothing of it, no longer fits."""
    async with services.turns["checkpoint"]:
        await require_current_sink(services)
        number = await count_past(services, stamp)
        await services.sink.set_checkpoint(number)
    return number


async def set_checkpoint(services: Services, stamp: int) -> None:
    """After a write, and before its records say so. A copy of either side from before this no longer fits the other."""
    number = await raise_checkpoint(services, stamp)
    if not services.sink.checkpoint_lags:
        await _change(services, lambda ledger: setattr(ledger, "confirmed", max(ledger.confirmed, number)))


async def prepare_sink(services: Services, *, take_over: bool = False) -> None:
    """Before a process works: makes its configuration the current one, and refills an index that is not the state's."""

    def adopt(ledger: Ledger) -> None:
        _require_current_rules(services, ledger)
        ledger.deployed_at = max(ledger.deployed_at, services.settings.origin.deployed_at)
        if ledger.rules != services.rules:
            ledger.revision, ledger.rules, ledger.changed_at = ledger.revision + 1, services.rules, origin.now()

    tune_for_indexing()
    async with services.turns["sink"]:
        if services.sink_ready or services.revision < 0:
            await read_ledger(services)
        sink, ledger = services.sink, await _change(services, adopt)
        services.revision, empty = ledger.revision, await sink.prepare()
        if not ledger.address and not empty and services.settings.sink.url and not take_over:
            raise FatalError(
                f"The index {sink.address} holds documents of another installation, or of a state that was lost."
                " Set sink.index anew, or run `m365index reindex` to discard them."
            )
        checkpoint, ours = await sink.checkpoint(), ledger.address == sink.address
        if mismatch := await _mismatch(services, ledger) if ours else "":
            log.warning("%s It is being filled again.", mismatch)
        if mismatch == _NEWER:
            await _read_everything_again(services)
        lost = (
            empty and not checkpoint and await services.state.find(Item, ("status", "=", Status.INDEXED.value), limit=1)
        )
        if mismatch or lost or not ours:
            await _refill(services, checkpoint, fenced=bool(mismatch))
        services.sink_ready = True


async def require_ready(services: Services) -> None:
    """Before each piece of work."""
    if services.sink_ready:
        await read_ledger(services)
        return
    async with services.turns["start"]:
        if not services.sink_ready:
            await require_own_tenant(services.state, services.settings, lambda: services.graph, crawls=True)
            try:
                await prepare_sink(services)
            except UnavailableError as error:
                # Nothing is found until the refill has ended, and by then the records should hold every revocation.
                if not (await read_ledger(services)).refilling:
                    raise
                log.warning("The index cannot be filled again yet: %s", error)


async def keep_ready(services: Services) -> None:
    """For a timer, so that a restore is repaired even while nothing changes."""
    with suppress(IndexGoneError):
        await require_current_sink(services)
    if not services.sink_ready:
        await require_ready(services)


async def _refill(services: Services, checkpoint: int, *, fenced: bool) -> None:
    """Until its last step the index does not fit the ledger, so that nobody searches it and a kill loses nothing."""

    def leave_behind(ledger: Ledger) -> None:
        if not checkpoint < ledger.floor == ledger.count:  # Or another worker has begun the same.
            ledger.count = ledger.confirmed = max(ledger.count, checkpoint) + _UNCOUNTED
            ledger.floor = ledger.count if fenced else ledger.floor
        ledger.refilling = True

    def finish(ledger: Ledger) -> None:
        ledger.changed_at = ledger.changed_at if ledger.address == services.sink.address else origin.now()
        ledger.address, ledger.refilling = services.sink.address, False

    async def is_finished() -> bool:
        return not (await _change(services, lambda _: None)).refilling

    number = (await _change(services, leave_behind)).count
    await empty_out(services.sink, is_finished)
    await amend_all(services, Container.republish)
    await services.sink.set_checkpoint(number)
    await _change(services, finish)


async def _read_everything_again(services: Services) -> None:
    """Nothing that a restored state says of permissions counts until the tenant has said it again. Text is kept."""
    state, now = services.state, services.clock.now()
    await update_many(state, DirectoryCursor, FEEDS, assign(synced_at=0.0))

    def hide(container: Container) -> None:
        container.hide(container.hidden or "catching_up", now)
        container.lose_cursor()

    await amend_all(services, hide)
    async for areas in pages(state, Area):
        await update_many(state, Area, [area.id for area in areas], Area.ask_for_listing)
    await request(services, ["restart"])
