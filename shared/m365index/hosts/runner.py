"""The local runner: what Azure's queue triggers do, in one process."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from filelock import FileLock, Timeout

from m365index.background import backlog
from m365index.background.stages import STAGES
from m365index.extract.ocr.languages import require_languages
from m365index.graph.costs import Service
from m365index.hosts.dispatch import MAX_DELIVERIES, dispatch, poison
from m365index.hosts.recovery import requeue_lost
from m365index.model.clock import MINUTE
from m365index.model.errors import FatalError, SupersededError, ThrottledError
from m365index.model.messages import Queue
from m365index.model.tasks import cancel
from m365index.pipeline.publish.narrowings import tidy
from m365index.pipeline.schedule.enqueue import BULK_WAIT, is_bulk_due, release
from m365index.pipeline.schedule.jobs import describe, log_error
from m365index.pipeline.services import Services
from m365index.storage.embedded.queues import SqliteQueues
from m365index.storage.protocols import Delivery

WORKERS = {
    Queue.ACCESS: 8,
    Queue.DIRECTORY: 1,
    Queue.SYNC: 32,
    Queue.CONTENT: 256,  # so that slow downloads hold no other change up; memory is budgeted apart
    Queue.DISCOVER: 16,
    Queue.CRAWL: 20,  # a Teams channel allows one call a second, and a tenant 20
    Queue.NAMES: 2,
    Queue.BULK: 16,  # about half wait for a commit of the index, while the rest download
    **{queue: stage.workers for queue, stage in STAGES.items()},
}
"""Each queue has workers of its own, so none waits behind another."""
WATCHING, STALLED_AFTER, MOST_STALLED = (Queue.SYNC, Queue.DISCOVER), 5.0, 200
"""These queues find revocations. A worker of theirs that takes so many seconds gets a stand-in, as at a slow site."""
UNHURRIED, REST = (Queue.CRAWL, Queue.NAMES, Queue.BULK, *STAGES), 1.0
"""A busy process asks these remote queues again only this many seconds after it found them empty."""
HIDE_FOR = 10 * MINUTE
OUTAGE_PATIENCE = 20.0
"""A one-off run stops when something it needs stays down for this many seconds."""
LONGEST_WAIT = 30 * MINUTE
"""It does not sit out a longer wait for the budget, such as the day's: it finishes what it can, and says so."""


class Runner:
    def __init__(self, services: Services, *, one_off: bool) -> None:
        """A one-off run raises what stops it. A continuous one logs that and goes on."""
        self._services = services
        self._one_off = one_off
        self._embedded = isinstance(services.queues, SqliteQueues)
        self._tasks: dict[Queue, dict[asyncio.Task[None], float]] = {queue: {} for queue in WORKERS}
        """With the time at which each began."""
        self._presence = FileLock(services.settings.data_dir / "worker.lock", thread_local=False)
        self._resting_until: dict[Queue, float] = {}
        self._out_of_budget: set[Queue] = set()

    async def __aenter__(self) -> Self:
        """If no other process works on this data, what an earlier one left half done is taken over at once."""
        require_languages(self._services.settings.ocr)
        self._services.down_since.clear()
        if isinstance(self._services.queues, SqliteQueues):
            with suppress(Timeout):
                self._presence.acquire(blocking=False)
                self._services.queues.empty()
                await requeue_lost(self._services, alone=True)
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel(set().union(*self._tasks.values()))
        self._presence.release()

    async def run(self, until: Callable[[], Awaitable[bool]]) -> None:
        """Works on every queue. Handlers that are running when `until` holds carry on until the runner is left."""
        while True:
            await self._start_handlers()
            running = set().union(*self._tasks.values())
            if await until():
                return
            idle = 0.02 if self._embedded else 0.2
            if running:
                await asyncio.wait(running, timeout=idle, return_when=asyncio.FIRST_COMPLETED)
            elif not await self._start_handlers():
                await self._services.clock.sleep(idle)

    async def drain(self, *queues: Queue) -> None:
        """Until the given queues are empty; or, with none given, until nothing at all is left to do now."""

        async def empty() -> bool:
            watched = queues or tuple(WORKERS)
            if any(self._tasks[queue] for queue in watched):
                return False
            if any([await services.queues.depth(queue) for queue in watched if queue not in self._out_of_budget]):
                return False
            if queues or self._out_of_budget:
                return True
            await tidy(services)
            fed = await release(services) or await backlog.feed(services)
            return not (fed or await requeue_lost(services) or await bulk_is_held_up())

        async def bulk_is_held_up() -> bool:
            wait = await services.governor.bulk_wait(Service.SHAREPOINT)
            due = wait > BULK_WAIT and (await is_bulk_due(services) or await backlog.has_due(services))
            if due and wait > LONGEST_WAIT:
                self._out_of_budget.add(Queue.BULK)
            elif due:
                await services.clock.sleep(1)
            return bool(due)

        services = self._services
        await self.run(empty)
        if self._out_of_budget and not queues:
            raise ThrottledError(
                "The budget is spent for now (see graph.resource_units_per_day), and work is left. Nothing is lost:"
                " run `m365index sync` again later, or use `serve`, which waits."
            )

    async def _start_handlers(self) -> bool:
        async def start(queue: Queue, tasks: dict[asyncio.Task[None], float]) -> int:
            now = time.monotonic()
            if now < self._resting_until.get(queue, 0.0) and any(self._tasks.values()):
                return 0
            stalled = sum(now - began > STALLED_AFTER for began in tasks.values()) if queue in WATCHING else 0
            room = WORKERS[queue] + min(stalled, MOST_STALLED) - len(tasks)
            hide_for = backlog.LOST_AFTER if queue in STAGES else HIDE_FOR
            deliveries = await self._services.queues.receive(queue, room, hide_for) if room > 0 else []
            tasks.update((asyncio.create_task(self._work(delivery)), now) for delivery in deliveries)
            if room > 0 and not deliveries and queue in UNHURRIED and not self._embedded:
                self._resting_until[queue] = now + REST
            return len(deliveries)

        for tasks in self._tasks.values():
            for task in [task for task in tasks if task.done()]:
                del tasks[task]
                task.result()
        if self._embedded:
            return any([await start(*pair) for pair in self._tasks.items()])
        return any(await asyncio.gather(*(start(*pair) for pair in self._tasks.items())))

    async def _work(self, delivery: Delivery) -> None:
        services, queue = self._services, delivery.queue
        try:
            waiting = await dispatch(queue, delivery.body, services)
        except Exception as error:
            if self._one_off and isinstance(error, FatalError):
                await services.queues.finish(delivery)
                raise
            log_error(f"On the {queue} queue", error)
            if delivery.deliveries < MAX_DELIVERIES:
                await services.queues.postpone(delivery, 0.1 * 2**delivery.deliveries)
                return
            await poison(queue, delivery.body, services, describe(error))
            waiting = None
        await services.queues.finish(delivery)
        if isinstance(waiting, SupersededError):
            raise waiting
        if isinstance(waiting, ThrottledError) and waiting.seconds > LONGEST_WAIT:
            self._out_of_budget.add(queue)
        now = services.clock.now()
        if self._one_off and waiting and now - services.down_since.get(queue, now) > OUTAGE_PATIENCE:
            raise waiting
