"""What the pipeline may expect of any sink."""

import asyncio
import random
from unittest.mock import AsyncMock

import pytest

from m365index.model.digests import digest
from m365index.model.documents import EVERY_DOCUMENT, Outdated, Query, ReaderChange, Viewer
from m365index.model.errors import IndexFullError, UnavailableError
from m365index.sinks.removal import empty_out
from tests.sinks.engines import BOARD, STAFF, document, engines, every_engine, servers, titles


async def digests(sink):
    await sink.refresh()
    return {key: value async for key, value in sink.digests()}


@every_engine
async def test_a_hit_carries_what_was_written(sink):
    shown = {"source": "files", "site": "HR", "path": "/Plans", "author": "Ana Åberg", "modified": 1_700_000_000.5}
    written = document("plan", "The plan for spring.", fields={"project": ["Kestrel", 7], "open": True}, **shown)
    assert await sink.write([written]) == {}
    await sink.refresh()

    (hit,) = (await sink.search(Query(text="spring"), Viewer([STAFF]))).hits

    for name in ("id", "title", "url", "type", "fields", *shown):
        assert getattr(hit, name) == getattr(written, name)
    assert (hit.snippet, hit.highlights) == ("The plan for spring.", [(13, 19)])
    assert await titles(sink, "kestrel") == ["plan"]
    assert await titles(sink, "project") == []


@every_engine
async def test_prepare_tells_a_filled_index_from_an_empty_one(sink, connect):
    await sink.write([document("a")])
    assert await connect().prepare() is False
    await sink.delete([digest("a")])
    assert await connect().prepare() is True


@every_engine
async def test_workers_that_start_together_share_one_index(connect):
    workers = [connect() for _ in range(4)]
    assert await asyncio.gather(*(worker.prepare() for worker in workers)) == [True] * 4
    await workers[0].write([document("a")])
    assert await titles(workers[-1]) == ["a"]


@every_engine
async def test_hits_totals_and_facets_count_only_what_the_searcher_may_read(sink):
    await sink.write(
        [
            document("open", "budget", site="Finance", author="Ana"),
            document("secret", "budget", [BOARD], site="Merger", author="Bo", type="pdf"),
            document("withheld", "budget", []),
        ]
    )
    await sink.refresh()

    found = await sink.search(Query(text="budget", facets=True), Viewer([STAFF, "group:other"]))
    assert (found.total, [hit.title for hit in found.hits]) == (1, ["open"])
    assert found.facets == {"type": [("docx", 1)], "site": [("Finance", 1)], "author": [("Ana", 1)]}
    for principals in ([], [""], ["group:boar"], ["group:BOARD"], ["group:*"], [f"group:x,{BOARD}"], ["group:'"]):
        found = await sink.search(Query(text="*", facets=True), Viewer(principals))
        assert (found.total, found.hits, found.facets) == (0, [], {"type": [], "site": [], "author": []})


@every_engine
async def test_a_write_replaces_the_whole_document(sink):
    await sink.write([document("a", "old", site="HR", fields={"topic": "stale"})])
    await sink.write([document("a", "new", [BOARD], digest="d2")])

    assert await titles(sink) == []
    assert await titles(sink, "new", [BOARD]) == ["a"]
    for gone in ("old", "stale", "site:hr"):
        assert await titles(sink, gone, [BOARD]) == []
    assert await digests(sink) == {digest("a"): "d2"}


@every_engine
async def test_readers_change_and_the_rest_stays(sink):
    await sink.write([document("a", "Le café 東京", site="HR", virtual_hosts=("intranet",)), document("b")])

    absent = await sink.set_readers([ReaderChange(digest(name), (BOARD,), "d2") for name in ("a", "nowhere")])

    assert absent == {digest("nowhere")}
    assert await titles(sink) == ["b"]
    assert await titles(sink, "cafe 東京 site:hr", [BOARD], virtual_host="intranet") == ["a"]
    assert await digests(sink) == {digest("a"): "d2", digest("b"): "d1"}
    await sink.set_readers([ReaderChange(digest("a"), (), "d3")])
    assert await titles(sink, "*", [BOARD]) == []


@every_engine
async def test_deleting_and_clearing(sink):
    await sink.write([document(name) for name in "abc"])
    await sink.delete([digest("a"), digest("nowhere")])
    assert sorted(await titles(sink)) == ["b", "c"]
    assert await sink.set_readers([ReaderChange(digest("a"), (STAFF,), "d2")]) == {digest("a")}

    await empty_out(sink, AsyncMock(return_value=False))
    assert await digests(sink) == {}
    await sink.write([document("d")])
    assert await titles(sink) == ["d"]


@every_engine
async def test_empty_batches_are_no_error(sink):
    assert (await sink.write([]), await sink.set_readers([]), await sink.delete([])) == ({}, set(), None)


@every_engine
async def test_a_person_in_5000_groups_and_a_document_with_5000_readers(sink):
    groups, readers = ([f"group:{digest(side, number)}" for number in range(5000)] for side in "ab")
    await sink.write([document("wide", "", readers), document("last", "", groups[-1:])])

    assert await titles(sink, "*", groups) == ["last"]
    assert await titles(sink, "*", readers[-1:]) == ["wide"]
    await sink.set_readers([ReaderChange(digest("wide"), (*readers[:-1], groups[2500]), "d2")])
    assert sorted(await titles(sink, "*", groups)) == ["last", "wide"]
    assert await titles(sink, "*", readers[-1:]) == []


