"""What handlers work with. Each part is made at first use, so a search loads no Graph client."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast
from weakref import WeakValueDictionary

from m365index.access.directory import Directory
from m365index.config import Settings
from m365index.model.clock import Clock
from m365index.model.digests import digest
from m365index.model.errors import ConnectorError
from m365index.model.ledger import LEDGER, Ledger
from m365index.model.room import Room
from m365index.sinks import open_sink
from m365index.sinks.protocol import Sink
from m365index.sources import CONNECTORS, SOURCES
from m365index.storage import open_storage
from m365index.storage.access_patterns import get
from m365index.storage.protocols import Storage
from m365index.storage.traffic import Traffic
from m365index.storage.watch import Watch

if TYPE_CHECKING:
    from m365index.access.entra import Entra
    from m365index.extract import Extractor
    from m365index.graph.client import Graph
    from m365index.graph.governor import Governor
    from m365index.model.containers import Container
    from m365index.model.vectors import Vectors
    from m365index.retrieval.meaning import Meaning
    from m365index.sources.base import Connector, Context, Source
    from m365index.sources.recognitions import Recognitions

WRITING_BYTES = 12_000_000
"""Of text that is on its way into the sink at one time. Analysing it takes many times as much."""


class Part(Protocol):
    async def close(self) -> None: ...


P = TypeVar("P", bound=Part)


class Turns:
    """A lock for each name, for as long as anyone holds or awaits it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())


class Services:
    def __init__(self, settings: Settings, storage: Storage, clock: Clock) -> None:
        self.settings = settings
        self.clock = clock
        self.state = storage.state
        self.queues = storage.queues
        self.texts = storage.texts
        self.directory = Directory(storage.state, settings, clock)
        self.tally: Counter[str] = Counter()
        """What this process has done since it started."""
        self.last_bug = ""
        """The latest of the errors that `tally` counts as `unexpected_errors`."""
        self.turns = Turns()
        """Saves this process's tasks from racing each other for the same records."""
        self.writing = Room(WRITING_BYTES)
        self.released_last: dict[str, str] = {}
        """For each queue, the container whose turn it was."""
        self.traffic = Traffic()
        self.watch = Watch(clock)
        self.unfed: set[str] = set()
        """The background queues for which this process has left work in state."""
        self.down_since: dict[str, float] = {}
        """For each queue whose last message met an outage, when the first one did."""
        self.sink_ready = False
        self.revision = 0
        """The latest `Ledger.revision` that this process's configuration is no older than; -1 if it is outdated."""
        self.closing = AsyncExitStack()
        self._connectors: dict[str, Connector] = {}
        self._parts: dict[object, object] = {}

    def note_error(self, where: str, error: Exception) -> None:
        """For whoever catches any error of a handler. A bug is counted even if the next attempt gets past it."""
        if not isinstance(error, ConnectorError):
            self.tally["unexpected_errors"] += 1
            self.last_bug = f"{type(error).__name__} {where}"

    def _own(self, part: P) -> P:
        self.closing.push_async_callback(part.close)
        return part

    @cached_property
    def rules(self) -> str:
        """Digest of the settings that decide what is indexed and who finds it."""
        values = self.settings.model_dump(mode="json", include={"source", "access", "labels", "roles"})
        for source in values["source"]:
            del source["schedule"], source["downloads_per_minute"]
        return digest(values, *([self.settings.embeddings.identity] if self.settings.embeddings else []))

    @cached_property
    def sink(self) -> Sink:
        return self._own(open_sink(self.settings))

    @cached_property
    def vectors(self) -> Vectors:
        from m365index.retrieval.stores import open_vectors

        return self._own(open_vectors(self.settings))

    async def forget_vectors(self, documents: list[str]) -> None:
        if documents:
            await self.vectors.delete(documents)

    @cached_property
    def meaning(self) -> Meaning | None:
        if self.settings.embeddings is None:
            return None
        from m365index.retrieval.meaning import Meaning

        return self._own(Meaning(self.settings.embeddings, self.vectors))

    @cached_property
    def governor(self) -> Governor:
        from m365index.graph.costs import limits_of
        from m365index.graph.governor import Governor

        return self._own(Governor(self.state, self.clock, limits_of(self.settings.graph), self.tally))

    @cached_property
    def graph(self) -> Graph:
        from m365index.graph.client import Graph
        from m365index.graph.clouds import cloud_of
        from m365index.graph.connection import Connection
        from m365index.graph.credentials import Tokens, app_credential

        auth, settings, governor = self.settings.auth, self.settings.graph, self.governor
        connection = self._own(Connection(settings))
        tokens = Tokens(lambda: app_credential(auth, settings), cloud_of(settings).login)
        return self._own(Graph(settings, connection, tokens, governor, self.clock, watch=self.watch))

    @cached_property
    def entra(self) -> Entra:
        from m365index.access.entra import Entra

        return Entra(self.graph, self.state, self.directory, self.clock)

    @cached_property
    def extractor(self) -> Extractor:
        from m365index.extract import Extractor

        return self._own(Extractor(self.settings.extract))

    @cached_property
    def recognitions(self) -> Recognitions:
        from m365index.sources.recognitions import Recognitions

        return Recognitions(self.settings, self.state, self.texts, self.clock)

    def part(self, make: Callable[[Services], P]) -> P:
        """This process's one instance of a part from a layer above."""
        if make not in self._parts:
            self._parts[make] = self._own(make(self))
        return cast(P, self._parts[make])

    @cached_property
    def sources(self) -> dict[str, Source[Any]]:
        """The enabled sources by name, in their order."""
        enabled = sorted((source for source in self.settings.source if source.enabled), key=lambda source: source.order)
        return {source.name: resolve_name(SOURCES[source.type])(source, self.settings) for source in enabled}

    def sources_of(self, container: Container) -> list[Source[Any]]:
        return [
            source
            for name, source in self.sources.items()
            if name in container.sources and container.kind in source.container_kinds
        ]

    @cached_property
    def context(self) -> Context:
        from m365index.sources.base import Context

        return Context(self.settings, self.clock, self.state, self.directory, self.entra, self.extractor)

    def connector(self, kind: str) -> Connector:
        if kind not in self._connectors:
            self._connectors[kind] = resolve_name(CONNECTORS[kind])(self.context)
        return self._connectors[kind]


@asynccontextmanager
async def open_services(settings: Settings, clock: Clock | None = None) -> AsyncIterator[Services]:
    clock = clock or Clock()
    storage = await open_storage(settings, clock)
    services = Services(settings, storage, clock)
    async with services.closing:
        services.closing.push_async_callback(storage.close)
        if ledger := await get(storage.state, Ledger, LEDGER):
            services.revision = -1 if settings.origin.is_outdated(ledger.changed_at) else ledger.revision
        yield services
