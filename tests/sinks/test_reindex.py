"""`reindex`, `verify`, and sinks that the state does not describe."""

import asyncio
import shutil

import pytest

from m365index.model.documents import Query, ReaderChange
from m365index.model.errors import FatalError, UnavailableError
from m365index.operations.reindex import reindex
from m365index.operations.search import search
from m365index.operations.sync import sync
from m365index.operations.verify import verify
from m365index.pipeline.publish.index import read_ledger
from m365index.pipeline.services import open_services
from m365index.sinks.engine import SCHEMA_VERSION
from tests.sinks.engines import document, engines, every_engine, our_own_indexes


@pytest.fixture
def files(tenant):
    library = tenant.library("HR", readers=["ana", "bo"])
    return {name: library.file(f"{name}.txt", f"text of {name}") for name in ("one", "two", "three", "four")}


def rebuilt(indexer):
    indexer.sim.meter.reset()
    done = indexer.run(reindex(indexer.services))
    assert not indexer.sim.meter.calls
    return done


def differences(indexer, repair=False):
    report = indexer.run(verify(indexer.services, repair))
    return report.missing, report.stale, report.unknown


@pytest.mark.long
@every_engine
def test_a_new_sink_is_filled_with_no_graph_call(files, installed):
    installed.configure(sink={}).sync()
    installed.configure(sink=installed.engine.section)
    shutil.rmtree(installed.settings.data_dir / "index")

    assert rebuilt(installed).documents == 4
    installed.assert_exact()
    assert installed.visible_to("ana", '"text of two"') == {files["two"].url}
    assert installed.sync().indexed == 0


@every_engine
def test_a_changed_mapping_is_applied(files, installed):
    installed.sync()
    installed.select(virtual_hosts=["intranet"])

    assert rebuilt(installed).documents == 4
    assert installed.search("ana", "text", virtual_host="intranet").total == 4
    assert differences(installed) == (0, 0, 0)


@pytest.mark.long
@our_own_indexes
def test_a_new_schema_is_swapped_in_while_others_search_and_revoke(tenant, files, installed, monkeypatch):
    installed.sync()
    monkeypatch.setattr("m365index.sinks.engine.SCHEMA_VERSION", SCHEMA_VERSION + 1)
    sink, totals = installed.services.sink, set()

    async def rebuild_beside(other):
        swap = sink.swap

        async def change_then_swap(number):
            files["one"].restrict(["ana"])
            files["two"].edit("new words")
            await sync(other)
            assert (await search(other, tenant.user("bo").id, Query(text="*"))).total == 3
            await swap(number)

        sink.swap = change_then_swap
        rebuilding = asyncio.create_task(reindex(installed.services))
        while not rebuilding.done():
            totals.add((await search(other, tenant.user("ana").id, Query(text="*"))).total)
            await asyncio.sleep(0.005)
        await rebuilding

    async def run():
        async with open_services(installed.settings, installed.clock) as other:
            await rebuild_beside(other)
        return await sink.engine.index((await sink.engine.generations()).live).schema_version()

    assert installed.run(run()) == SCHEMA_VERSION + 1
    assert totals == {4}
    installed.assert_exact()
    assert installed.visible_to("bo", '"new words"') == {files["two"].url}


@engines("embedded")
def test_a_failed_rebuild_leaves_the_index_as_it_was(files, installed, monkeypatch):
    installed.sync()

    async def unavailable(ids):
        raise UnavailableError("The text store is down.")

    with monkeypatch.context() as outage, pytest.raises(UnavailableError):
        outage.setattr(installed.services.texts, "get_many", unavailable)
        rebuilt(installed)

    installed.assert_exact()
    assert installed.run(installed.services.sink.engine.generations()).written == {1}


