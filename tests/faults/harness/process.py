"""One process of the product: real services, whose every call to the outside is a step at which anything can happen."""

import asyncio
import contextvars
from contextlib import AsyncExitStack
from functools import partial

from m365index.model.clock import Clock
from m365index.model.errors import UnavailableError
from m365index.pipeline.services import open_services
from tests.faults.harness.virtual import wall_time

MOST_STEPS = 40_000
PROCESS = contextvars.ContextVar("process", default=None)
WORK = contextvars.ContextVar("work", default="")
"""What the current task is about, such as `crawl` or `timers`."""


class Process(Clock):
    """It is its own clock, which may be wrong."""

    def __init__(self, rig, name, settings, sim):
        self.rig, self.name, self.settings, self.sim = rig, name, settings, sim
        self.weather = rig.weather
        self.offset = rig.offset
        self.dead = False
        self.tasks = {}
        self._thaw, self._steps_left, self._then = None, 0, None
        self._services, self._opening, self._open = None, asyncio.Lock(), AsyncExitStack()

    def now(self):
        return wall_time() + self.offset

    async def services(self):
        if self._services is None:
            async with self._opening:
                if self._services is None:
                    self._services = await self._open.enter_async_context(open_services(self.settings, self))
        return self._services

    def start(self, work, coroutine):
        context = contextvars.Context()
        context.run(PROCESS.set, self)
        context.run(WORK.set, work)
        return context.run(asyncio.create_task, coroutine)

    def kill(self):
        """Nothing can clean up: each later step of its tasks is cancelled too."""
        self.dead = True
        self.rig.stir()
        self.wake()
        for task in list(self.tasks):
            task.cancel()

    def after(self, steps, action):
        self._steps_left, self._then = steps, action

    @property
    def frozen(self):
        return self._thaw is not None

    def freeze(self):
        self._thaw = self._thaw or asyncio.Event()
        self.rig.stir()

    def wake(self):
        if self._thaw:
            self._thaw.set()
        self._thaw = None

    def guard(self, part, name, action, writes=False):
        return lambda *arguments: self.call(part, name, partial(action, *arguments), writes=writes)

    async def call(self, part, name, action, about=(), writes=False):
        """One step. `name` tells its kind, and `about` is for the story."""
        weather, rig, mishap = self.weather, self.rig, None
        self._steps_left -= 1
        if self._steps_left == 0:
            self._then()
            await asyncio.sleep(0)
        if weather.stormy and not self.dead:
            mishap = weather.mishap(WORK.get(), name, writes) if part != "graph" else None
            if mishap:
                weather.note(mishap, f"{self.name} in {WORK.get()}, at {name}", *about)
            await self._travel(mishap, writes)
        # A frozen process hears no timeout until it has taken the step that it was about to take.
        cancelled = await self._sit_out() if self._thaw or rig.watch.looking else False
        if self.dead:
            raise asyncio.CancelledError
        weather.steps += 1
        if weather.steps > MOST_STEPS:
            rig.fail("the workers never come to rest")
            await asyncio.sleep(0)
        rig.loop.now += 0.0001
        rig.story.step(self.name, WORK.get(), name, *about)
        try:
            if mishap == "failed call" or part in weather.down:
                raise UnavailableError(f"The {part} is down.", 1 if mishap else 10)
            result = await action()
        finally:
            if rig.watch.due:
                await rig.watch.look()
            if cancelled:
                raise asyncio.CancelledError
        if mishap == "lost reply":
            raise UnavailableError(f"The reply from the {part} was lost.", 1)
        if weather.stormy and (part == "graph" or weather.chance.random() < 0.02):
            await self._travel(None, True)
        return result

    async def _travel(self, mishap, certain):
        chance = self.weather.chance
        if mishap == "kill":
            self.kill()
        elif mishap == "freeze":
            self.freeze()
        elif mishap == "slow call":
            await asyncio.sleep(chance.choice([3, 25, 70, 200]))
        elif certain or chance.random() < 0.15:
            await asyncio.sleep(0.002 * 150 ** chance.random() ** 2)

    async def _sit_out(self):
        cancelled = False
        while self._thaw or self.rig.watch.looking:
            try:
                await (self._thaw.wait() if self._thaw else asyncio.sleep(0))
            except asyncio.CancelledError:
                cancelled = True
        return cancelled


class Remote:
    """A store as one process reaches it."""

    def __init__(self, real, process, part):
        self._real, self._process, self._part = real, process, part

    def __getattr__(self, name):
        return self._process.guard(self._part, f"{self._part} {name}", getattr(self._real, name), name != "get_many")

    async def close(self):
        pass


class RemoteState(Remote):
    def get_many(self, kind, partition, ids):
        return self._process.call("state", f"get {kind.table}", partial(self._real.get_many, kind, partition, ids))

    def find(self, kind, *where, **options):
        return self._process.call("state", f"find {kind.table}", partial(self._real.find, kind, *where, **options))

    def count(self, kind, *where):
        return self._process.call("state", f"count {kind.table}", partial(self._real.count, kind, *where))

    def edition(self, kind):
        return self._real.edition(kind)

    def require_sound(self, *, search=False):
        return self._real.require_sound(search=search)

    def save(self, records):
        return self._write("save", records)

    def delete(self, records):
        return self._write("delete", records)

    async def _write(self, verb, records):
        """A batch is not atomic: others may act, and the process may die, between any two of its parts."""
        weather, parts, lost = self._process.weather, [records], []
        if weather.stormy and len(records) > 1 and weather.chance.random() < 0.3:
            mixed, cut = weather.chance.sample(list(records), len(records)), weather.chance.randrange(1, len(records))
            parts = [mixed[:cut], mixed[cut:]]
        for part in parts if records else ():
            action, ids = partial(getattr(self._real, verb), part), [record.id for record in part]
            lost += await self._process.call("state", f"{verb} {part[0].table}", action, ids, writes=True)
        return lost


class RemoteQueues(Remote):
    async def send(self, queue, messages, delay=0.0):
        weather = self._process.weather

        async def send():
            for message in messages:
                about = (queue.value, message.job)
                dropped = weather.strikes("dropped message", 0.04, *about)
                for _ in range(0 if dropped else 1 + weather.strikes("doubled message", 0.06, *about)):
                    held_up = weather.chance.uniform(0, 30) if weather.strikes("delayed message", 0.06, *about) else 0
                    await self._real.send(queue, [message], delay + held_up)

        if messages:
            await self._process.call("queue", f"send {queue.value}", send, writes=True)

    def depth(self, queue):
        return self._real.depth(queue)
