"""Compares the sink with the state, and mends the difference. Memory stays flat: the lists lie in a scratch file."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from typing import Protocol

import msgspec

from m365index.model.containers import Container
from m365index.model.fairness import working_for
from m365index.model.items import UNCHECKED, Item
from m365index.model.messages import Queue
from m365index.model.tasks import together
from m365index.pipeline.publish.index import require_current_sink
from m365index.pipeline.publish.writer import Writer
from m365index.pipeline.rules.claims import distrust
from m365index.pipeline.services import Services
from m365index.sinks.removal import delete_all
from m365index.storage.access_patterns import pages, scan
from m365index.storage.embedded.scratch import scratch_database

EXAMPLES = 20
_BATCH = 250
_WORKERS = 10
_UNKNOWN = ""
"""In place of an ETag, for a document that no item claims."""


class Verification(msgspec.Struct, kw_only=True):
    documents: int = 0
    """How many the sink holds."""
    missing: int = 0
    stale: int = 0
    """Their content or readers are not those that the state last wrote."""
    unknown: int = 0
    """In the sink, and not documents according to the state."""
    repaired: int = 0
    examples: list[str] = []
    """The first few differences, each as its kind and its URL or id."""

    @property
    def differences(self) -> int:
        return self.missing + self.stale + self.unknown


class Listing(Protocol):
    """A sink, or one generation of its index."""

    async def refresh(self) -> None: ...

    def digests(self) -> AsyncIterator[tuple[str, str]]: ...


async def verify(services: Services, repair: bool, listing: Listing | None = None) -> Verification:
    """Safe beside running workers, and makes no Graph call. The counts are of what it found before any repair."""
    await require_current_sink(services)
    await services.state.require_sound(search=listing is None)
    with scratch_database() as scratch:
        comparison = _Comparison(services, listing or services.sink, scratch)
        report = await comparison.look()
        if report.differences:
            # A write between our reading the sink and the state looks like a difference, but not twice.
            report = await comparison.look()
        if repair and report.differences:
            await delete_all(services.sink, comparison.strays())
            # This also restores a stray that became an item's document just before it was deleted.
            await write_again(services, comparison.differs)
            await services.sink.refresh()
            report.repaired = report.differences
        return report


async def write_again(services: Services, chosen: Callable[[Item], bool]) -> None:
    """Writes or deletes the chosen items' documents under the pipeline's claims, whatever their records say."""
    batches, turn = _distrusted(services, chosen), asyncio.Lock()

    async def next_batch() -> list[Item]:
        async with turn:
            return await anext(batches, [])

    async def work() -> None:
        with working_for("rewriting", bulk=True, writes=True):
            while items := await next_batch():
                await Writer(services, items[0].partition, Queue.BULK).publish(items)

    await together(work() for _ in range(_WORKERS))


async def _distrusted(services: Services, chosen: Callable[[Item], bool]) -> AsyncIterator[list[Item]]:
    async for page in _all_items(services, 4 * _BATCH):
        items = list(filter(chosen, page))
        for item in items:
            distrust(item)
            item.embedded = item.embedded and UNCHECKED
        for start in range(0, len(items), _BATCH):
            yield items[start : start + _BATCH]


async def _all_items(services: Services, size: int) -> AsyncIterator[list[Item]]:
    async for container in scan(services.state, Container):
        async for page in pages(services.state, Item, partition=container.id, size=size):
            yield page


class _Comparison:
    def __init__(self, services: Services, listing: Listing, scratch: sqlite3.Connection) -> None:
        self._services = services
        self._listing = listing
        self._scratch = scratch
        self._looks = 0
        scratch.execute("CREATE TABLE held (id PRIMARY KEY, digest) WITHOUT ROWID")
        scratch.execute("CREATE TABLE differing (id PRIMARY KEY, etag, look) WITHOUT ROWID")

    async def look(self) -> Verification:
        """Reports only what differed in every look so far, with its record unchanged."""
        run, report = self._scratch.execute, Verification()
        self._looks += 1
        run("DELETE FROM held")
        await self._listing.refresh()
        async for stamp in self._listing.digests():
            run("INSERT OR REPLACE INTO held VALUES (?, ?)", stamp)
            report.documents += 1
        async for page in _all_items(self._services, 2000):
            for item in page:
                document_id = item.document_id
                held = run("SELECT digest FROM held WHERE id = ?", (document_id,)).fetchone()
                run("DELETE FROM held WHERE id = ?", (document_id,))
                if not item.unconfirmed and held != (item.published and (item.published.digest,)):
                    kind = "missing" if not held else "stale" if item.published else "unknown"
                    self._note(report, kind, document_id, item.etag, item.url)
        for (document_id,) in run("SELECT id FROM held"):
            self._note(report, "unknown", document_id, _UNKNOWN, "")
        run("DELETE FROM differing WHERE look < ?", (self._looks,))
        return report

    def differs(self, item: Item) -> bool:
        return bool(self._scratch.execute("SELECT 1 FROM differing WHERE id = ?", (item.document_id,)).fetchone())

    async def strays(self) -> AsyncIterator[str]:
        for (document_id,) in self._scratch.execute("SELECT id FROM differing WHERE etag = ?", (_UNKNOWN,)):
            yield document_id

    def _note(self, report: Verification, kind: str, document_id: str, etag: str, url: str) -> None:
        if self._looks == 1:
            statement = "INSERT INTO differing (look, id, etag) VALUES (?, ?, ?)"
        else:
            statement = "UPDATE differing SET look = ? WHERE id = ? AND etag = ?"
        if self._scratch.execute(statement, (self._looks, document_id, etag)).rowcount:
            setattr(report, kind, getattr(report, kind) + 1)
            if len(report.examples) < EXAMPLES:
                report.examples.append(f"{kind}: {url or document_id}")
