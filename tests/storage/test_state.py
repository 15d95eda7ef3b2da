"""The contract of `State`, on every store."""

import asyncio
import operator
import random

import pytest

from m365index.model.access import Own
from m365index.model.errors import FatalError
from m365index.model.items import Entry, Item
from m365index.model.jobs import Job
from m365index.model.principals import Acl, Grant
from m365index.model.records import Marker, Record
from m365index.storage.access_patterns import clear, distinct, get, pages, put, scan, update, update_many

ODD_KEYS = ["", " ", "a ", "A", "a", "a/b\\c#d?e", "tab\tline\r\n", 'it\'s "x" %20', "給与😀", "1", "01", "x" * 3000]


class Note(Record, kw_only=True):
    """A table that no store has heard of, with attributes that are keywords in SQL."""

    table = "note"
    indexes = (("order", "value"), ("top",), ("group",))

    order: int = 0
    value: float = 0.0
    top: bool = False
    group: str = ""
    data: bytes = b""


def item(id, partition="drive:b!x", parent="root", **fields):
    return Item(id=id, partition=partition, entry=Entry(id=id, parent=parent), **fields)


def ids(records):
    return [record.id for record in records]


async def test_a_record_comes_back_whole_in_another_instance(state, connect, values):
    note = Note(id="n", order=-3, value=1767603600.123456, top=True, group="給与", data=bytes(range(256)))
    file = item("f", access=Own(Acl((Grant("user:a", expires=2.5),))), settles=2**62 + 1)
    file.entry.meta = {"size": 2**60 + 1, "tags": ["a", None, {"b": 0.1}]}
    assert await state.save([note]) == await state.save([file]) == []

    other = (await connect(values)).state
    assert note.etag
    assert await get(other, Note, "n") == note
    assert await other.find(Item) == [file]


@pytest.mark.parametrize("make", [Note, item])
async def test_keys_may_hold_any_character(state, make):
    records = [make(id=key, partition=partition) for key in ODD_KEYS for partition in ("", "p/#?'😀" * 500)]
    kind = type(records[0])
    assert await state.save(records) == []
    for record in records:
        assert await get(state, kind, record.id, record.partition) == record
    assert set(await state.get_many(kind, "", [*ODD_KEYS, "absent"])) == set(ODD_KEYS)
    assert ids([record async for record in scan(state, kind, partition="")]) == sorted(ODD_KEYS)
    assert await state.delete(records) == []
    assert await state.count(kind) == 0


async def test_tables_and_partitions_keep_apart(state):
    await state.save([Note(id="x", order=1), Note(id="x", partition="other", order=2)])
    await state.save([Job(id="x")])
    assert (await get(state, Note, "x", "other")).order == 2
    assert await get(state, Marker, "x") is None
    assert (await state.count(Note), await state.count(Job)) == (2, 1)


async def test_a_stale_duplicate_or_deleted_record_loses(state):
    await state.save([Note(id="changed"), Note(id="deleted"), Note(id="taken"), Note(id="quiet")])
    stale = await state.get_many(Note, "-", ["changed", "deleted", "quiet"])
    await update(state, Note, "changed", lambda note: setattr(note, "order", 1))
    await state.delete([await get(state, Note, "deleted")])
    etags = {id: note.etag for id, note in stale.items()}

    lost = await state.save([stale["changed"], stale["quiet"], stale["deleted"], Note(id="taken", order=9)])

    assert ids(lost) == ["changed", "deleted", "taken"]
    assert [id for id, note in stale.items() if note.etag != etags[id]] == ["quiet"]
    assert {note.id: note.order for note in await state.find(Note)} == {"changed": 1, "taken": 0, "quiet": 0}


async def test_delete_spares_what_changed(state):
    notes = [Note(id=id) for id in ("changed", "gone", "same", "unread")]
    await state.save(notes)
    await update(state, Note, "changed", lambda note: setattr(note, "order", 1))
    await state.delete([notes[1]])
    assert ids(await state.delete([*notes[:3], Note(id="unread"), Note(id="never")])) == ["changed", "unread"]
    assert ids(await state.find(Note, order_by="id")) == ["changed", "unread"]


async def test_nothing_asked_is_nothing_done(state):
    await state.save([Note(id="n")])
    assert await state.save([]) == await state.delete([]) == []
    assert await state.get_many(Note, "-", []) == {}
    assert await state.find(Note, ("id", "in", [])) == await state.find(Note, limit=0) == []
    assert await state.count(Note, ("group", "in", set())) == 0


