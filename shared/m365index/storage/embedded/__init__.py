"""Storage in SQLite files under `data_dir`. Several processes on one machine may share it."""

from m365index.config import Settings
from m365index.model.clock import Clock
from m365index.storage.embedded.database import Replaceable
from m365index.storage.embedded.queues import SqliteQueues
from m365index.storage.embedded.state import SqliteState
from m365index.storage.embedded.state_file import StateFile
from m365index.storage.embedded.texts import SqliteTexts
from m365index.storage.protocols import Storage


async def open_storage(settings: Settings, clock: Clock) -> Storage:
    folder = settings.data_dir
    return Storage(
        state=SqliteState(StateFile(folder / "state.db")),
        queues=SqliteQueues(Replaceable(folder / "queues.db"), clock),
        texts=SqliteTexts(Replaceable(folder / "texts.db", erase=True)),
    )
