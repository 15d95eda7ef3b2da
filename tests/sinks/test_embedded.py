"""What is particular to the embedded index: processes that take turns, and die."""

import asyncio
import random
import sys
import threading

import pytest
import tantivy

from m365index.model.digests import digest
from m365index.model.documents import Query, ReaderChange, Viewer
from m365index.sinks.embedded import schema
from m365index.sinks.embedded.changes import FEW_PATCHES
from tests.sinks.engines import BOARD, STAFF, document, titles

WRITER = """
import asyncio, itertools, sys
from pathlib import Path
from m365index.model.documents import Document
from m365index.sinks.embedded import EmbeddedEngine
from m365index.sinks.generational import GenerationalSink

async def write():
    sink = GenerationalSink(EmbeddedEngine(Path(sys.argv[1]), "embedded"))
    for number in itertools.count():
        name = f"{sys.argv[2]}{number}"
        await sink.write([Document(id=name, title=name, type="txt", url=name, readers=("group:staff",))])
        print(name, flush=True)

asyncio.run(write())
"""


@pytest.fixture
def kind():
    return "embedded"


@pytest.mark.long
async def test_processes_write_in_turn_and_a_killed_one_loses_nothing_confirmed(sink, tmp_path):
    await sink.write([document("first")])
    workers = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", WRITER, tmp_path / "data/index", name, stdout=-1)
        for name in "ab"
    ]
    confirmed = {"first", "between", "last"}
    try:
        for worker in workers * 5:
            name = (await worker.stdout.readline()).decode().strip()
            assert await titles(sink, name) == [name]
            confirmed.add(name)
        await sink.write([document("between")])
    finally:
        for worker in workers:
            worker.kill()
    for worker in workers:
        confirmed.update((await worker.communicate())[0].decode().split())

    await sink.write([document("last")])
    assert confirmed <= set(await titles(sink, limit=10_000))


async def test_changes_to_one_document_keep_their_order_within_a_commit(sink):
    """The pipeline sends a second change when it has given up waiting for the first."""
    _, absent, _ = await asyncio.gather(
        sink.write([document("a"), document("b")]),
        sink.set_readers([ReaderChange(digest("a"), (BOARD,), "d2")]),
        sink.delete([digest("b")]),
    )
    assert (absent, await titles(sink), await titles(sink, "*", [BOARD])) == (set(), [], ["a"])


@pytest.mark.long
async def test_patches_give_the_same_answers_before_and_after_they_are_folded_in(sink, tmp_path):
    chance, expected = random.Random(6), {}
    for step in range(60):
        names = chance.sample("abcdefgh", 3)
        readers, stamp = tuple(chance.sample([STAFF, BOARD], chance.randint(0, 2))), f"d{step}"
        match chance.choice(["write", "patch", "patch", "delete"]):
            case "write":
                await sink.write([document(name, "text", readers, digest=stamp) for name in names])
                expected |= dict.fromkeys(names, (readers, stamp))
            case "patch":
                absent = await sink.set_readers([ReaderChange(digest(name), readers, stamp) for name in names])
                assert absent == {digest(name) for name in names if name not in expected}
                expected |= dict.fromkeys(expected.keys() & names, (readers, stamp))
            case "delete":
                await sink.delete([digest(name) for name in names])
                expected = {name: value for name, value in expected.items() if name not in names}
        if step % 10 == 9:
            await sink.close()
            assert tantivy.Index.open(str(next(tmp_path.glob("data/index/1-*")))).searcher().num_docs == len(expected)
        for group in (STAFF, BOARD):
            readable = sorted(name for name in expected if group in expected[name][0])
            assert sorted(await titles(sink, "*", [group])) == sorted(await titles(sink, "text", [group])) == readable
        assert {key: value async for key, value in sink.digests()} == {digest(n): expected[n][1] for n in expected}


@pytest.mark.long
async def test_a_large_index_is_listed_in_parts(sink):
    written = [document(f"n{number}") for number in range(10_050)]
    await sink.write(written)
    await sink.delete([written.pop().id])
    assert sorted([key async for key, _ in sink.digests()]) == sorted(each.id for each in written)


