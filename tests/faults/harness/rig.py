"""One installation: its stores, its engine, and the processes that the host hands messages and timers to."""

import itertools
import logging
import re
import traceback
from collections import Counter

from m365index.hosts.dispatch import MAX_DELIVERIES, dispatch, poison
from m365index.hosts.timers import tick
from m365index.model.clock import MINUTE
from m365index.model.errors import ConnectorError, FatalError, SupersededError
from m365index.model.messages import Message
from m365index.operations.scheduled_audit import audit_when_due
from m365sim import Simulator
from tests.faults.harness.engine import Cluster
from tests.faults.harness.process import PROCESS, Process, Remote, RemoteQueues, RemoteState
from tests.faults.harness.searcher import Searcher
from tests.faults.harness.stores import MemoryQueues, MemoryState, MemoryTexts
from tests.faults.harness.watch import Watch

HIDE_FOR = 10 * MINUTE
MOST_REPEATS = 30
_LISTING = re.compile(r"/(root/delta|items/delta|items$)")


class Rig(logging.Handler):
    """It listens to the product's log for errors that nobody expected."""

    def __init__(self, loop, world, truth, weather, story, workers):
        super().__init__(logging.ERROR)
        self.loop, self.world, self.weather, self.story = loop, world, weather, story
        self.sim = Simulator(world.tenant)
        self.state, self.queues, self.texts = MemoryState(weather.chance), MemoryQueues(loop), MemoryTexts()
        self.cluster = Cluster(story)
        self.watch = Watch(self, truth)
        self.settings = None
        """What a process that starts now is given."""
        self.offset = 0.0
        """By how much the clock of a process that starts now is wrong."""
        self.audits = False
        """Most seeds do without until the calm, since an audit mends what the other invariants should catch."""
        self.processes = []
        self.failure = loop.create_future()
        """The first complaint, and the documents that it is about."""
        self._workers, self._names = workers, (f"worker{number}" for number in itertools.count(1))
        self._running, self._calls_left, self._pages_only, self._asked = {}, 0, False, Counter()
        self._stirred = loop.create_future()
        loop.on_task, self.queues.on_send = self._adopt, self.stir

    def fail(self, complaint, about=()):
        if not self.failure.done():
            self.story.event("FAILED")
            self.failure.set_result((complaint, about))

    def crash(self, error):
        self.fail("an unexpected error\n" + "".join(traceback.format_exception(error, limit=-6)).rstrip())

    def emit(self, record):
        if record.exc_info and not isinstance(record.exc_info[1], ConnectorError):
            self.crash(record.exc_info[1])

    def _adopt(self, task):
        if process := PROCESS.get():
            process.tasks[task] = None
            task.add_done_callback(process.tasks.pop)

    def stores_of(self, process):
        if isinstance(process, Searcher):
            return process.state, self.queues, self.texts
        return (
            RemoteState(self.state, process, "state"),
            RemoteQueues(self.queues, process, "queue"),
            Remote(self.texts, process, "texts"),
        )

    def spawn(self, settings=None, sim=None):
        process = Process(self, next(self._names), settings or self.settings, sim or self.sim)
        if self.weather.strikes("clock skew", 0.6, process.name):
            process.offset += self.weather.chance.choice([-1, 1]) * self.weather.chance.choice([2, 45, 200, 600])
        return process

    def worker(self):
        """Any that is awake. The host replaces those that died or froze."""
        self.processes = [process for process in self.processes if not process.dead]
        awake = [process for process in self.processes if not process.frozen]
        while len(awake) < self._workers or not any(process.settings is self.settings for process in awake):
            awake.append(self.spawn())
            self.processes.append(awake[-1])
        return self.weather.chance.choice(awake)

    def start(self, name, work, process=None):
        """Runs `work(services)`. The task's result is the error that it ended with, if any."""
        process = process or self.worker()

        async def run():
            try:
                await work(await process.services())
            except ConnectorError as error:
                self.story.step(process.name, name, "ends with", str(error))
                if process.settings is self.settings and isinstance(error, SupersededError):
                    self.fail(f"{process.name} has the newest configuration, and was superseded")
                if process.settings is not self.settings and isinstance(error, FatalError):
                    process.kill()
                return error
            except Exception as error:
                self.crash(error)
            return None

        task = process.start(name, run())
        self._running[task] = process
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task):
        del self._running[task]
        self.stir()

    def tick(self):
        self.start("timers", tick)
        if self.audits:
            self.start("audit", audit_when_due)

    def _deliver(self, delivery):
        async def handle(services):
            try:
                handler = dispatch if delivery.deliveries <= MAX_DELIVERIES else poison
                waiting = await handler(delivery.queue, delivery.body, services)
            except ConnectorError:
                await self.queues.postpone(delivery, 10)
                raise
            await self.queues.finish(delivery)
            if isinstance(waiting, SupersededError):
                raise waiting

        self.start(Message.decode(delivery.body).job.partition("/")[0] or delivery.queue.value, handle)

    def stir(self):
        if not self._stirred.done():
            self._stirred.set_result(None)

    def answered(self, call):
        self.story.step("  answered", call.status)
        self._asked[call.target, call.body] += call.status == 200
        if self._asked[call.target, call.body] > MOST_REPEATS:
            self.fail(f"the workers ask for {call.path} again and again, though nothing changes")
        if not self._pages_only or (_LISTING.search(call.path) and "latest" not in call.target):
            self._calls_left -= 1
            if self._calls_left == 0:
                self.stir()

    async def work(self, seconds, calls=float("inf"), pages_only=False, until=lambda: False, patience=2.0):
        """Delivers messages for `seconds`, or until Microsoft 365 has answered `calls`, or until all is at rest.

        At rest, nothing runs and no message shows within `patience`. `pages_only` counts only listings of items.
        """
        loop, self._calls_left, self._pages_only, self._asked = self.loop, calls, pages_only, Counter()
        deadline = loop.now + seconds
        while self._calls_left > 0 and loop.now < deadline - 0.001 and not until():
            while delivery := self.queues.take(HIDE_FOR):
                self._deliver(delivery)
            if self.queues.next_at > loop.now + patience and all(p.frozen for p in self._running.values()):
                break
            self._stirred = loop.create_future()
            alarm = loop.call_at(min(self.queues.next_at, deadline), self.stir)
            await self._stirred
            alarm.cancel()
