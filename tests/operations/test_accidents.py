"""Ordinary accidents: an interrupted rebuild, damaged text, and a configuration for another tenant."""

import asyncio
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial

import pytest

from m365index.access.tenancy import TENANT, require_own_tenant
from m365index.model.errors import FatalError
from m365index.model.records import Marker
from m365index.operations.purge import list_purges, purge, undo_purge
from m365index.operations.reindex import reindex
from m365index.operations.verify import verify
from m365index.storage.access_patterns import get
from m365sim import Simulator, Tenant
from tests.indexer import Indexer


@pytest.fixture
def library(tenant, indexer):
    library = tenant.library("HR", readers=["ana", "bo"])
    library.texts = [library.file(f"old/{number}.txt", f"text {number}") for number in range(4)]
    indexer.sync()
    return library


class Killed(BaseException):
    pass


def interrupt(indexer, command, at, killed):
    """Stops it at its nth write. Once killed, it cleans nothing up. False if it got through."""
    services, calls = indexer.services, 0

    def counting(method):
        async def call(*arguments, **options):
            nonlocal calls
            calls += 1
            if calls == at or (killed and calls > at):
                raise Killed if killed else asyncio.CancelledError
            return await method(*arguments, **options)

        return call

    for part, names in (
        (services.state, "save"),
        (services.sink, "write"),
        (services.sink.engine, "create make_live drop"),
    ):
        for name in names.split():
            setattr(part, name, counting(getattr(part, name)))

    async def run():
        with suppress(Killed, asyncio.CancelledError, BaseExceptionGroup):
            await command(services)
        await services.sink.close()

    indexer.run(run())
    del services.state.save
    indexer.restart()
    return calls >= at


@pytest.mark.long
@pytest.mark.parametrize(
    ("killed", "then"), [(False, "reindex"), (True, "reindex"), (True, "repair"), (True, "revoke")]
)
def test_every_command_works_wherever_a_rebuild_was_interrupted(library, indexer, killed, then):
    at = 1
    while interrupt(indexer, reindex, at, killed):
        indexer.assert_exact()
        if then == "reindex":
            assert indexer.run(reindex(indexer.services)).documents == 4
        elif then == "repair":
            assert indexer.run(verify(indexer.services, repair=True)).documents == 4
        else:
            library.texts[0].restrict([["ana"], ["bo"]][at % 2])
            assert indexer.sync().downloaded == 0
        indexer.assert_exact()
        indexer.restart()
        at += 1
    assert at > 5


@pytest.mark.long
@pytest.mark.parametrize("what", ["file", "folder", "library"])
def test_a_purge_that_is_listed_is_finished_wherever_it_was_killed(library, indexer, what):
    url = {"file": library.texts[0], "folder": library.folder("old"), "library": library}[what].url
    at, finished = 1, 0
    while interrupt(indexer, partial(purge, url=url, actor="olga", rebuild=False), at, killed=True):
        indexer.sync()
        if indexer.run(list_purges(indexer.services)):
            assert len(indexer.visible_to("ana")) == (3 if what == "file" else 0), at
            indexer.run(undo_purge(indexer.services, url, actor="olga"))
            indexer.sync()
            finished += 1
        indexer.assert_exact()
        indexer.restart()
        at += 1
    assert finished > 3


def test_of_two_rebuilds_at_once_the_earlier_says_why_it_stops(library, indexer, monkeypatch):
    sink = indexer.services.sink
    write = sink.write

    async def overtaken(documents):
        monkeypatch.undo()
        await sink.begin()
        return await write(documents)

    monkeypatch.setattr(sink, "write", overtaken)
    with pytest.raises(FatalError, match="Another process began"):
        indexer.run(reindex(indexer.services))
    indexer.assert_exact()


def test_a_damaged_text_is_downloaded_again_and_spares_the_others(library, indexer):
    with closing(sqlite3.connect(indexer.settings.data_dir / "texts.db", isolation_level=None)) as texts:
        texts.execute("UPDATE text SET body = substr(body, 1, 12) WHERE rowid = 1")
        assert indexer.run(reindex(indexer.services)).waiting == 1
        assert indexer.sync().downloaded == 1
        texts.execute("UPDATE text SET body = NULL WHERE rowid = 2")
    library.folder("old").rename("new")
    assert indexer.sync().downloaded == 1
    indexer.assert_exact()
    assert len(indexer.visible_to("ana", "text")) == 4


@pytest.mark.parametrize("named", [True, False])
def test_another_tenant_is_refused_and_changes_nothing(library, indexer, named):
    if not named:
        state = indexer.services.state
        indexer.run(state.delete([indexer.run(get(state, Marker, TENANT))]))
    other = Tenant("other", seed=5)
    other.library("Sales", readers=["ana"]).file("staff.txt", "theirs")
    with Simulator(other) as sim, closing(Indexer(sim, indexer.folder)) as theirs:
        with pytest.raises(FatalError, match="belongs to"):
            theirs.sync()
        if named:
            refused = theirs.cli("reindex")
            assert (refused.returncode, "belongs to" in refused.stderr) == (2, True)
    indexer.restart()
    indexer.assert_exact()


def test_of_two_tenants_that_start_together_only_the_first_gets_an_empty_state(tenant, indexer, monkeypatch):
    services = indexer.services
    indexer.run(require_own_tenant(services.state, services.settings, lambda: services.graph, crawls=True))
    with Simulator(Tenant("other", seed=5)) as sim, closing(Indexer(sim, indexer.folder)) as theirs:
        with pytest.raises(FatalError, match="has just begun to use this state"):
            theirs.sync()
        assert indexer.run(get(services.state, Marker, TENANT)).value == services.settings.auth.tenant
        monkeypatch.setattr("m365index.access.tenancy.now", lambda: time.time() + 61)
        assert theirs.sync().is_clean


def test_a_mistyped_tenant_holds_no_empty_state(tenant, indexer):
    services = indexer.configure(auth={"tenant": "mistyped.test"}).services
    indexer.run(require_own_tenant(services.state, services.settings, lambda: services.graph, crawls=True))
    assert indexer.configure(auth={"tenant": tenant.domain}).sync().is_clean


def test_the_same_tenant_may_be_named_in_another_way(tenant, library, indexer):
    for name in (tenant.domain, tenant.id):
        assert indexer.configure(auth={"tenant": name}).sync().deleted == 0
    indexer.assert_exact()
