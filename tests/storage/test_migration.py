"""State and queued messages of format 1."""

import tarfile
from contextlib import closing

import msgspec
import pytest
from filelock import FileLock

from m365index.hosts.runner import Runner
from m365index.model.access import Own, Unknown
from m365index.model.clock import MINUTE
from m365index.model.errors import UnavailableError
from m365index.model.items import Entry, Item, Step
from m365index.model.messages import Queue
from m365index.model.principals import Acl, Grant
from m365index.operations.upgrade import upgrade_index
from m365index.storage import migration
from m365index.storage.embedded.state import SqliteState
from tests.indexer import Indexer
from tests.storage import format_1


@pytest.fixture
def old(tmp_path):
    with tarfile.open(format_1.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    with (
        format_1.simulated(int((tmp_path / "began").read_text())) as (sim, change, _),
        closing(Indexer(sim, tmp_path)) as indexer,
    ):
        change()
        sim.tenant.clock.advance(12 * MINUTE)  # Its messages have come back, and do not count as lost yet.
        yield indexer


def found(indexer, user):
    return {hit.title.removesuffix(".txt") for hit in indexer.search(user).hits}


@pytest.mark.long
def test_its_queued_messages_are_worked_off_and_only_the_missing_texts_are_downloaded(old):
    services = old.services
    assert [old.run(services.queues.depth(queue)) > 0 for queue in (Queue.CONTENT, Queue.CRAWL)] == [True, True]
    assert [failure.reason for failure in old.failures()] == ["permissions"]

    async def work():
        await upgrade_index(services)
        async with Runner(services, one_off=True) as runner:
            await runner.drain()
        await services.sink.refresh()

    with FileLock(old.settings.data_dir / "worker.lock"):  # Alone, it would drop the messages and go by the state.
        old.run(work())
    assert (found(old, "ana"), found(old, "ben")) == (
        {"menu", "news", "case", "unreadable"},
        {"menu", "news", "salaries"},
    )
    assert (old.sim.meter.downloads, services.tally["poisoned"]) == (2, 0)
    assert (old.sync().downloaded, old.failures()) == (0, [])
    old.assert_exact()


def test_it_can_be_interrupted_at_any_write(old, monkeypatch):
    save, allowed, attempts = SqliteState.save, 0, 0

    async def failing(self, records):
        nonlocal allowed
        if records and (allowed := allowed - 1) < 0:
            raise UnavailableError("The store is down.")
        return await save(self, records)

    with monkeypatch.context() as patch:
        patch.setattr(SqliteState, "save", failing)
        while True:
            allowed, attempts = 1, attempts + 1
            try:
                assert old.services
                break
            except UnavailableError:
                assert attempts < 20
    assert attempts > 3
    assert old.sync().downloaded == 2
    old.assert_exact()


def upgraded(**fields):
    old = msgspec.convert({"id": "a", "entry": Entry(id="a", own_scope=True), **fields}, migration._Item)
    migration._upgrade_item(old, 0.0)
    return msgspec.msgpack.decode(msgspec.msgpack.encode(old), type=Item)


def test_work_that_was_under_way_is_kept():
    acl, published = Acl((Grant("user:a"),)), {"body": "b", "readers": ["user:a"]}
    item = upgraded(acl=acl, rewrite=2, rewritten_to="x", unconfirmed=True, claimed_until=9.0, published=published)
    assert (item.access, item.shape > item.walked, item.unconfirmed, item.lane) == (Own(acl), True, True, "access")
    item = upgraded(failure="download", error="No.", attempts=3, retry_at=7.0)
    assert (item.access, item.failed_at(Step.DOWNLOAD).attempts) == (Unknown(), 3)
