"""SQLite: one owner-only file, shared by the processes of one host."""

import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

from app.audit.chain import Row
from app.audit.db.database import TIMEOUT_SECONDS, Connection, Database
from app.audit.errors import AuditUnavailableError

_ROWS_PER_INSERT = 64
_SETTINGS = (
    "page_size = 16384",
    "synchronous = FULL",
    "fullfsync = ON",  # macOS's plain fsync leaves data in the drive's cache.
    "secure_delete = ON",
    "temp_store = MEMORY",
    "wal_autocheckpoint = 250",
    "journal_size_limit = 16777216",
)


class SQLite(Database):
    list_tables = "SELECT name FROM sqlite_master WHERE type = 'table'"

    def __init__(self, path: Path, *, shared: bool = True) -> None:
        """A file that is not `shared` has no write-ahead log, so it is whole on its own."""
        super().__init__()
        self.path = path.absolute()
        self.name = str(path)
        self.types = {"int8": "INTEGER", "text": "TEXT", "bytea": "BLOB"}
        self.shared = shared
        self._inode = path.stat().st_ino

    @classmethod
    def create(cls, path: Path, *, shared: bool = True) -> "SQLite":
        """Open the file, making it first if need be. SQLite's side files copy its permissions."""
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Exclusively: closing a file that SQLite has open would drop this process's locks on it.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
            with suppress(FileNotFoundError):
                if file.stat().st_mode & 0o077:
                    file.chmod(0o600)
        return cls(path, shared=shared)

    def connect(self) -> Connection:
        connection = _Connection(self)
        try:
            for setting in _SETTINGS:
                connection.run(f"PRAGMA {setting}")
            if self.shared:
                connection.run("PRAGMA journal_mode = WAL")
        except AuditUnavailableError:
            connection.close()
            raise
        return connection

    def scrub(self) -> None:
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def check_in_place(self) -> None:
        """SQLite would go on writing to a deleted file, and every such record would be lost."""
        with suppress(OSError):
            if self.path.stat().st_ino == self._inode:
                return
        raise self.failure("it was moved or replaced while in use. Put it back, or restart")

    def failure(self, cause: object) -> AuditUnavailableError:
        return AuditUnavailableError(f"The audit trail in {self.name} cannot be used: {cause}.")


class _Connection(Connection):
    def __init__(self, database: SQLite) -> None:
        super().__init__()
        self._database = database
        uri = f"{database.path.as_uri()}?mode=rw"  # Never a new, empty file.
        try:
            self._raw = sqlite3.connect(
                uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise database.failure(error) from None

    def run(self, sql: str, *values: object) -> list[Row]:
        # SQLite's own waiting backs off to 100 ms, which lets one busy worker starve the others.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            try:
                return self._raw.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise self._database.failure(error) from None
            time.sleep(0.0003)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        # Many rows a statement: executemany would give up the GIL, and wait for it, at every row.
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            some = rows[start : start + _ROWS_PER_INSERT]
            self.run(_insert(table, len(some[0]), len(some)), *chain.from_iterable(some))

    def begin(self) -> None:
        self._database.check_in_place()
        self.run("BEGIN IMMEDIATE")

    def rollback(self) -> None:
        if self._raw.in_transaction:
            self.run("ROLLBACK")

    def close(self) -> None:
        self._raw.close()


@cache
def _insert(table: str, columns: int, rows: int) -> str:
    # OR FAIL spares the statement a journal of its own; a failure undoes the whole transaction.
    row = f"({','.join('?' * columns)})"
    return f"INSERT OR FAIL INTO {table} VALUES {','.join([row] * rows)}"
