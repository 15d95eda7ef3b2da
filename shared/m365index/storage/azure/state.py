"""State in Cosmos DB."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

from azure.core import MatchConditions
from azure.cosmos import PartitionKey
from azure.cosmos.aio import CosmosClient
from azure.cosmos.exceptions import (
    CosmosAccessConditionFailedError,
    CosmosHttpResponseError,
    CosmosResourceExistsError,
    CosmosResourceNotFoundError,
)

from m365index.model.errors import UnavailableError
from m365index.model.records import Record
from m365index.storage.azure import layout
from m365index.storage.azure.concurrency import each
from m365index.storage.azure.failures import CONTAINER_MISSING, COSMOS
from m365index.storage.azure.moving import ensure_moved
from m365index.storage.azure.tables import Select, Table
from m365index.storage.protocols import Condition, R

POINT_READS = 3
"""Up to this many records cost less read one by one than queried."""
PAGE_SIZE = 2000
INDEX_RETRY = 600.0
"""A composite index that is missing, or still being built, is done without for this long."""
FIRST_BACK_OFF, LONGEST_BACK_OFF = 0.01, 1.0
_NO_ETAG = '"00000000-0000-0000-0000-000000000000"'
_races_lost: ContextVar[int] = ContextVar("races_lost", default=0)


class Meter:
    """Counts requests as they go over the wire: pages, query plans and retries too."""

    def __init__(self) -> None:
        self.operations: Counter[str] = Counter()
        self.request_units = 0.0

    def __call__(self, exchange: Any) -> None:
        request = exchange.http_request
        if "query" in request.headers.get("Content-Type", ""):
            self.operations["query"] += 1
        else:
            self.operations[{"GET": "read", "DELETE": "delete"}.get(request.method, "write")] += 1
        self.request_units += float(exchange.http_response.headers.get("x-ms-request-charge", 0))


async def _back_off(lost: bool) -> None:
    """A task that keeps losing races, as instances do over the budget's record, waits longer each time."""
    _races_lost.set(count := _races_lost.get() + 1 if lost else 0)
    if count:
        await asyncio.sleep(random.uniform(0, min(FIRST_BACK_OFF * 3 ** min(count, 9), LONGEST_BACK_OFF)))