async def test_a_deletion_and_new_readers_overtake_a_large_write(sink, monkeypatch):
    await sink.write([document("deleted"), document("revoked")])
    analysing, go_on, to_row = threading.Event(), threading.Event(), schema.to_row

    def held_up(each):
        if each.title == "large":
            analysing.set()
            assert go_on.wait(60)
        return to_row(each)

    monkeypatch.setattr(schema, "to_row", held_up)
    writing = asyncio.create_task(sink.write([document("large", "word " * 200_000)]))
    await asyncio.to_thread(analysing.wait)
    await sink.delete([digest("deleted")])
    await sink.set_readers([ReaderChange(digest("revoked"), (BOARD,), "d2")])
    assert await titles(sink) == []
    go_on.set()
    await writing
    assert await titles(sink) == ["large"]


async def test_a_large_change_of_readers_leaves_patches_only_for_long_documents(sink, tmp_path, monkeypatch):
    monkeypatch.setattr("m365index.sinks.embedded.writer._FOLD_AFTER_SECONDS", 3600)
    written = [document("long", "word " * 200_000), *(document(f"n{number}", "budgets") for number in range(600))]
    await sink.write(written)
    absent = await sink.set_readers(
        [ReaderChange(key, (BOARD,), "d2") for key in ("nowhere", *(d.id for d in written))]
    )

    assert (absent, await titles(sink)) == ({"nowhere"}, [])
    assert len(await titles(sink, "budget OR word", [BOARD], limit=1000)) == 601
    assert (
        tantivy.Index.open(str(next(tmp_path.glob("data/index/1-*")))).searcher().num_docs == 601 + 1 + 1
    )  # the documents, a patch and a sequel


@pytest.mark.parametrize("batch", [30, 150])
async def test_patches_do_not_pile_up_from_small_changes_or_long_texts(sink, tmp_path, monkeypatch, batch):
    monkeypatch.setattr("m365index.sinks.embedded.writer._FOLD_AFTER_SECONDS", 3600)
    monkeypatch.setattr("m365index.sinks.embedded.writer.COMMIT_CHARACTERS", 40 * len("budgets"))
    monkeypatch.setattr("m365index.sinks.embedded.index._SECONDS_A_CHANGE", 60)
    written = [document(f"n{number}", "budgets") for number in range(150)]
    await sink.write(written)
    for start in range(0, len(written), batch):
        await sink.set_readers([ReaderChange(each.id, (BOARD,), "d2") for each in written[start : start + batch]])
        rows = tantivy.Index.open(str(next(tmp_path.glob("data/index/1-*")))).searcher().num_docs
        assert rows <= len(written) + FEW_PATCHES
        assert len(await titles(sink, "budget", [BOARD], limit=1000)) == start + batch
    assert await titles(sink) == []


@pytest.mark.parametrize("length", [999, 1000, 1001, 2000, 12_345])
async def test_a_long_text_stays_whole_through_new_readers_and_leaves_no_row(
    sink, connect, tmp_path, monkeypatch, length
):
    monkeypatch.setattr(schema, "STORED_IN_A_ROW", 1000)
    text = " ".join(f"é給{number}" for number in range(length))[: length - 7] + " ending"
    long, folder = document("long", text), next(tmp_path.glob("data/index/1-*"))
    await sink.write([document("long", text.upper() * 2)])
    await sink.write([long])
    await sink.set_readers([ReaderChange(long.id, (BOARD,), "d2")])
    await sink.close()  # which folds the patch in

    sink = connect()
    assert (await sink.view(Viewer([BOARD])).documents([long.id]))[long.id].text == text
    assert (await titles(sink), await titles(sink, "*", [BOARD])) == ([], ["long"])
    assert "ending" in (await sink.search(Query(text="ending"), Viewer([BOARD]))).hits[0].snippet
    await sink.delete([long.id])
    assert tantivy.Index.open(str(folder)).searcher().num_docs == 0


async def test_a_checkpoint_that_was_copied_later_than_the_commit_counts_for_nothing(sink, connect, tmp_path):
    await sink.write([document("a")])
    commit = next(tmp_path.glob("data/index/*/meta.json"))
    earlier = commit.read_bytes()
    await sink.write([document("b")])
    await sink.set_checkpoint(5)
    await sink.close()
    assert await connect().checkpoint() == 5
    commit.write_bytes(earlier)
    assert await connect().checkpoint() == 0
