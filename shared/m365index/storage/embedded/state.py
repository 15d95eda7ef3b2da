"""State in SQLite: a table for each kind of record, with a column for each indexed attribute."""

import asyncio
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import compress
from operator import attrgetter, ne
from typing import Any, Generic
from zlib import crc32

import msgspec

from m365index.model.records import Record
from m365index.storage.embedded.database import ANY_OF, Database, as_list
from m365index.storage.embedded.journal import Journal
from m365index.storage.embedded.state_file import StateFile
from m365index.storage.protocols import Condition, Edition, R

_encode = msgspec.msgpack.Encoder().encode
_MARK = 12
"""An ETag is this many random digits and the body's checksum. Earlier releases wrote no checksum."""


class _Table(Generic[R]):
    def __init__(self, kind: type[R], database: Database) -> None:
        self.name = f'"{kind.table}"'
        self.columns = ("partition", "id", *kind.indexed())
        self.values = attrgetter(*self.columns)
        self._decode = msgspec.msgpack.Decoder(kind).decode
        quoted = [f'"{column}"' for column in self.columns]
        self.insert = f"INSERT INTO {self.name} ({', '.join(quoted)}, body, etag) VALUES ({'?, ' * len(quoted)}?, ?)"
        self._stored = f'SELECT {", ".join(quoted)}, etag, rowid FROM {self.name} WHERE "partition" = ? AND id {ANY_OF}'
        database.read(
            f'CREATE TABLE IF NOT EXISTS {self.name} ({", ".join(quoted)}, body, etag, PRIMARY KEY ("partition", id))'
        )
        self._add_columns(database)
        self._indexes = {"_".join((kind.table, *index)): index for index in kind.indexes}
        self._sparse = set(kind.sparse)
        for name, index in self._indexes.items():
            listed = ", ".join(f'"{column}"' for column in index)
            database.read(f'CREATE INDEX IF NOT EXISTS "{name}" ON {self.name} ({listed}) WHERE {self._covered(index)}')

    def _add_columns(self, database: Database) -> None:
        """For attributes that an earlier release did not index. As on Cosmos DB, a record has them once it is saved."""

        def missing() -> set[str]:
            return set(self.columns) - {row[1] for row in database.read(f"PRAGMA table_info({self.name})")}

        if missing():
            with database.transaction() as connection:
                for column in missing():
                    connection.execute(f'ALTER TABLE {self.name} ADD COLUMN "{column}"')

    def load(self, body: bytes, etag: str) -> R:
        if (checksum := etag[_MARK:]) and int(checksum, 16) != crc32(body):
            raise ValueError("its checksum is wrong")
        record = self._decode(body)
        record.etag = etag
        return record

    def stored(self, connection: sqlite3.Connection, records: Sequence[R]) -> dict[tuple[str, str], Any]:
        """By key: the columns, ETag and row id of those that exist."""
        ids = defaultdict(list)
        for record in records:
            ids[record.partition].append(record.id)
        found = (connection.execute(self._stored, (partition, as_list(some))) for partition, some in ids.items())
        return {row[:2]: row for rows in found for row in rows.fetchall()}

    def update(self, changed: Sequence[bool]) -> str:
        """SQLite rewrites the index of every column that is set, so this sets only those that changed."""
        columns = "".join(f'"{column}" = ?, ' for column in compress(self.columns, changed))
        return f"UPDATE {self.name} SET {columns}body = ?, etag = ? WHERE rowid = ?"

    def select(self, what: str, where: Sequence[Condition]) -> tuple[str, list[Any]]:
        name = self._index_for(where)
        clauses, parameters = [self._covered(self._indexes.get(name, ()))], []
        for column, operator, value in where:
            self.check(column)
            clauses.append(f'"{column}" {ANY_OF}' if operator == "in" else f'"{column}" {operator} ?')
            parameters.append(as_list(value) if operator == "in" else value)
        using = f' INDEXED BY "{name}"' if name else ""
        return f"SELECT {what} FROM {self.name}{using} WHERE {' AND '.join(clauses)}", parameters

    def check(self, column: str) -> None:
        if column not in self.columns:
            raise ValueError(f"{self.name} has no index on {column}")

    def _index_for(self, where: Sequence[Condition]) -> str:
        """Without statistics SQLite takes any `partition = ?` for selective, and would scan a whole drive."""
        fixed = {column for column, operator, _ in where if operator in ("=", "in")}
        if {"partition", "id"} <= fixed:
            return ""
        fixed -= {
            column
            for column, operator, value in where
            if column in self._sparse and not all(value if operator == "in" else [value])
        }
        for name, index in self._indexes.items():
            if next((column for column in index if column != "partition"), "") in fixed and index[0] in fixed:
                return name
        return ""

    def _covered(self, index: Sequence[str]) -> str:
        """Which rows an index holds."""
        return " AND ".join(f"\"{column}\" NOT IN ('', 0)" for column in index if column in self._sparse) or "1"


