"""One SQLite file. Calls are short and indexed, so they run on the event loop: a thread hop would cost more."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from m365index.model.errors import ConnectorError, FatalError, UnavailableError

log = logging.getLogger(__name__)

ANY_OF = "IN (SELECT value FROM json_each(?))"
"""Takes `as_list(values)`: one parameter however many values there are."""
SQLITE_ERRORS = (sqlite3.DatabaseError, UnicodeDecodeError)
"""The second comes from an error message that quotes a damaged schema."""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


def as_list(values: Any) -> str:
    return msgspec.json.encode(list(values)).decode()


def code_of(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_damage(error: Exception) -> bool:
    undecodable = isinstance(error, UnicodeDecodeError) or str(error).startswith("Could not decode to UTF-8")
    return undecodable or code_of(error) in _DAMAGE


def _identity(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        return path.stat().st_ino
    return None


class Database:
    def __init__(self, path: Path, *, erase: bool = False, if_damaged: str = "restore it from a backup") -> None:
        self._path, self._erase, self._if_damaged = path, erase, if_damaged
        self._definitions: list[str] = []
        self._file: int | None = -1
        self.openings = 0
        """Rises when another file has taken the place of this one."""
        self._open()

    def define(self, *definitions: str) -> None:
        """Each is what follows CREATE."""
        for definition in definitions:
            self.read(f"CREATE {definition}")
            self._definitions.append(definition)

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Runs one statement on its own."""
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except SQLITE_ERRORS as error:
            raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection
        except SQLITE_ERRORS as error:
            raise self._explain(error) from error

    def damaged(self, cause: object) -> ConnectorError:
        return FatalError(f"{self._path} is damaged ({cause}). Stop m365index and {self._if_damaged}.")

    def close(self) -> None:
        self._connection.close()

    def _is_gone(self) -> bool:
        """The file that we opened is no longer at its path."""
        return _identity(self._path) != self._file

    def _prepare(self) -> None:
        """Nobody else opens the file meanwhile."""
        for log_file in () if self._path.exists() else ("wal", "shm"):  # Another process may still have them open.
            Path(f"{self._path}-{log_file}").unlink(missing_ok=True)

    def _open(self) -> None:
        path, self.openings = self._path, self.openings + 1
        try:
            # The folder holds the text of everyone's documents.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The switch to WAL ignores the busy timeout, so two first starts would collide.
            with FileLock(path.with_suffix(".lock")):
                self._prepare()
                self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
                self._file = _identity(path)
                self._connection.executescript(
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-16000;"
                    "PRAGMA wal_autocheckpoint=16000;"
                    # FAST leaves freed overflow pages, and so nearly all of a deleted text, in the file.
                    f"PRAGMA secure_delete={'ON' if self._erase else 'FAST'};"
                    + "".join(f"CREATE {definition};" for definition in self._definitions)
                )
        except (OSError, *SQLITE_ERRORS) as error:
            self._file = self._file if _is_damage(error) else -1
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> ConnectorError:
        if _is_damage(error):
            return self.damaged(error)
        if isinstance(error, OSError):
            return FatalError(f"Cannot open {self._path}: {error}. Check data_dir.")
        if code_of(error) in _NO_ROOM:
            return UnavailableError(
                f"Cannot use {self._path}: {error}. Check that its disk has room and that we may write there."
            )
        kind = UnavailableError if isinstance(error, sqlite3.OperationalError) else FatalError
        return kind(f"Cannot use {self._path}: {error}.")


class _ReplacedError(UnavailableError):
    pass


class Replaceable(Database):
    """For what the workers can make again. A damaged file gives way to an empty one, which every process then uses."""

    def __init__(self, path: Path, *, erase: bool = False) -> None:
        with suppress(_ReplacedError):
            super().__init__(path, erase=erase)

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with suppress(_ReplacedError):
            self._follow()
            return super().read(sql, parameters)
        self._follow()
        return super().read(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        self._follow()
        with super().transaction() as connection:
            yield connection

    def damaged(self, cause: object) -> ConnectorError:
        told = f"{self._path} was damaged ({cause}), and has been emptied. What it held is made again as it is needed."
        with FileLock(self._path.with_suffix(".lock")):
            if not self._is_gone():
                self._path.unlink()
                log.warning("%s", told)
        return _ReplacedError(told, 0.0)

    def _follow(self) -> None:
        if self._is_gone():
            self._connection.close()
            self._open()