class CosmosState:
    def __init__(self, client: CosmosClient, meter: Meter, prefix: str, read_only: bool = False) -> None:
        self.meter = meter
        self.operations = meter.operations
        """Requests so far: `read`, `query`, `write`, `delete`."""
        self._client = client
        self._database = client.get_database_client(layout.prefixed(prefix, layout.DATABASE))
        self._containers = {name: self._database.get_container_client(name) for name in layout.CONTAINERS}
        self._tables: dict[type[Record], Table[Any]] = {}
        self._read_only = read_only
        self._lacking_until: dict[tuple[str, ...], float] = {}

    async def connect(self, create: bool) -> None:
        with COSMOS.using(f"the database {self._database.id}"):
            await self._client.__aenter__()
            if create:
                with suppress(CosmosResourceExistsError):  # another process was first
                    await self._client.create_database_if_not_exists(self._database.id)

        async def check(name: str) -> None:
            with self._using(name), suppress(CosmosResourceExistsError):
                await (self._provide(name) if create else self._containers[name].read())

        await each(check, layout.CONTAINERS)
        with self._using(layout.STATE):
            await ensure_moved(self._containers, may_write=not self._read_only)

    async def _provide(self, name: str) -> None:
        key, policy = PartitionKey(layout.PARTITION_PATH, version=2), layout.indexing_policy(name)
        try:
            held = (await self._containers[name].read())["indexingPolicy"].get("compositeIndexes") or []
        except CosmosResourceNotFoundError:
            await self._database.create_container(name, key, indexing_policy=policy)
            return
        if any(index not in held for index in policy["compositeIndexes"]):
            await self._database.replace_container(name, key, indexing_policy=policy)

    def _using(self, container: str) -> AbstractContextManager[None]:
        return COSMOS.using(f"the container {self._database.id}/{container}")

    def _writable(self, kind: type[R]) -> Table[R]:
        if self._read_only:
            raise UnavailableError(f"Only the crawler may write the table {kind.table}, and it has not done so yet.")
        return self._table(kind)

    def _table(self, kind: type[R]) -> Table[R]:
        if kind not in self._tables:
            self._tables[kind] = Table(kind)
        return self._tables[kind]

    async def get_many(self, kind: type[R], partition: str, ids: Collection[str]) -> dict[str, R]:
        if len(ids) > POINT_READS:
            found = await self.find(kind, ("partition", "=", partition), ("id", "in", ids))
            return {record.id: record for record in found}
        table = self._table(kind)

        async def read(id: str) -> R | None:
            try:
                return table.record(await self._containers[table.container].read_item(*table.address(partition, id)))
            except CosmosResourceNotFoundError as error:
                if error.sub_status == CONTAINER_MISSING:
                    raise
                return None

        with self._using(table.container):
            return {record.id: record for record in await each(read, ids) if record is not None}

    async def find(
        self, kind: type[R], *where: Condition, order_by: str = "", descending: bool = False, limit: int | None = None
    ) -> list[R]:
        table = self._table(kind)
        top = "" if limit is None else f"TOP {limit:d} "
        ordering = table.ordering(where, order_by)
        composite = len(ordering) > 1 and self._lacking_until.get(ordering, 0) < time.monotonic()
        sorts = ordering if composite or not order_by else (order_by,)
        selects = list(table.selects(f"{top}c.body, c._etag", where, sorts, descending))
        with self._using(table.container):
            try:
                documents = await self._query(table, selects)
            except CosmosHttpResponseError as error:
                if not (composite and error.status_code == 400 and "composite index" in str(error)):
                    raise
                self._lacking_until[ordering] = time.monotonic() + INDEX_RETRY
                return await self.find(kind, *where, order_by=order_by, descending=descending, limit=limit)
        records = [table.record(document) for document in documents]
        if order_by and len(selects) > 1:
            records.sort(key=attrgetter(order_by), reverse=descending)
        return records[:limit]

    async def edition(self, kind: type[Record]) -> None:
        """Cosmos DB has no transaction across partitions to keep one in."""

    async def require_sound(self, *, search: bool = False) -> None:
        """Cosmos DB mends damage from its own copies."""

    async def count(self, kind: type[Record], *where: Condition) -> int:
        table = self._table(kind)
        with self._using(table.container):
            return int(sum(await self._query(table, list(table.selects("VALUE COUNT(1)", where)))))

    async def _query(self, table: Table[Any], selects: list[Select]) -> list[Any]:
        async def run(select: Select) -> list[Any]:
            scope: dict[str, Any] = {"partition_key": select.partition_key} if select.partition_key else {}
            rows = self._containers[table.container].query_items(
                select.text, parameters=select.parameters, max_item_count=PAGE_SIZE, **scope
            )
            return [row async for row in rows]

        return [row for rows in await each(run, selects, queries=True) for row in rows]

    async def save(self, records: Sequence[R]) -> list[R]:
        if not records:
            return []
        table = self._writable(type(records[0]))
        container = self._containers[table.container]
        writes = [(record, table.document(record)) for record in records]

        async def lost(write: tuple[R, dict[str, Any]]) -> bool:
            record, document = write
            try:
                if record.etag:
                    reply = await container.replace_item(
                        document["id"], document, etag=record.etag, match_condition=MatchConditions.IfNotModified
                    )
                else:
                    reply = await container.create_item(document)
            except (CosmosResourceExistsError, CosmosAccessConditionFailedError):
                return True
            except CosmosResourceNotFoundError as error:
                if error.sub_status == CONTAINER_MISSING or not record.etag:
                    raise
                return True
            record.etag = reply.get_response_headers()["etag"]
            return False

        with self._using(table.container):
            losers = [record for record, failed in zip(records, await each(lost, writes), strict=True) if failed]
        await _back_off(any(record.etag for record in losers))
        return losers

    async def delete(self, records: Sequence[R]) -> list[R]:
        if not records:
            return []
        table = self._writable(type(records[0]))

        async def changed(record: R) -> bool:
            try:
                await self._containers[table.container].delete_item(
                    *table.address(record.partition, record.id),
                    etag=record.etag or _NO_ETAG,
                    match_condition=MatchConditions.IfNotModified,
                )
            except CosmosAccessConditionFailedError:
                return True
            except CosmosResourceNotFoundError as error:
                if error.sub_status == CONTAINER_MISSING:
                    raise
            return False

        with self._using(table.container):
            return [record for record, kept in zip(records, await each(changed, records), strict=True) if kept]

    async def close(self) -> None:
        await self._client.close()