class SqliteState:
    def __init__(self, database: StateFile) -> None:
        self._database = database
        self._tables: dict[type[Record], _Table[Any]] = {}
        self._journals: dict[type[Record], Journal] = {}

    def _table(self, kind: type[R]) -> _Table[R]:
        if kind not in self._tables:
            self._tables[kind] = _Table(kind, self._database)
        return self._tables[kind]

    async def get_many(self, kind: type[R], partition: str, ids: Collection[str]) -> dict[str, R]:
        found = await self.find(kind, ("partition", "=", partition), ("id", "in", ids))
        return {record.id: record for record in found}

    async def find(
        self, kind: type[R], *where: Condition, order_by: str = "", descending: bool = False, limit: int | None = None
    ) -> list[R]:
        table = self._table(kind)
        sql, parameters = table.select("body, etag", where)
        if order_by:
            table.check(order_by)
            sql += f' ORDER BY "{order_by}"{" DESC" if descending else ""}'
        rows = self._database.read(f"{sql} LIMIT ?", [*parameters, -1 if limit is None else limit])
        try:
            return [table.load(*row) for row in rows]
        except (msgspec.DecodeError, ValueError, TypeError) as error:
            raise self._database.damaged(f"a record in {table.name} cannot be read") from error

    async def count(self, kind: type[Record], *where: Condition) -> int:
        return int(self._database.read(*self._table(kind).select("count(*)", where))[0][0])

    async def edition(self, kind: type[Record]) -> Edition:
        if kind not in self._journals:
            self._table(kind)
            self._journals[kind] = Journal(self._database, kind.table)
        return self._journals[kind].edition()

    async def require_sound(self, *, search: bool = False) -> None:
        if search:
            await asyncio.to_thread(self._database.search_for_damage)
        self._database.require_sound()

    async def save(self, records: Sequence[R]) -> list[R]:
        if not records:
            return []
        table, mark = self._table(type(records[0])), os.urandom(_MARK // 2).hex()
        won, lost, inserts, updates = [], [], [], defaultdict(list)
        with self._database.transaction() as connection:
            stored = table.stored(connection, records)
            for record in records:
                values = table.values(record)
                row = stored.get(values[:2])
                if record.etag != (row[-2] if row else ""):
                    lost.append(record)
                    continue
                body = _encode(record)
                etag = f"{mark}{crc32(body):x}"
                won.append((record, etag))
                stored[values[:2]] = (etag, None)  # a second record with this key loses
                if row:
                    changed = tuple(map(ne, values, row))
                    updates[changed].append((*compress(values, changed), body, etag, row[-1]))
                else:
                    inserts.append((*values, body, etag))
            connection.executemany(table.insert, inserts)
            for changed, rows in updates.items():
                connection.executemany(table.update(changed), rows)
        for record, etag in won:
            record.etag = etag
        return lost

    async def delete(self, records: Sequence[R]) -> list[R]:
        if not records:
            return []
        table = self._table(type(records[0]))
        with self._database.transaction() as connection:
            stored = table.stored(connection, records)
            present = [(record, row) for record in records if (row := stored.get((record.partition, record.id)))]
            rows = [row[-1:] for record, row in present if record.etag == row[-2]]
            connection.executemany(f"DELETE FROM {table.name} WHERE rowid = ?", rows)
        return [record for record, row in present if record.etag != row[-2]]

    async def close(self) -> None:
        self._database.close()
