import shutil
import threading

import pytest

from m365index.model.errors import FatalError
from m365index.operations.backup import back_up
from m365index.operations.sync import sync
from m365index.pipeline.services import open_services
from m365index.sinks.embedded.copying import HeldIndex
from m365index.storage.embedded.snapshots import Snapshots
from m365index.storage.folders import filling


@pytest.fixture
def library(tenant, indexer):
    indexer.sections["extract"] = {"processes": 1}
    library = tenant.site("HR", visitors=[tenant.group("Staff", ["ana", "ben"]), "cleo"]).library()
    library.file("plan.txt", "the budget")
    return library


def take(indexer, name):
    """With connections of its own, as the command has."""

    async def work():
        async with open_services(indexer.settings, indexer.clock) as services:
            return await back_up(services, indexer.folder / name, actor="olga")

    return indexer.run(work())


@pytest.mark.long
@pytest.mark.parametrize("access", ["full", "read"])
def test_a_restore_downloads_nothing_and_drops_the_readers_removed_since(tenant, sim, indexer, library, access):
    pay, gone = library.file("Pay/march.txt", "salaries", readers=["ana", "dev"]), library.file("gone.txt", "x")
    indexer.configure(tenant.app(access)).sync()
    before = indexer.visible_to("ana")
    assert indexer.cli("backup", "--to", indexer.folder / "copy", "--json").json["documents"] == 3

    pay.revoke("dev"), tenant.group("Staff").remove("ben"), library.site.visitors.remove("cleo"), gone.delete()
    indexer.sync()
    indexer.restart()
    shutil.rmtree(indexer.folder / "data")
    indexer.configure(data_dir="copy")
    assert indexer.visible_to("ana") == before
    indexer.sync()
    assert sim.meter.downloads == 0
    indexer.assert_exact()
    assert indexer.visible_to("ana", "salaries") == {pay.url} and not indexer.visible_to("dev")


@pytest.mark.long
def test_it_holds_one_moment_although_workers_go_on_while_it_copies(sim, indexer, library, monkeypatch):
    plan, copy_to = library.file("edited.txt", "first"), Snapshots.copy_to
    indexer.sync()

    def meanwhile(self, folder):
        for number in range(10):  # enough commits for a merge, which deletes the files that the backup holds
            plan.edit(f"edit{number}")
            indexer.sync()
        copy_to(self, folder)

    monkeypatch.setattr(Snapshots, "copy_to", meanwhile)
    take(indexer, "copy")
    indexer.configure(data_dir="copy")
    assert indexer.visible_to("ana", "first") == {plan.url}
    assert (indexer.sync().indexed, sim.meter.downloads) == (1, 1)


def test_it_begins_again_if_the_index_moves_as_it_begins(indexer, library, monkeypatch):
    indexer.sync()
    is_current, once = HeldIndex.is_current, threading.Lock()

    def after_a_commit(self):
        if once.acquire(blocking=False):
            library.file("late.txt", "late")
            indexer.sync()
        return is_current(self)

    monkeypatch.setattr(HeldIndex, "is_current", after_a_commit)
    assert take(indexer, "copy").documents == 2
    assert len(indexer.configure(data_dir="copy").visible_to("ana")) == 2


@pytest.mark.long
def test_copies_from_the_middle_of_a_crawl_each_finish_it(sim, indexer, library):
    indexer.sync()
    for number in range(150):
        library.file(f"f{number % 5}/{number}.txt", f"word{number}")
    crawling, copies = indexer.start(sync(indexer.services)), []
    while not crawling.done():
        copies.append(take(indexer, f"copy{len(copies)}"))
    crawling.result()

    for copy in list({copy.documents: copy for copy in copies}.values())[-3:]:
        indexer.configure(data_dir=copy.folder).sync()
        assert sim.meter.downloads <= 151 - copy.documents
        indexer.assert_exact()


def test_it_overwrites_nothing_and_leaves_nothing_of_a_failure(indexer, library):
    with pytest.raises(FatalError, match="nothing to back up"):
        take(indexer, "copy")
    indexer.sync()
    with pytest.raises(FatalError, match="lies in data_dir"):
        take(indexer, "data/copy")
    take(indexer, "copy")
    with pytest.raises(FatalError, match="new or empty folder"):
        take(indexer, "copy")
    (indexer.folder / "data" / "other.db").write_bytes(b"damaged" * 1000)
    with pytest.raises(FatalError, match="Cannot back"):
        take(indexer, "second")
    assert not (indexer.folder / "second").exists()


def test_the_draft_of_a_killed_command_is_cleared_away_and_that_of_a_running_one_is_not(indexer, library):
    indexer.sync()
    with filling(indexer.folder / "busy") as draft:
        (draft / "state.db").write_text("half")
        shutil.copytree(indexer.folder / "busy", indexer.folder / "killed")
        with pytest.raises(FatalError, match="Another command"):
            take(indexer, "busy")
    assert take(indexer, "killed").documents == 1
    assert not list((indexer.folder / "killed").glob("unfinished*"))


def test_its_state_is_not_mixed_with_the_log_of_a_process_that_ran_on_and_was_killed(tenant, indexer, library):
    indexer.sync()
    take(indexer, "copy")
    library.file("later.txt", "x")
    indexer.sync()
    shutil.copy(indexer.folder / "data/state.db-wal", indexer.folder / "copy")
    assert len(indexer.configure(data_dir="copy").visible_to("ana")) == 1
