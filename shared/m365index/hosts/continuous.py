"""Timers and workers in one process: what the Functions host does on Azure."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from m365index.hosts.runner import Runner
from m365index.hosts.runs import REPORT_EVERY, Reporter
from m365index.hosts.timers import TIMERS, Timer
from m365index.model.errors import ConnectorError, SupersededError
from m365index.model.tasks import together
from m365index.pipeline.schedule.jobs import log_error, request
from m365index.pipeline.services import Services

LONGEST_PAUSE = 30.0
TICK = {"embedded": 1.0, "azure": 5.0}


async def run_continuously(services: Services, *more: Timer) -> None:
    """Until cancelled or superseded. An outage is logged and waited out. `more` are timers from the layers above."""
    settings, reporter = services.settings, Reporter(services)
    period = min(TICK[settings.storage.type], settings.schedule.poll_minutes * 30)

    async def forever() -> bool:
        return False

    async def tick(timer: Timer) -> None:
        with services.traffic.bulk():
            await timer(services)

    async with Runner(services, one_off=False) as runner:
        try:
            with suppress(ConnectorError):  # only a head start: the timers do the same in time
                await request(services, ["restart"])
            await together(
                [
                    _repeat(partial(runner.run, forever), 1.0),
                    _repeat(reporter.report, REPORT_EVERY),
                    *(_repeat(partial(tick, timer), period) for timer in (*TIMERS, *more)),
                ]
            )
        finally:
            with suppress(ConnectorError):
                await reporter.report()


async def _repeat(step: Callable[[], Awaitable[object]], period: float) -> None:
    """Waits in real time, whatever the services' clock does, and longer while the step keeps failing."""
    loop, pause = asyncio.get_running_loop(), period
    while True:
        began = loop.time()
        try:
            await step()
            pause = period
        except SupersededError:
            raise
        except Exception as error:
            pause = period if loop.time() - began > LONGEST_PAUSE else min(pause * 2, LONGEST_PAUSE)
            log_error(f"Trying again in {pause:.0f} s", error)
        await asyncio.sleep(pause)