@pytest.mark.long
async def test_queries_agree_with_python(state):
    chance = random.Random(4)
    choices = {
        "partition": ["-", "a", "b"],
        "id": [f"{number:02}" for number in range(60)],
        "order": [-1, 0, 2, 10],
        "value": [0.0, 0.5, 1767603600.000001, 1e12],
        "top": [False, True],
        "group": ["", "B", "a", "é", "' OR 1=1 --"],
    }
    tests = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
    tests |= {">=": operator.ge, "in": lambda value, among: value in among}
    notes = [
        Note(**{name: chance.choice(among) for name, among in choices.items()} | {"id": id}) for id in choices["id"]
    ]
    await state.save(notes)

    for _ in range(120):
        where = []
        for name in chance.choices(list(choices), k=chance.randrange(3)):
            test = chance.choice([*tests, "="])
            where.append(
                (name, test, chance.sample(choices[name], 2) if test == "in" else chance.choice(choices[name]))
            )
        order, descending, limit = chance.choice(list(choices)), chance.random() < 0.5, chance.choice([None, 1, 7])
        wanted = [note for note in notes if all(tests[test](getattr(note, name), v) for name, test, v in where)]

        found = await state.find(Note, *where, order_by=order, descending=descending, limit=limit)

        key = operator.attrgetter(order)
        assert list(map(key, found)) == sorted(map(key, wanted), reverse=descending)[:limit], where
        assert all(note in wanted for note in found)
        assert await state.count(Note, *where) == len(wanted)


async def test_sets_larger_than_a_page_or_a_query(state):
    names = [f"{number:04}" for number in range(2100)]
    assert await state.save([item(id) for id in names]) == []
    asked = [*reversed(names), *names[:600], "absent"]
    assert sorted(await state.get_many(Item, "drive:b!x", asked)) == names
    assert await state.count(Item, ("id", "in", asked)) == 2100
    assert ids(await state.find(Item, ("id", "in", asked), order_by="id", limit=3)) == names[:3]
    assert ids(await state.find(Item, order_by="id", descending=True)) == names[::-1]


async def test_an_attribute_without_an_index_is_refused(state):
    with pytest.raises(ValueError, match="no index on data"):
        await state.find(Note, ("data", "in", []))
    with pytest.raises(ValueError, match="no index on data"):
        await state.find(Note, order_by="data")


async def test_computed_attributes_follow_the_record(state):
    await state.save([Job(id="changes/a", error="refused"), Job(id="changes/b"), Job(id="discover", error="down")])
    assert ids(await state.find(Job, ("kind", "=", "changes"), ("failed", "=", True))) == ["changes/a"]
    await update(state, Job, "changes/a", lambda job: setattr(job, "error", ""))
    assert ids(await state.find(Job, ("failed", "=", True))) == ["discover"]


async def test_racing_updates_all_count(state, connect, values):
    def add(note):
        note.order += 1

    instances = [state, (await connect(values)).state] * 4
    await asyncio.gather(*(update_many(one, Note, "abcde", add, create=lambda id: Note(id=id)) for one in instances))
    assert [note.order for note in await state.find(Note)] == [8] * 5


async def test_an_update_that_alters_nothing_writes_nothing(state):
    note = Note(id="n")
    await state.save([note])
    assert await update_many(state, Note, ["n", "absent"], lambda _: None) == {"n": note}
    assert await state.find(Note) == [note]


async def test_put_overwrites_whatever_is_stored(state):
    gone = Note(id="gone")
    await state.save([Note(id="held", order=1), gone])
    await state.delete([gone])
    await put(state, [Note(id="held", order=2), Note(id="new", order=3), gone])
    assert {note.id: note.order for note in await state.find(Note)} == {"held": 2, "new": 3, "gone": 0}


async def test_paging_survives_deleting_each_page(state):
    await state.save(
        [item(f"{number:02}", parent="ab"[number % 2]) for number in range(20)] + [item("00", "other", "a")]
    )
    seen = []
    async for page in pages(state, Item, ("parent", "=", "a"), partition="drive:b!x", after="02", size=3):
        seen.append(ids(page))
        await state.delete(page)
    assert seen == [["04", "06", "08"], ["10", "12", "14"], ["16", "18"]]


async def test_distinct_and_clear(state):
    await state.save([item(id, partition, lane="bulk") for id in "12" for partition in "cab"] + [item("1", "idle")])
    assert [name async for name in distinct(state, Item, "partition", ("lane", "=", "bulk"))] == ["a", "b", "c"]
    await clear(state, Item, ("lane", "=", "bulk"))
    assert [record.partition for record in await state.find(Item)] == ["idle"]


async def test_state_from_a_later_release_is_refused(state, connect, values):
    await put(state, [Marker(id="format", value="99")])
    with pytest.raises(FatalError, match=r"format 99.*Upgrade"):
        await connect(values)
    assert (await get(state, Marker, "format")).value == "99"


async def test_two_first_starts_do_not_collide(connect, values):
    first, second = await asyncio.gather(connect(values), connect(values))
    await first.state.save([Note(id="n")])
    assert await second.state.count(Note) == 1


async def test_a_sparse_attribute_is_found_with_and_without_a_value(state):
    resting, due = item("resting", lane="access"), item("due")
    await state.save([resting, due])
    resting.lane, due.lane = "", "access"
    await state.save([resting, due])
    assert ids(await state.find(Item, ("lane", "=", "access"))) == ["due"]
    assert ids(await state.find(Item, ("lane", "=", ""))) == ["resting"]
    assert await state.count(Item, ("lane", "in", ["", "access"])) == 2
