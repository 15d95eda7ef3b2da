"""A worker stalls just before it stores a grant, and wakes after its successor has seen the grant taken back."""

import asyncio
from contextlib import contextmanager
from copy import copy
from itertools import count

import pytest
from filelock import FileLock

from m365index.model.clock import HOUR
from m365index.model.containers import Area
from m365index.model.directory import Membership, Person
from m365index.model.items import Item, Seen
from m365index.model.jobs import LEASE
from m365index.model.messages import Queue
from m365index.pipeline.publish.writer import Writer
from m365index.pipeline.schedule.jobs import request_crawl
from m365index.storage.access_patterns import get, update
from tests.continuous.serving import eventually
from tests.continuous.stepping import job, run_job, step


@contextmanager
def stalled(indexer, id, kind, dies, skip=0):
    """Runs the job up to a write of a `kind`, which lands on leaving. One that `dies` does nothing more."""
    state, waking, sleepers = indexer.services.state, asyncio.Event(), []
    save, writes = state.save, count()

    async def stalling_save(records):
        if not (records and isinstance(records[0], kind)) or next(writes) != skip:
            return await save(records)
        sleepers.append(asyncio.current_task())
        await waking.wait()
        lost = await save(records)
        if dies:
            raise asyncio.CancelledError
        return lost

    async def wake():
        waking.set()
        await asyncio.wait(sleepers)

    state.save = stalling_save
    indexer.start(run_job(indexer.services, id))
    eventually(lambda: bool(sleepers))
    indexer.tenant.clock.advance(LEASE + 1)
    with FileLock(indexer.settings.data_dir / "worker.lock"):  # or its successor would know that it is alone
        yield
    indexer.run(wake())


@pytest.fixture
def site(tenant):
    site = tenant.site("HR", visitors=[tenant.group("Finance", ["ben"])])
    site.library().file("pay.txt", "pay")
    tenant.user("ana")
    return site


def account(site):
    ben = site.tenant.user("ben")
    ben.disable()
    return "directory", Person, ben.enable, ben.disable


def group(site):
    finance = site.tenant.group("Finance")
    return "directory", Membership, lambda: finance.add("ana"), lambda: finance.remove("ana")


def site_group(site):
    id = f"area/site:{site.collection_id}"
    return id, Membership, lambda: site.visitors.add("ana"), lambda: site.visitors.remove("ana")


def file(site):
    pay = site.library().root.find("pay.txt")
    pay.restrict(["ben"])
    return f"changes/drive:{site.library().drive_id}", Item, lambda: pay.grant("ana"), lambda: pay.revoke("ana")


@pytest.mark.parametrize("dies", [False, True])
@pytest.mark.parametrize("case", [account, group, site_group, file])
def test_what_a_stalled_worker_stores_late_does_not_last(indexer, site, case, dies):
    id, kind, grant, revoke = case(site)
    indexer.sync()
    step(indexer)
    grant()
    with stalled(indexer, id, kind, dies):
        revoke()
        step(indexer)
    step(indexer, HOUR)
    indexer.assert_exact()


@pytest.mark.parametrize(("case", "skip"), [(account, 0), (group, 0), (group, 1), (site_group, 0), (site_group, 1)])
def test_a_stalled_worker_lets_nobody_back_in_even_for_a_moment(indexer, site, case, skip):
    id, kind, grant, revoke = case(site)
    indexer.sync()
    step(indexer)
    grant()
    with stalled(indexer, id, kind, dies=False, skip=skip):
        revoke()
        step(indexer)
    indexer.assert_exact()


def test_an_older_verdict_does_not_call_off_a_download(indexer, site):
    indexer.sync()
    services, library = indexer.services, site.library()
    state, id = services.state, f"drive:{library.drive_id}"
    library.file("new.txt", "new")
    indexer.run(run_job(services, f"changes/{id}"))
    (waiting,) = indexer.run(state.find(Item, ("lane", "=", Queue.CONTENT.value)))
    stale = copy(waiting)
    stale.rest()  # as a worker would that judged it while its library was hidden

    indexer.run(Writer(services, id).publish([waiting]))
    assert indexer.run(state.save([stale])) == [stale]


def crawl_meeting(indexer, site, monkeypatch, trouble):
    """Crawls a library again. `trouble` is awaited when the first pages have been noted."""
    tenant, state, library = indexer.tenant, indexer.services.state, site.library()
    save, noted = state.save, []

    async def troubled_save(records):
        if records and isinstance(records[0], Seen):
            noted.extend(records)
            if len(noted) == 3:
                await trouble(noted[0])
        return await save(records)

    monkeypatch.setattr(state, "save", troubled_save)
    tenant.clock.advance(LEASE + 1)
    indexer.run(request_crawl(indexer.services, [f"drive:{library.drive_id}"]))
    with FileLock(indexer.settings.data_dir / "worker.lock"):
        step(indexer)
    assert len(noted) > 3
    indexer.assert_exact()
    assert not indexer.sim.meter.downloads


@pytest.fixture
def long_listing(indexer, site):
    indexer.tenant.switches.page_size = 3
    for number in range(20):
        site.library().file(f"{number}.txt", "text")
    indexer.sync()
    step(indexer)


def test_a_crawl_that_stalled_as_it_began_costs_its_successor_no_file(indexer, site, long_listing, monkeypatch):
    services, id = indexer.services, f"drive:{site.library().drive_id}"
    find, waking, sleepers = services.state.find, asyncio.Event(), []

    async def stalling_find(kind, *where, **options):
        if kind is Seen and not sleepers:
            sleepers.append(asyncio.current_task())
            await waking.wait()
        return await find(kind, *where, **options)

    async def wake(_):
        waking.set()
        await asyncio.wait(sleepers)

    monkeypatch.setattr(services.state, "find", stalling_find)
    indexer.run(request_crawl(services, [id]))
    indexer.start(run_job(services, f"crawl/{id}"))
    eventually(lambda: bool(sleepers))
    crawl_meeting(indexer, site, monkeypatch, wake)
    assert not job(indexer, f"crawl/{id}").error


def test_a_crawl_that_lost_the_notes_on_a_page_deletes_nothing(indexer, site, long_listing, monkeypatch):
    crawl_meeting(indexer, site, monkeypatch, lambda note: indexer.services.state.delete([note]))


def test_a_listing_under_way_does_not_answer_a_later_request(tenant, sim, indexer, site):
    indexer.sync()
    state = indexer.services.state
    area = next(one for one in indexer.run(state.find(Area)) if one.url == site.url)
    save, asked = state.save, []

    async def ask_before_the_last_save(records):
        if not asked and records and isinstance(records[0], Area) and records[0].listed_for:
            asked.append(await update(state, Area, area.id, Area.ask_for_listing))
        return await save(records)

    indexer.run(update(state, Area, area.id, Area.ask_for_listing))
    state.save = ask_before_the_last_save
    for owed in (True, False):
        indexer.run(run_job(indexer.services, f"area/{area.id}"))
        assert (indexer.run(get(state, Area, area.id)).listed_for == "") == owed
