"""A source's mapping, schedule and pace, in a running installation."""

import pytest

from m365index.config.mapping.names import NAMES
from m365index.hosts.dispatch import dispatch
from m365index.hosts.timers import tick
from m365index.model.clock import DAY, HOUR, MINUTE
from m365index.model.jobs import Job
from m365index.model.messages import Queue
from m365index.operations.reindex import reindex
from m365index.pipeline.observe import pages
from m365index.pipeline.schedule import enqueue
from m365index.pipeline.schedule.jobs import request_crawl
from m365index.storage.access_patterns import get
from m365sim import Simulator
from tests.indexer import Indexer
from tests.machine.world import World
from tests.sources.test_lists import variables


@pytest.fixture
def library(tenant):
    tenant.site("HR", visitors=["ana"])
    return tenant.library("HR")


@pytest.mark.long
def test_a_new_mapping_is_rendered_from_stored_text_and_a_failing_one_is_reported(sim, library, indexer):
    library.file("Pay/bands.docx", "Salary bands", author="ben")
    indexer.sync()
    mapping = {"title": "file.parent_name ~ ': ' ~ file.name", "text": "file.contents | replace('Salary', 'Wage')"}
    indexer.select(mapping=mapping | {"kind": "file.filetype", "editor": "file.last_modifiedby_user.displayName"})
    sim.meter.reset()
    indexer.run(reindex(indexer.services))
    (hit,) = indexer.search("ana", "wage").hits
    assert (hit.title, hit.fields["kind"], hit.fields["editor"]) == ("Pay: bands.docx", "word", "Ben")
    assert not sim.meter.calls
    assert indexer.sync(full=True).indexed == 0

    indexer.select(mapping={"created": "file.name"}).sync()
    assert "mapping.created" in indexer.failures()[0].detail
    indexer.tenant.clock.advance(1)
    assert not indexer.select().sync().failed
    assert (len(indexer.visible_to("ana", "salary")), sim.meter.downloads) == (1, 0)


@pytest.mark.long
def test_the_names_that_are_checked_are_those_that_the_sources_give(tmp_path):
    def compare(given, names, where):
        assert given.keys() <= names.keys(), where
        assert given.keys() == names.keys() or where.count(".") != 1 or where.startswith("teams"), where
        for name, value in given.items():
            if isinstance(value, dict) and names[name] is not None:
                compare(value, names[name], f"{where}.{name}")

    world = World(1)
    with Simulator(world.tenant) as sim:
        indexer = Indexer(sim, tmp_path)
        try:
            world.install(indexer)
            indexer.sync()
            found = [given for given in variables(indexer).values() if given.get("message", {"id": 1})["id"]]
        finally:
            indexer.close()
    for type, names in NAMES.items():
        of_type = [given for given in found if given.keys() == names.keys()]
        assert of_type, type
        for given in of_type:
            compare(given, names, type)


@pytest.mark.long
def test_downloads_keep_to_the_sources_pace(tenant, library, indexer):
    files = {library.file(f"{number}.txt").url for number in range(5)}
    began = tenant.clock.now()
    indexer.select(downloads_per_minute=10).sync()
    assert indexer.visible_to("ana") == files
    assert 24 <= tenant.clock.now() - began < 2 * MINUTE


def test_a_paced_source_leaves_room_in_the_queue_for_the_others(tenant, library, indexer, monkeypatch):
    monkeypatch.setitem(enqueue.DEPTH, Queue.BULK, 2)
    monkeypatch.setattr(enqueue, "DOWNLOADS_A_MESSAGE", 1)
    other = tenant.site("Law", visitors=["ana"]).library()
    for number in range(4):
        library.file(f"{number}.txt")
    paced = {"name": "slow", "type": "files", "sites": [library.site.url], "downloads_per_minute": 0.001}
    indexer.configure(source=[paced, {"name": "fast", "type": "files", "sites": [other.site.url]}])
    services = indexer.services

    async def work_off_what_is_due():
        for _ in range(8):
            await tick(services)
            for queue in Queue:
                for delivery in await services.queues.receive(queue, 32, MINUTE):
                    await dispatch(queue, delivery.body, services)
                    await services.queues.finish(delivery)
        await services.sink.refresh()

    indexer.run(work_off_what_is_due())
    files = {other.file(f"{number}.txt").url for number in range(4)}
    indexer.run(request_crawl(services, [f"drive:{other.drive_id}"]))
    monkeypatch.setattr(pages, "FRESH", 0)
    indexer.run(work_off_what_is_due())
    assert len(indexer.visible_to("ana") - files) == 1
    assert indexer.visible_to("ana") >= files


@pytest.mark.parametrize(
    ("access", "asked", "poll", "crawl"),
    [
        ("read", (1, 2), MINUTE, 2 * HOUR),
        ("read", (600, 1000), 5 * MINUTE, DAY),
        ("full", (600, 1000), 600 * MINUTE, 3.5 * DAY),
    ],
)
def test_a_schedule_waits_longer_only_where_no_revocation_would(tenant, library, indexer, access, asked, poll, crawl):
    library.file("a.txt")
    indexer.configure(tenant.app(access)).select(schedule={"poll_minutes": asked[0], "full_crawl_hours": asked[1]})
    indexer.sync()
    state, now = indexer.services.state, tenant.clock.now()
    for kind, wait in (("changes", poll), ("crawl", crawl)):
        job = indexer.run(get(state, Job, f"{kind}/drive:{library.drive_id}"))
        assert job.due - now == pytest.approx(wait, rel=0.5)
