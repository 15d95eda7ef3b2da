"""From a queue's message to its handler."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from pkgutil import resolve_name

import msgspec

from m365index.background.backlog import feed_new, handle_backlog
from m365index.background.stages import STAGES
from m365index.model.clock import MINUTE, back_off
from m365index.model.containers import Container
from m365index.model.errors import IndexFullError, LaterError, PausedError, ThrottledError, UnavailableError
from m365index.model.fairness import working_for
from m365index.model.items import Backlog, Item, Status, Step
from m365index.model.jobs import Job
from m365index.model.messages import Message, Queue
from m365index.pipeline.observe.scopes import handle_rereads
from m365index.pipeline.publish.content import handle_content, handle_names
from m365index.pipeline.publish.index import require_ready
from m365index.pipeline.publish.narrowings import retire
from m365index.pipeline.publish.subtrees import handle_access
from m365index.pipeline.schedule import jobs
from m365index.pipeline.schedule.enqueue import LOST_AFTER, release
from m365index.pipeline.schedule.pausing import pausable, shelve
from m365index.pipeline.services import Services
from m365index.sinks.engine import IndexGoneError
from m365index.storage.access_patterns import get, update, update_many

log = logging.getLogger(__name__)

MAX_DELIVERIES = 5
MAX_DELAY = 5 * MINUTE
MAX_OUTAGE_DELAY = MINUTE
_HANDLERS: dict[Queue, Callable[[Services, Container, list[Item]], Awaitable[None]]] = {
    Queue.ACCESS: handle_access,
    Queue.SYNC: handle_rereads,
    Queue.CONTENT: partial(handle_content, lane=Queue.CONTENT),
    Queue.NAMES: handle_names,
    Queue.BULK: partial(handle_content, lane=Queue.BULK),
    **{queue: partial(handle_backlog, queue=queue) for queue in STAGES},
}
"""For a message that names items."""


async def dispatch(queue: Queue, body: bytes, services: Services) -> LaterError | None:
    """When it returns, the message is done with. Work that has to wait is queued anew, and the cause returned.

    An exception means that the message should come again, up to `MAX_DELIVERIES` times.
    """
    message = Message.decode(body)
    prepared, bulk = False, queue in (Queue.CRAWL, Queue.NAMES, Queue.BULK, *STAGES)
    try:
        await require_ready(services)
        prepared = True
        with (
            services.traffic.bulk() if bulk else services.traffic.urgent(),
            working_for(message.job or message.container, bulk=bulk, writes=queue in (Queue.NAMES, Queue.BULK)),
            pausable(services) if queue is Queue.BULK or message.job.startswith("crawl/") else nullcontext(),
        ):
            if message.job:
                await jobs.run(services, message.job, resolve_name(jobs.JOBS[Job(id=message.job).kind][1]))
            elif message.glance:
                await _glance(services, message.glance)
            else:
                await _handle_items(queue, message, services)
    except PausedError:
        await shelve(services, message)
    except LaterError as error:
        delay = min(max(error.seconds, _outage_delay(services, queue, error)), MAX_DELAY)
        log.info("Waiting %.0f s: %s", error.seconds, error)
        services.tally["index_full"] += isinstance(error, IndexFullError)
        if isinstance(error, IndexGoneError):
            services.sink_ready = False
        if queue is Queue.BULK and isinstance(error, ThrottledError) and error.seconds > LOST_AFTER / 2:
            await shelve(services, message)  # A message that waited so long would be taken for lost, and doubled.
        elif not (message.job and prepared):  # a job queues itself
            await services.queues.send(queue, [message], delay)
        return error
    except Exception as error:
        services.note_error(f"on the {queue} queue", error)
        raise
    services.down_since.pop(queue, None)
    return None


def _outage_delay(services: Services, queue: Queue, error: LaterError) -> float:
    """Each attempt claims and frees its items, so attempts grow rarer while an outage lasts."""
    if not isinstance(error, UnavailableError):
        services.down_since.pop(queue, None)
        return 0.0
    now = services.clock.now()
    return min((now - services.down_since.setdefault(queue, now)) / 4, MAX_OUTAGE_DELAY)


async def _glance(services: Services, area_id: str) -> None:
    """It has no lease, so without this a site that hangs would get one more worker at each poll."""
    if not (turn := services.turns[f"glance/{area_id}"]).locked():
        async with turn:
            await resolve_name("m365index.pipeline.discover.visits:glance")(services, area_id)


async def _handle_items(queue: Queue, message: Message, services: Services) -> None:
    if (container := await get(services.state, Container, message.container)) is None:
        return
    items = list((await services.state.get_many(Item, container.id, message.items)).values())
    await _HANDLERS[queue](services, container, items)
    if queue in (Queue.NAMES, Queue.BULK):
        await release(services, [Queue.BULK])
    else:
        await retire(services, container.id, message.items)
    await release(services, container_id=container.id)
    await feed_new(services)


async def poison(queue: Queue, body: bytes, services: Services, cause: str = "its worker kept dying") -> None:
    """Records work that was delivered `MAX_DELIVERIES` times in vain as failed. It is tried again after a wait."""
    services.tally["poisoned"] += 1
    try:
        message = Message.decode(body)
    except msgspec.DecodeError:
        log.error("Dropped a message on the %s queue that is none of ours.", queue)
        return
    now, error = services.clock.now(), f"Given up after {MAX_DELIVERIES} deliveries on the {queue} queue: {cause}."

    def fail_job(job: Job) -> None:
        job.error, job.attempts = error, job.attempts + 1
        if not job.is_held(now):
            job.oust(now)
            job.wanted, job.due = False, now + back_off(job.attempts)

    def fail_item(item: Item) -> None:
        if item.backlog_queue == queue:
            item.status, item.reason, item.detail = Status.FAILED.value, Step.UPGRADE.value, error
            item.backlog = Backlog(queue.value, item.fail(Step.UPGRADE, error, now))
        elif item.lane and queue not in STAGES:
            item.status, item.reason, item.detail = Status.FAILED.value, Step.POISONED.value, error
            item.schedule(item.lane, item.fail(Step.POISONED, error, now), item.after)

    if message.job:
        await update(services.state, Job, message.job, fail_job)
    else:
        await update_many(services.state, Item, message.items, fail_item, partition=message.container)
