"""State, queues and text in memory. Each store can be copied and put back, as a backup is."""

import heapq
import itertools
import operator
import sqlite3
from collections import Counter, defaultdict
from functools import cache

import msgspec

from m365index.storage.embedded.database import Database
from m365index.storage.embedded.texts import SqliteTexts
from m365index.storage.protocols import Delivery

_TESTS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS["in"] = lambda value, among: value in among
_encode = msgspec.msgpack.Encoder().encode


@cache
def _layout(kind):
    """The position of each attribute that queries may name, a function that reads them all, and a decoder."""
    names = ("partition", "id", *kind.indexed())
    return {name: n for n, name in enumerate(names)}, operator.attrgetter(*names), msgspec.msgpack.Decoder(kind).decode


class MemoryState:
    """Promises no more than the protocol does: what a query does not sort comes in any order."""

    def __init__(self, chance):
        self.on_write = lambda kind, records, removed: None
        self._chance = chance
        self._tables = defaultdict(dict)
        """Each row is its indexed values, its body and its ETag."""
        self._etags = map(str, itertools.count(1))

    def records(self, kind):
        return self._load(kind, self._tables[kind.table].values())

    def _load(self, kind, rows):
        decode, records = _layout(kind)[2], []
        for _, body, etag in rows:
            record = decode(body)
            record.etag = etag
            records.append(record)
        return records

    def _select(self, kind, where):
        rows, columns = self._tables[kind.table].values(), _layout(kind)[0]
        for name, test, value in where:
            column, holds, value = columns[name], _TESTS[test], set(value) if test == "in" else value
            rows = [row for row in rows if holds(row[0][column], value)]
        return list(rows)

    async def get_many(self, kind, partition, ids):
        table = self._tables[kind.table]
        return {r.id: r for r in self._load(kind, [table[partition, id] for id in ids if (partition, id) in table])}

    async def find(self, kind, *where, order_by="", descending=False, limit=None):
        rows = self._select(kind, where)
        if len(rows) > 1:
            self._chance.shuffle(rows)
        if order_by:
            column = _layout(kind)[0][order_by]
            rows.sort(key=lambda row: row[0][column], reverse=descending)
        return self._load(kind, rows[:limit])

    async def count(self, kind, *where):
        return len(self._select(kind, where))

    async def edition(self, kind):
        """As Cosmos DB, it cannot tell."""

    async def require_sound(self, *, search=False):
        """Nothing damages it."""

    async def save(self, records):
        won, lost = [], []
        for record in records:
            table, key = self._tables[record.table], (record.partition, record.id)
            if record.etag == (table[key][2] if key in table else ""):
                record.etag = next(self._etags)
                table[key] = (_layout(type(record))[1](record), _encode(record), record.etag)
                won.append(record)
            else:
                lost.append(record)
        if won:
            self.on_write(type(won[0]), won, False)
        return lost

    async def delete(self, records):
        won, lost = [], []
        for record in records:
            table, key = self._tables[record.table], (record.partition, record.id)
            if key in table and record.etag == table[key][2]:
                del table[key]
                won.append(record)
            elif key in table:
                lost.append(record)
        if won:
            self.on_write(type(won[0]), won, True)
        return lost

    async def close(self):
        pass

    def copy(self):
        return {name: dict(table) for name, table in self._tables.items()}

    def restore(self, copy):
        self._tables = defaultdict(dict, copy)


class MemoryQueues:
    """They keep the true time, as Azure's do, whatever the workers' clocks say."""

    def __init__(self, loop):
        self.on_send = lambda: None
        self._loop = loop
        self._numbers = itertools.count()
        self._heap = []
        self._held = {}
        """By number, each message that is not finished: when it shows, and its last delivery."""
        self._depths = Counter()

    def put(self, queue, body, delay):
        self._depths[queue] += 1
        self._show(Delivery(queue, body, 0, next(self._numbers)), delay)

    def _show(self, delivery, delay):
        at = self._loop.now + max(delay, 0.0)
        self._held[delivery.receipt] = (at, delivery)
        heapq.heappush(self._heap, (at, delivery.receipt))
        self.on_send()

    @property
    def next_at(self):
        """When the next message shows."""
        while self._heap:
            at, number = self._heap[0]
            if number in self._held and self._held[number][0] == at:
                return at
            heapq.heappop(self._heap)
        return float("inf")

    def take(self, hide_for):
        """The next message of any queue, if one shows now."""
        if self.next_at > self._loop.now + 1e-5:
            return None
        last = self._held[heapq.heappop(self._heap)[1]][1]
        delivery = Delivery(last.queue, last.body, last.deliveries + 1, last.receipt)
        self._show(delivery, hide_for)
        return delivery

    def _holds(self, delivery):
        return delivery.receipt in self._held and self._held[delivery.receipt][1] is delivery

    async def send(self, queue, messages, delay=0.0):
        for message in messages:
            self.put(queue, message.encode(), delay)

    async def finish(self, delivery):
        if self._holds(delivery):
            del self._held[delivery.receipt]
            self._depths[delivery.queue] -= 1

    async def postpone(self, delivery, seconds):
        if self._holds(delivery):
            self._show(delivery, seconds)

    async def depth(self, queue):
        return self._depths[queue]

    async def close(self):
        pass


class _MemoryDatabase(Database):
    def __init__(self):
        self._path, self._definitions = "the text store", []
        self._connection = self.connection = sqlite3.connect(":memory:", isolation_level=None)


class MemoryTexts(SqliteTexts):
    """The real store and format, on a database in memory."""

    def __init__(self):
        database = _MemoryDatabase()
        super().__init__(database)
        self._sql = database.connection

    def copy(self):
        self._sql.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def restore(self, copy):
        copy.backup(self._sql)

    def damage(self, chance):
        """Flips one byte of one text. False if there is none."""
        rows = self._sql.execute("SELECT id, body FROM text ORDER BY id").fetchall()
        if rows:
            id, body = chance.choice(rows)
            body = bytearray(body)
            body[chance.randrange(len(body))] ^= 255
            self._sql.execute("UPDATE text SET body = ? WHERE id = ?", (bytes(body), id))
        return bool(rows)
