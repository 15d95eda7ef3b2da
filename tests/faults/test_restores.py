"""State and index are put back from backups of different times, and the clock steps back."""

import asyncio
import shutil
from contextlib import closing
from threading import Event

import pytest

from m365index.model.clock import MINUTE
from m365index.model.errors import FatalError, UnavailableError
from m365index.model.items import Item
from m365index.pipeline.publish.index import prepare_sink
from m365index.storage.access_patterns import get
from tests.continuous.stepping import run_job, step
from tests.faults.refusals import refusing
from tests.indexer import Indexer


def copy(indexer, name, *, back=False):
    indexer.restart()
    live, backup = indexer.settings.data_dir / name, indexer.folder / f"backup of {name}"
    source, place = (backup, live) if back else (live, backup)
    if source.is_dir():
        shutil.rmtree(place, ignore_errors=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, place)


@pytest.mark.parametrize("part", ["index", "state.db"])
@pytest.mark.parametrize(
    "mend", [lambda indexer: indexer.sync(), lambda indexer: [step(indexer, MINUTE) for _ in "ab"]]
)
def test_a_restore_of_one_side_fails_closed_and_is_mended_with_no_download(tenant, indexer, part, mend):
    finance, library = tenant.group("Finance", ["ana", "ben"]), tenant.library("HR")
    pay, old = library.file("pay.txt", readers=["ana", "ben"]), library.file("old.txt", readers=["ana"])
    library.file("plan.txt", readers=[finance])
    indexer.sync()
    copy(indexer, part)
    pay.revoke("ana")
    finance.remove("ana")
    old.delete()
    mistake = library.file("mistake.txt", readers=["ana"])
    indexer.sync()
    mistake.delete()
    copy(indexer, part, back=True)

    with pytest.raises(UnavailableError, match="restore"):
        indexer.search("ana")
    before = indexer.services.tally["downloaded"]
    mend(indexer)
    indexer.assert_exact()
    assert len(indexer.visible_to("ben")) == 2
    assert indexer.services.tally["downloaded"] - before <= 1  # the text of `mistake`, if it is tried before the round


@pytest.mark.parametrize(
    "follow", [lambda indexer: indexer.sync(), lambda indexer: [step(indexer, 6 * MINUTE) for _ in "ab"]]
)
def test_a_state_from_before_someone_left_a_group_fails_closed_too(tenant, indexer, follow):
    finance = tenant.group("Finance", ["ana", "ben"])
    tenant.library("HR").file("plan.txt", readers=[finance])
    indexer.sync()
    copy(indexer, "state.db")
    finance.remove("ana")
    follow(indexer)
    copy(indexer, "state.db", back=True)

    with pytest.raises(UnavailableError, match="restore"):
        indexer.search("ana")
    indexer.sync()
    indexer.assert_exact()


def test_a_restore_of_both_sides_from_one_moment_writes_nothing_again(tenant, indexer):
    file = tenant.library("HR").file("pay.txt", readers=["ana"])
    indexer.sync()
    for back in (False, True):
        for part in ("index", "state.db"):
            copy(indexer, part, back=back)
    assert (indexer.sync().indexed, indexer.visible_to("ana")) == (0, {file.url})


@pytest.mark.parametrize("one_off", [False, True])
def test_revocations_go_on_after_the_clock_steps_back(tenant, indexer, monkeypatch, one_off):
    finance, library = tenant.group("Finance", ["ana"]), tenant.library("HR")
    pay = library.file("pay.txt", readers=["ana"])
    library.file("plan.txt", readers=[finance])
    step(indexer)
    step(indexer, MINUTE)
    assert len(indexer.visible_to("ana")) == 2

    monkeypatch.setattr(indexer.clock, "now", lambda: tenant.clock.now() - 40 * MINUTE)
    monkeypatch.setattr(indexer.clock, "sleep", lambda seconds: type(indexer.clock).sleep(indexer.clock, 0))
    pay.revoke("ana")
    finance.remove("ana")
    for _ in range(1 if one_off else 2):
        indexer.sync() if one_off else step(indexer, 1)
    assert indexer.visible_to("ana") == set()


def test_a_worker_that_stalls_in_a_refill_does_not_empty_what_another_has_filled(tenant, indexer, monkeypatch):
    file = tenant.library("HR").file("pay.txt", readers=["ana"])
    slow, stalled, waking = Indexer(indexer.sim, indexer.folder), Event(), Event()

    async def stall():
        stalled.set()
        await asyncio.to_thread(waking.wait)

    async def die(*_, **__):
        raise UnavailableError("The state is down.", 1)

    with closing(slow):
        monkeypatch.setattr(slow.services.sink, "refresh", stall)
        starting = slow.start(prepare_sink(slow.services))
        stalled.wait()
        indexer.sync()
        indexer.restart()
        monkeypatch.setattr(slow.services.state, "find", die)
        waking.set()
        with pytest.raises(UnavailableError):
            starting.result()
    assert indexer.visible_to("ana") == {file.url}


def test_revocations_are_recorded_while_the_engine_refuses_a_refill(tenant, indexer):
    library = tenant.library("HR")
    pay = library.file("pay.txt", readers=["ana"])
    indexer.sync()
    copy(indexer, "index")
    library.file("new.txt", readers=["ben"])
    indexer.sync()
    copy(indexer, "index", back=True)
    pay.revoke("ana")
    services, id = indexer.services, f"drive:{library.drive_id}"
    with refusing(indexer) as refused:
        indexer.run(run_job(services, f"changes/{id}"))
    grants = indexer.run(get(services.state, Item, pay.id, id)).acl.grants
    assert refused and f"user:{tenant.user('ana').id}" not in {grant.principal for grant in grants}
    step(indexer, MINUTE)
    indexer.assert_exact()


@pytest.mark.parametrize("edited", [False, True])
def test_a_restored_state_notices_a_write_that_nobody_lived_to_confirm(tenant, indexer, edited):
    file, ben = tenant.library("HR").file("pay.txt", readers=["ana"]), tenant.user("ben")
    indexer.sync()
    copy(indexer, "state.db")
    file.restrict(["ana", "ben"])
    if edited:
        file.edit("raises")
    sink = indexer.services.sink

    def stopping(write):
        async def stop(batch):
            result = await write(batch)
            if any(f"user:{ben.id}" in one.readers for one in batch):
                raise FatalError("Stopped.")
            return result

        return stop

    sink.write, sink.set_readers = stopping(sink.write), stopping(sink.set_readers)
    with pytest.raises(FatalError, match="Stopped"):
        indexer.sync()
    file.revoke("ben")
    copy(indexer, "state.db", back=True)
    with pytest.raises(UnavailableError, match="restore"):
        indexer.search("ben")
    indexer.sync()
    indexer.assert_exact()
