"""A copy of `data_dir` as it was at one moment, taken while workers run.

It is what a power cut at that moment would have left, so whatever recovers from a kill recovers from a restore.
"""

import asyncio
import os
import shutil
import sqlite3
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from m365index.config import Settings
from m365index.model.errors import FatalError
from m365index.model.items import Item, Status
from m365index.operations.activity import record
from m365index.pipeline.services import Services, open_services
from m365index.sinks.embedded.copying import HeldIndex
from m365index.storage.embedded.snapshots import Snapshots, snapshots_of
from m365index.storage.folders import filling

INDEX = "index"
TRIES = 500
_WORKING_FILES = (".db", ".db-wal", ".db-shm", ".db-journal", ".lock")


class Backup(msgspec.Struct, kw_only=True):
    folder: str
    documents: int
    bytes: int
    index: bool
    """False where the index is on a server. A restore then fills it again from the stored text."""


async def back_up(services: Services, folder: Path, *, actor: str) -> Backup:
    """`folder` must be new or empty. Afterwards it serves as a `data_dir`."""
    settings, folder = services.settings, folder.resolve()
    if settings.storage.type != "embedded":
        raise FatalError("On Azure, Cosmos DB keeps the backup. docs/azure.md says how to restore it.")
    if folder.is_relative_to(settings.data_dir.resolve()):
        raise FatalError(f"{folder} lies in data_dir, so it would be lost with it. Name another folder.")
    await services.state.require_sound()
    if not await services.state.find(Item, limit=1):
        raise FatalError(f"{settings.data_dir} holds nothing to back up. Check data_dir, or run `m365index sync`.")
    with filling(folder) as draft:
        await record(services, actor, "backup", str(folder))
        try:
            await asyncio.to_thread(_copy, settings, draft)
        except sqlite3.Error as error:
            advice = "For a full disk or a damaged file, see docs/operating.md"
            raise FatalError(f"Cannot back {settings.data_dir} up to {folder}: {error}. {advice}.") from error
        async with open_services(settings.model_copy(update={"data_dir": draft}), services.clock) as copy:
            documents = await copy.state.count(Item, ("status", "=", Status.INDEXED.value))
        size = await asyncio.to_thread(_flush, draft)
    return Backup(folder=str(folder), documents=documents, bytes=size, index=(folder / INDEX).exists())


def _copy(settings: Settings, draft: Path) -> None:
    source = settings.data_dir
    # State before texts, since a text is stored before a record speaks of it. Workers fill the queues from state.
    databases = sorted((file for file in source.glob("*.db") if file.stem != "queues"), key=lambda f: f.stem != "state")
    with snapshots_of(databases) as snapshots, ExitStack() as files:
        index = _hold_still(source / INDEX, snapshots, files)
        snapshots.copy_to(draft)
        if settings.sink.type == "embedded":
            index.copy_to(draft / INDEX)
    for path in source.iterdir():
        if path.is_file() and not path.name.endswith(_WORKING_FILES):
            with suppress(FileNotFoundError):
                shutil.copy2(path, draft)


def _hold_still(folder: Path, snapshots: Snapshots, files: ExitStack) -> HeldIndex:
    """Finds a moment at which the index stood still for as long as it takes to begin reading the databases."""
    for _ in range(TRIES):
        with suppress(FileNotFoundError):
            index = HeldIndex(folder, files)
            snapshots.take()
            if index.is_current():
                return index
        files.close()
        time.sleep(0.01)
    raise FatalError(f"The index in {folder} never stood still. Run `m365index pause`, and try again.")


def _flush(folder: Path) -> int:
    """Returns the bytes that are now on disk."""
    size = 0
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb+") as file:
            os.fsync(file)
        size += path.stat().st_size
    return size
