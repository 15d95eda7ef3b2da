"""Ways to read and change records, built on `State` alone so that every store has them."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from typing import Any

import msgspec

from m365index.model.records import Record
from m365index.storage.protocols import Condition, R, State

PAGE = 2000


async def get(state: State, kind: type[R], id: str, partition: str = "-") -> R | None:
    return (await state.get_many(kind, partition, (id,))).get(id)


async def pages(
    state: State, kind: type[R], *where: Condition, partition: str = "-", after: str = "", size: int = PAGE
) -> AsyncIterator[list[R]]:
    """One partition's matching records in order of id, a page at a time. They may be changed meanwhile."""
    beyond: Condition = ("id", ">", after) if after else ("id", ">=", "")
    while True:
        page = await state.find(kind, ("partition", "=", partition), *where, beyond, order_by="id", limit=size)
        if page:
            beyond = ("id", ">", page[-1].id)
            yield page
        if len(page) < size:
            return


async def scan(state: State, kind: type[R], *where: Condition, partition: str = "-") -> AsyncIterator[R]:
    async for page in pages(state, kind, *where, partition=partition):
        for record in page:
            yield record


async def distinct(
    state: State, kind: type[Record], attribute: str, *where: Condition, round_from: str = ""
) -> AsyncIterator[str]:
    """Each value of a text attribute, at one indexed look-up a value. Those after `round_from` come first."""
    laps: list[tuple[str, tuple[Condition, ...]]] = [(round_from, ()), ("", ((attribute, "<=", round_from),))]
    for value, within in laps if round_from else laps[:1]:
        beyond: tuple[Condition, ...] = ((attribute, ">", value),) if value else ()
        while found := await state.find(kind, *where, *beyond, *within, order_by=attribute, limit=1):
            yield (reached := getattr(found[0], attribute))
            beyond = ((attribute, ">", reached),)


def snapshot(record: Record) -> bytes:
    return msgspec.msgpack.encode(record)


def assign(**fields: object) -> Callable[[Record], None]:
    """A change for `update` that sets these fields, and leaves the others to their own writers."""

    def change(record: Record) -> None:
        for name, value in fields.items():
            setattr(record, name, value)

    return change


async def update_many(
    state: State,
    kind: type[R],
    ids: Collection[str],
    change: Callable[[R], Any],
    *,
    partition: str = "-",
    create: Callable[[str], R] | None = None,
) -> dict[str, R]:
    """Applies `change` to each record in place and saves those it altered, again whenever another writer wins.

    A missing record is made by `create`, or else left out. Returns the records as stored.
    """
    done: dict[str, R] = {}
    while ids:
        found = await state.get_many(kind, partition, ids)
        if create:
            found |= {id: create(id) for id in ids if id not in found}
        altered = []
        for record in found.values():
            before = snapshot(record)
            change(record)
            if not record.etag or snapshot(record) != before:
                altered.append(record)
        ids = {record.id for record in await state.save(altered)}
        done |= {id: record for id, record in found.items() if id not in ids}
    return done


async def update(
    state: State,
    kind: type[R],
    id: str,
    change: Callable[[R], Any],
    *,
    partition: str = "-",
    create: Callable[[str], R] | None = None,
) -> R | None:
    return (await update_many(state, kind, (id,), change, partition=partition, create=create)).get(id)


async def put(state: State, records: Sequence[R]) -> None:
    """Writes records of one partition whatever is stored, for those that have a single writer."""
    while records := await state.save(records):
        stored = await state.get_many(type(records[0]), records[0].partition, [record.id for record in records])
        for record in records:
            record.etag = stored[record.id].etag if record.id in stored else ""


async def shut_out(state: State, kind: type[Record], ids: Collection[str]) -> None:
    """Saves the records unchanged, so that whoever has read them and stalled loses their own save."""
    await state.save(list((await state.get_many(kind, "-", ids)).values()))


async def clear(state: State, kind: type[Record], *where: Condition) -> None:
    """Removes every matching record."""
    while found := await state.find(kind, *where, limit=PAGE):
        await state.delete(found)