@pytest.mark.long
@every_engine
def test_verify_finds_and_repair_mends_each_kind_of_difference(tenant, files, installed):
    installed.sync()
    assert differences(installed) == (0, 0, 0)
    sink, outsider = installed.services.sink, f"user:{tenant.user('cy').id}"
    ids = {hit.title: hit.id for hit in installed.search("ana").hits}
    installed.sync()
    installed.run(sink.delete([ids["one.txt"]]))
    stamp = installed.run(read_ledger(installed.services)).count  # Fess ignores a write with an earlier one.
    installed.run(sink.set_readers([ReaderChange(ids["two.txt"], (outsider,), "an older digest", stamp)]))
    installed.run(sink.write([document("stray", readers=[outsider])]))

    assert differences(installed) == (1, 1, 1)
    assert len(installed.visible_to("cy")) == 2
    installed.sim.meter.reset()
    report = installed.run(verify(installed.services, repair=True))

    assert (report.repaired, f"missing: {files['one'].url}" in report.examples) == (3, True)
    assert not installed.sim.meter.calls
    assert differences(installed) == (0, 0, 0)
    installed.assert_exact()


@engines("embedded")
def test_changes_made_during_a_verification_are_no_difference(tenant, files, installed):
    installed.sync()
    services = installed.services

    class Overtaken:
        refresh = services.sink.refresh

        async def digests(self):
            async for stamp in services.sink.digests():
                yield stamp
            files["one"].edit(f"version {len(files)}")
            files.popitem()[1].delete()
            await sync(services)

    assert installed.run(verify(services, False, Overtaken())).differences == 0


@pytest.mark.long
@engines("azure_search", "opensearch", "fess")
def test_an_index_that_was_left_behind_leaks_nothing_when_we_return(files, installed):
    installed.sync()
    installed.configure(sink={})
    files["one"].delete()
    files["two"].restrict(["ana"])
    installed.sync()

    installed.configure(sink=installed.engine.section)
    with pytest.raises(UnavailableError, match="reindex"):
        installed.search("bo")
    assert installed.sync().downloaded == 0
    installed.assert_exact()
    assert differences(installed) == (0, 0, 0)


@pytest.mark.long
@engines("azure_search")
def test_a_worker_with_the_former_sink_stops(files, installed):
    installed.sync()

    async def move():
        async with open_services(installed.settings.model_copy(update={"sink": embedded}), installed.clock) as other:
            await reindex(other)

    embedded = type(installed.settings.sink)()
    installed.run(move())
    with pytest.raises(UnavailableError, match="restart this process"):
        installed.sync()


@pytest.mark.long
@engines("azure_search")
def test_the_documents_of_another_state_are_discarded_only_by_reindex(files, installed):
    installed.sync()
    installed.configure(data_dir="another")
    files["one"].delete()

    with pytest.raises(FatalError, match="another installation"):
        installed.sync()
    assert rebuilt(installed).documents == 0
    installed.sync()
    installed.assert_exact()


@engines("embedded")
def test_a_running_worker_refills_an_index_that_was_deleted(files, installed):
    installed.sync()
    shutil.rmtree(installed.settings.data_dir / "index")
    files["one"].edit("changed")

    assert installed.sync().downloaded == 1
    installed.assert_exact()


@pytest.mark.long
@engines("embedded")
def test_the_command_restores_a_deleted_index(files, installed):
    installed.sync()
    installed.restart()
    shutil.rmtree(installed.settings.data_dir / "index")

    result = installed.cli("reindex", "--json")
    assert (result.returncode, result.json["documents"], result.json["waiting"]) == (0, 4, 0)
    installed.assert_exact()


@pytest.mark.long
@engines("azure_search", "opensearch")
@pytest.mark.parametrize("interrupted", [False, True])
def test_a_state_from_a_backup_is_noticed_beside_a_server(files, installed, tmp_path, monkeypatch, interrupted):
    installed.tenant.user("cy")
    installed.sync()
    installed.restart()
    shutil.copytree(installed.settings.data_dir, tmp_path / "backup")
    files["one"].grant("cy")
    installed.sync()
    files["one"].revoke("cy")
    installed.configure(data_dir="backup")

    with pytest.raises(UnavailableError, match="state is older"):
        installed.search("cy")
    if interrupted:

        async def down(*_):
            raise UnavailableError("It is down.")

        with monkeypatch.context() as outage, pytest.raises(UnavailableError):
            outage.setattr(installed.services.sink, "delete", down)
            installed.sync()
        installed.restart()
    assert installed.sync().downloaded == 0
    installed.assert_exact()
