"""The one file that cannot be made again. It must not pass for sound when it is damaged, or a mix of two copies.

SQLite applies any log that it finds beside a file, even the one that a killed process left before the file was
restored. So whoever opens the file alone gives it a new random number, which each transaction repeats in the log.
"""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from m365index.model.errors import ConnectorError, SupersededError
from m365index.storage.embedded.database import SQLITE_ERRORS, Database, code_of

log = logging.getLogger(__name__)

_START_AGAIN = "restore data_dir from a backup. Without one, delete this file, run sync, and repeat every purge"


class StateFile(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path, if_damaged=_START_AGAIN)
        self._number = _number(self._connection)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        self._require_in_place()
        with super().transaction() as connection:
            connection.execute(f"PRAGMA user_version = {self._number}")
            yield connection

    def damaged(self, cause: object) -> ConnectorError:
        """Marks the file itself, so that every process knows, and a restore ends it."""
        with suppress(*SQLITE_ERRORS), closing(sqlite3.connect(self._path, isolation_level=None)) as connection:
            connection.execute("PRAGMA application_id = 1")
        return super().damaged(cause)

    def require_sound(self) -> None:
        self._require_in_place()
        if self.read("PRAGMA application_id")[0][0]:
            raise super().damaged("a part of it could not be read, so it may have missed revocations")

    def search_for_damage(self) -> None:
        """It has a connection of its own, and so may run in a thread."""
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as connection:
                [verdict] = connection.execute("PRAGMA integrity_check(1)").fetchone()
        except SQLITE_ERRORS as error:
            raise self._explain(error) from error
        if verdict != "ok":
            raise self.damaged(verdict)

    def _require_in_place(self) -> None:
        if self._is_gone():
            raise SupersededError(f"{self._path} was removed or replaced while in use. Restart this process.", 1.0)

    def _prepare(self) -> None:
        super()._prepare()
        wal = Path(f"{self._path.resolve()}-wal")
        with self._alone() as connection:
            if _number(connection) != _number_without_log(self._path, connection):
                os.truncate(wal, 0)  # Closing would copy it into the file.
                log.warning("%s did not fit the state, as after a restore, and has been discarded.", wal)
            else:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with self._alone() as connection:
            if not (wal.exists() and wal.stat().st_size):
                number = int.from_bytes(os.urandom(4), signed=True)
                connection.executescript(f"PRAGMA user_version = {number}; PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _alone(self) -> Iterator[sqlite3.Connection]:
        """Its first use skips the rest of the block if the file is open elsewhere."""
        try:
            with closing(sqlite3.connect(self._path, timeout=0, isolation_level=None)) as connection:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                yield connection
        except sqlite3.OperationalError as error:
            if code_of(error) != sqlite3.SQLITE_BUSY:
                raise


def _number(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _number_without_log(path: Path, with_log: sqlite3.Connection) -> int:
    """A kill can leave a file that cannot be read without its log, which is then its own."""
    address = f"{path.resolve().as_uri()}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as connection:
        return _number(connection)
    return _number(with_log)
