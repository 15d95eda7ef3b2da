import asyncio
import time
from collections import Counter

import pytest

from m365index.graph.costs import PERMISSIONS, SINGLE, Limit, Service
from m365index.graph.governor import Governor
from m365index.model.clock import DAY, MINUTE, Clock
from m365index.model.errors import ThrottledError
from m365index.model.fairness import working_for
from m365index.model.tasks import cancel
from m365index.operations.sync import sync
from m365index.storage.embedded.state import SqliteState
from m365index.storage.embedded.state_file import StateFile


class VirtualClock(Clock):
    """Time moves only when every task is asleep."""

    time = 1_800_000_000.0

    def now(self):
        return self.time

    async def sleep(self, seconds):
        until = self.time + seconds
        while self.time < until:
            await asyncio.sleep(0)

    async def run(self, seconds):
        for _ in range(int(seconds * 10)):
            self.time += 0.1
            for _ in range(3):
                await asyncio.sleep(0)


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def governor(tmp_path, clock):
    """Each call makes the governor of one more instance."""
    state = SqliteState(StateFile(tmp_path / "state.db"))

    def make(per_day=1_200_000):
        limits = {Service.SHAREPOINT: (Limit(MINUTE, 1250), Limit(DAY, per_day, reserve=0.1))}
        return Governor(state, clock, limits, Counter())

    return make


async def spend(governors, clock, seconds):
    """The time of each call, when all spend in bulk as fast as they may."""
    calls = []

    async def greedy(governor):
        while True:
            await governor.take(SINGLE, bulk=True)
            calls.append(clock.now())
            if len(calls) % 7 == 0:
                await clock.sleep(0.1)

    tasks = [asyncio.create_task(greedy(governor)) for governor in governors]
    await clock.run(seconds)
    for task in tasks:
        task.cancel()
    return calls


def busiest_minute(calls):
    return max(sum(start <= at <= start + MINUTE for at in calls) for start in set(calls))


async def test_four_instances_stay_inside_one_budget_and_use_nine_tenths_of_it(governor, clock):
    calls = await spend([governor() for _ in range(4)], clock, 10 * MINUTE)
    assert busiest_minute(calls) <= 1250 * 0.95
    assert len(calls) >= 0.9 * 10 * 1250 * 0.95


async def test_bulk_work_leaves_the_reserve_to_changes(governor, clock):
    await spend([governor()], clock, 30)
    urgent = governor()
    await asyncio.wait_for(asyncio.gather(*(urgent.take(PERMISSIONS, bulk=False) for _ in range(10))), 5)
    assert await urgent.bulk_wait(Service.SHAREPOINT) > 0


async def test_one_retry_after_pauses_every_instance(governor, clock):
    began = clock.now()
    await governor().pause(Service.SHAREPOINT, 20)
    assert min(await spend([governor()], clock, 25)) >= began + 20


@pytest.mark.parametrize("restarted", [False, True])
async def test_a_pause_keeps_its_length_when_the_clock_steps_back(governor, clock, restarted):
    await (one := governor()).pause(Service.SHAREPOINT, 3)
    clock.time = began = clock.time - 30 * DAY
    one = governor() if restarted else one
    assert began + 3 <= min(await spend([one], clock, 6)) < began + 6
    await one.pause(Service.SHAREPOINT, 2)
    assert not await spend([governor()], clock, 1)


async def test_the_services_word_only_ever_lowers_the_budget(governor, clock):
    one = governor()
    await one.lower(Service.SHAREPOINT, 5000)
    assert 1000 < len(await spend([one], clock, 50)) <= 1250
    await clock.run(2 * MINUTE)
    await one.lower(Service.SHAREPOINT, 200)
    assert 150 < len(await spend([governor()], clock, 50)) <= 200


async def test_a_spent_day_hands_the_wait_back_and_unused_units_return(governor, clock):
    for _ in range(90):
        short_lived = governor(per_day=100)
        await short_lived.take(SINGLE, bulk=True)
        await short_lived.close()
    with pytest.raises(ThrottledError) as wait:
        await governor(per_day=100).take(SINGLE, bulk=True)
    assert wait.value.seconds == pytest.approx(DAY, rel=0.01)
    await governor(per_day=100).take(PERMISSIONS, bulk=False)


@pytest.mark.long
def test_a_crawl_under_the_quota_is_never_throttled(tenant, sim, indexer):
    library = tenant.site("HR", visitors=["ana"]).library()
    files = {library.file(f"{number}.txt").url for number in range(500)}
    sim.meter.throttle(per_minute=200)
    summary = indexer.configure(graph={"resource_units_per_minute": 200}).sync()
    assert (indexer.visible_to("ana"), summary.failed) == (files, 0)
    assert sim.meter.throttled <= 0.01 * sum(sim.meter.calls.values())


@pytest.mark.long
def test_a_quota_below_the_configured_one_costs_no_attempt(tenant, sim, indexer):
    library = tenant.site("HR", visitors=["ana"]).library()
    files = {library.file(f"{number}.txt").url for number in range(300)}
    sim.meter.throttle(per_minute=120)
    assert indexer.sync().failed == 0
    assert indexer.visible_to("ana") == files


@pytest.mark.long
def test_a_sync_that_spends_the_days_budget_says_so_and_the_next_day_finishes_it(tenant, sim, indexer):
    library = tenant.site("HR", visitors=["ana"]).library()
    files = {library.file(f"{number}.txt").url for number in range(400)}
    with pytest.raises(ThrottledError, match="resource_units_per_day"):
        indexer.configure(graph={"resource_units_per_day": 400}).sync()
    first = sim.meter.downloads
    assert sim.meter.ru <= 400
    tenant.clock.advance(1.1 * DAY)
    assert indexer.sync().failed == 0
    assert (indexer.visible_to("ana"), first + sim.meter.downloads) == (files, 400)


def test_a_retry_after_of_ten_minutes_is_sat_out(tenant, sim, indexer):
    library = tenant.site("HR", visitors=["ana"]).library()
    files = {library.file(f"{number}.txt").url for number in range(3)}
    sim.faults.fail("content", 429, count=1, retry_after=600)
    running = indexer.start(sync(indexer.services))
    while not running.done():
        tenant.clock.advance(5 * bool(indexer.services.tally["throttled"]))
        time.sleep(0.01)
    assert (running.result().failed, indexer.visible_to("ana")) == (0, files)


async def test_a_permission_read_does_not_wait_behind_another_containers_downloads(governor, clock):
    instance = governor()
    with working_for("data"):
        downloads = [asyncio.create_task(instance.take(SINGLE, bulk=False)) for _ in range(3000)]
    await clock.run(1)
    with working_for("changes/hr"):
        read = asyncio.create_task(instance.take(PERMISSIONS, bulk=False))
    await clock.run(63)
    assert read.done() and not downloads[-1].done()
    await cancel(downloads)