@every_engine
async def test_batches_and_pages_larger_than_one_request(sink):
    written = [document(f"n{number}", modified=1e9 + number) for number in range(2100)]
    await sink.write(written)
    assert await sink.set_readers([ReaderChange(each.id, (BOARD,), each.title) for each in written]) == set()

    assert await digests(sink) == {each.id: each.title for each in written}
    assert await titles(sink, "*", [BOARD], offset=50, limit=5000) == [each.title for each in written[::-1][50:]]
    await sink.delete([each.id for each in written])
    assert await digests(sink) == {}


@pytest.mark.long
@every_engine
async def test_a_very_long_document_loses_no_text(sink):
    filler = ("-" * 200 + " and so on.\n") * 45_000
    text = f"alpha {'x' * 40_000} {filler} in the middle {filler} the very end"
    assert len(text) > 19_000_000
    assert await sink.write([document("long", text, author="é" * 40_000), document("short")]) == {}

    assert await titles(sink, 'alpha "in the middle" "very end"') == ["long"]
    assert await sink.set_readers([ReaderChange(digest("long"), (BOARD,), "d2")]) == set()
    assert await titles(sink, '"very end"', [BOARD]) == ["long"]
    await sink.write([document("long", "cut")])
    assert await titles(sink, '"very end"') == []


@pytest.mark.long
@every_engine
async def test_many_tasks_and_connections_write_at_once(sink, connect):
    sinks = [sink, connect()]
    await asyncio.gather(*(sinks[number % 2].write([document(f"n{number}")]) for number in range(40)))
    assert len(await titles(sinks[0])) == len(await titles(sinks[1])) == 40


@servers
async def test_readers_change_without_sending_text(sink, engine):
    await sink.write([document("a", "word " * 20_000)])
    before = engine.server.received_bytes
    await sink.set_readers([ReaderChange(digest("a"), (BOARD,), "d2")])
    assert 0 < engine.server.received_bytes - before < 500


@servers
async def test_a_rejected_document_has_a_reason_and_spares_its_batch(sink):
    rejected = await sink.write([document("good"), document("bad", "new", ["group:" + "x" * 40_000])])

    assert list(rejected) == [digest("bad")]
    assert "term" in rejected[digest("bad")]
    assert await titles(sink) == ["good"]


@servers
async def test_an_engine_that_is_down_puts_work_off(sink, engine, connect):
    await sink.write([document("a")])
    engine.server.down = True
    for work in (
        sink.prepare(),
        sink.write([document("b")]),
        sink.set_readers([ReaderChange(digest("a"), (), "d2")]),
        sink.delete([digest("a")]),
        sink.search(Query(text="*"), Viewer([STAFF])),
    ):
        with pytest.raises(UnavailableError, match=engine.section["url"]):
            await work

    engine.server.down = False
    assert await titles(sink) == ["a"]


@every_engine
async def test_outdated_documents_are_left_out_as_the_viewer_says(sink, engine):
    chance, held = random.Random(13), {}

    def access():
        readers = tuple(chance.sample([STAFF, BOARD], chance.randint(1, 2)))
        return readers, tuple(chance.sample("abcd", chance.randint(0, 3)))

    for number in range(30):
        held[f"n{number}"] = (*access(), chance.randint(0, 5))
    await sink.write([document(n, "pay", r, ancestry=a, stamp=s, site=n) for n, (r, a, s) in held.items()])
    changed = {name: (*access(), held[name][2] + chance.randint(0, 4)) for name in list(held)[::2]}
    await sink.set_readers([ReaderChange(digest(n), r, "d2", s, a) for n, (r, a, s) in changed.items()])
    held |= changed
    await sink.refresh()

    for size in [0, 1, 2, 3] * 5:
        keys = chance.choices(["a", "b", "c", "d", "elsewhere", EVERY_DOCUMENT], k=size)
        viewer = Viewer([STAFF], tuple(Outdated(key, chance.randint(0, 8)) for key in keys))
        expected = {name for name in held if viewer.finds(*held[name])}
        found = await sink.search(Query(text="pay", limit=50, facets=True, facet_values=50), viewer)
        assert {hit.title for hit in found.hits} == dict(found.facets["site"]).keys() == expected
        assert found.total == len(expected)
        if engine.server:
            urls = await asyncio.to_thread(engine.urls_matching, await sink.reader_filter(viewer))
            assert {url.rpartition("/")[2] for url in urls} == expected


@every_engine
async def test_the_checkpoint_only_rises_and_is_no_document(sink, connect):
    assert await sink.checkpoint() == 0
    for number in (3, 7, 7, 5):
        await sink.set_checkpoint(number)
    assert await connect().checkpoint() == 7
    assert (await connect().prepare(), await digests(sink)) == (True, {})


@engines("azure_search", "opensearch", "fess")
async def test_a_full_index_has_an_error_of_its_own(sink, engine):
    await sink.write([document("a")])
    await asyncio.to_thread(engine.fill_up)
    for work in (sink.write([document("b")]), sink.set_readers([ReaderChange(digest("a"), (), "d2")])):
        with pytest.raises(IndexFullError):
            await work
