"""Keeps the trail in SQLite: one owner-only file, shared by the processes of one host.

apsw's wheel carries its own SQLite. Python's module uses the system's, and versions up to 3.51.2
can lose a committed write when one connection writes while another checkpoints.
"""

import itertools
import os
import struct
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import apsw

from app.audit.db.database import TIMEOUT_SECONDS, Columns, Connection, Database, Row, Table
from app.audit.errors import AuditError, AuditUnavailableError

OLDEST_SAFE_VERSION = (3, 51, 3)

_LOG, _LOG_INDEX = "-wal", "-shm"
_READ_DATABASE, _READ_LOG = 0, 1
_ABSENT = -1  # In place of an inode number.
_RETRY_SECONDS = 0.0003
_PAGES_PER_READ = 256
_PAGE_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # By a b-tree page's first byte.
_ROWS_PER_INSERT = (256, 32)  # Or else what is left. With few sizes, few statements are compiled.
_STATEMENTS_KEPT = 256
_LONG_LOG_PAGES = 200  # The next commit waits for a checkpoint, so each is kept short.
_SETTINGS = (
    "page_size = 8192",  # The least work for each commit, with records of 0.5 to 1.5 kB.
    "synchronous = FULL",
    "fullfsync = ON",  # macOS's plain fsync leaves data in the drive's cache.
    "secure_delete = ON",
    "temp_store = MEMORY",
    f"wal_autocheckpoint = {4 * _LONG_LOG_PAGES}",
    "journal_size_limit = 16777216",
)


class SQLite(Database):
    list_tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
    stored_by_key = "WITHOUT ROWID"

    def __init__(self, path: Path, *, shared: bool = True) -> None:
        """A file that is not `shared` has no write-ahead log, so it is whole on its own."""
        super().__init__()
        _check_library()
        self.path = path.absolute()
        self.name = str(path)
        self.types = {"int8": "INTEGER", "text": "TEXT", "bytea": "BLOB"}
        self.shared = shared
        self._inodes = {str(self.path): path.stat().st_ino}
        self._keeper: SQLiteConnection | None = None
        self._keeper_lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the same file, with connections of its own."""
        return partial(SQLite, shared=self.shared), (self.path,)

    @classmethod
    def create(cls, path: Path, *, shared: bool = True) -> "SQLite":
        """Open the file, making it first if need be. SQLite's side files copy its permissions."""
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Exclusively: closing a file that SQLite has open would drop this process's locks on it.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        for file in (path, Path(f"{path}{_LOG}"), Path(f"{path}{_LOG_INDEX}")):
            with suppress(FileNotFoundError):
                if file.stat().st_mode & 0o077:
                    file.chmod(0o600)
        return cls(path, shared=shared)

    def connect(self) -> Connection:
        self.check_in_place()
        with self._keeper_lock:
            if self.shared and self._keeper is None:
                # SQLite removes its side files with the last connection. While this one stays
                # open, only somebody else can have removed them.
                self._keeper = SQLiteConnection(self)
                side_files = (f"{self.path}{_LOG}", f"{self.path}{_LOG_INDEX}")
                self._inodes = self._inodes | {file: _inode(file) for file in side_files}
        return SQLiteConnection(self)

    def close(self) -> None:
        super().close()
        if keeper := self._keeper:
            keeper.close()
            self._keeper = None
            self._inodes = {str(self.path): self._inodes[str(self.path)]}

    def without_statistics(self, table: Table, columns: Sequence[str]) -> list[str]:
        return []  # SQLite gathers none unless it is asked to.

    def flush_log(self) -> None:
        with self.transaction():
            pass  # It checks that the log can be trusted.
        with suppress(AuditUnavailableError):  # On a full disk, the log goes on holding them.
            self.run("PRAGMA wal_checkpoint(PASSIVE)")

    def flush_long_log(self) -> None:
        with suppress(AuditUnavailableError):
            [(_, pages, copied)] = self.run("PRAGMA wal_checkpoint(NOOP)")
            if pages - copied >= _LONG_LOG_PAGES:
                self.flush_log()

    def tidy(self) -> None:
        with suppress(AuditError):  # Later records will overwrite the log.
            self._empty_log()

    def scrub(self, traces: Collection[bytes] | None = None) -> None:
        """`secure_delete` zeroes a row where it lies, but not always where it lay before."""
        if traces is None or self._has_stray_copy(traces):
            self.run("VACUUM")
            self._empty_log()

    def _has_stray_copy(self, traces: Collection[bytes]) -> bool:
        self._empty_log()
        with closing(SQLiteConnection(self)) as connection:
            leftovers = b"\0".join(connection.unused_bytes())
        return any(trace in leftovers for trace in traces)

    def _empty_log(self) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise AuditError(
                    f"Another program is reading {self.name}, so its log cannot be emptied."
                )
            time.sleep(_RETRY_SECONDS)

    def displaced(self) -> list[str]:
        """The files that are no longer the ones that this process has open."""
        return [file for file, inode in self._inodes.items() if _inode(file) != inode]

    def check_in_place(self) -> None:
        """SQLite would go on writing to a deleted file, and every such record would be lost."""
        if displaced := self.displaced():
            self._rescue_log()
            name = Path(displaced[0]).name
            raise self.failure(
                f"{name} was moved or replaced while in use. Put it back, or restart"
            )

    def _rescue_log(self) -> None:
        """Copy into the main file the records that only a deleted log holds."""
        log, index = f"{self.path}{_LOG}", f"{self.path}{_LOG_INDEX}"
        if not self._keeper or log not in self.displaced():
            return
        # If another process has begun a log of its own, ours is out of date and would do harm.
        with suppress(FileNotFoundError):
            if Path(log).stat().st_size:
                return
        if _inode(index) in (_ABSENT, self._inodes[index]):
            with self._keeper_lock:
                self._keeper.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def may_checkpoint_on_close(self) -> bool:
        """Closing would otherwise trust side files that are no longer the database's."""
        with suppress(AuditUnavailableError):
            self._rescue_log()
        return not set(self.displaced()) - {str(self.path)}

    def failure(self, cause: object) -> AuditUnavailableError:
        return AuditUnavailableError(f"The audit trail in {self.name} cannot be used: {cause}.")


def _inode(file: str) -> int:
    try:
        return os.stat(file).st_ino  # noqa: PTH116 - before every commit
    except OSError:
        return _ABSENT


def _check_library() -> None:
    """An apsw that was built from source may use the system's SQLite."""
    version = apsw.sqlite_lib_version()
    if tuple(map(int, version.split("."))) < OLDEST_SAFE_VERSION:
        raise AuditError(
            f"apsw was built with SQLite {version}, which can lose committed records. "
            "Install its wheel: pip install --force-reinstall --only-binary apsw apsw"
        )


class SQLiteConnection(Connection):
    def __init__(self, database: SQLite) -> None:
        super().__init__()
        self._database = database
        try:  # Never a new, empty file.
            self._raw = apsw.Connection(
                str(database.path), apsw.SQLITE_OPEN_READWRITE, statementcachesize=_STATEMENTS_KEPT
            )
        except apsw.Error as error:
            raise database.failure(error) from None
        try:
            for setting in _SETTINGS:
                self.run(f"PRAGMA {setting}")
            if database.shared:
                self.run("PRAGMA journal_mode = WAL")
                self.run("PRAGMA schema_version")  # A read, which opens the side files.
        except AuditUnavailableError:
            self._raw.close()
            raise

    def run(self, sql: str, *values: Any) -> list[Row]:
        # SQLite's own waiting backs off to 100 ms, which lets one busy worker starve the others.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            try:
                return self._raw.execute(sql, values).fetchall()
            except (apsw.Error, UnicodeDecodeError) as error:
                if not isinstance(error, apsw.BusyError) or time.monotonic() > deadline:
                    raise self._database.failure(error) from None
            time.sleep(_RETRY_SECONDS)

    def insert_columns(self, table: Table, columns: Columns) -> None:
        """Many rows a statement: executemany would give up the GIL, and wait for it, at each row.

        Binding is half of the work, so a value that all the rows share is bound once.
        """
        start, count = 0, len(columns[0])
        varies = tuple([it[0] != it[-1] or it.count(it[0]) < count for it in columns])
        shared = [column[0] for column, varying in zip(columns, varies, strict=True) if not varying]
        differing = list(itertools.compress(columns, varies))
        while left := count - start:
            rows = next((size for size in _ROWS_PER_INSERT if size <= left), left)
            values: list[Any] = [None] * (rows * len(differing))
            for at, column in enumerate(differing):
                values[at :: len(differing)] = column[start : start + rows]
            self.run(_insert(table, varies, rows), *shared, *values)
            start += rows

    def unused_bytes(self) -> Iterator[bytes]:
        """Whatever is not zero between each page's pointers and its rows, in the main file.

        A row that SQLite moves can leave a copy there, which later rows overwrite from its end.
        See "B-tree Pages" in https://www.sqlite.org/fileformat2.html.
        """
        [(size,)], [(count,)] = self.run("PRAGMA page_size"), self.run("PRAGMA page_count")
        for first in range(1, count, _PAGES_PER_READ):
            _, pages = self._raw.read("main", _READ_DATABASE, first * size, _PAGES_PER_READ * size)
            for start in range(0, len(pages), size):
                if header := _PAGE_HEADER_BYTES.get(pages[start]):
                    cells, content = struct.unpack_from(">HH", pages, start + 3)
                    gap = pages[start + header + 2 * cells : start + content]
                    if gap.count(0) < len(gap):
                        yield gap.strip(b"\0")

    def begin(self) -> None:
        self._database.check_in_place()
        if self._log_was_emptied():
            raise self._database.failure(
                f"{self._database.path.name}{_LOG} was emptied while in use, and the newest "
                "records may be lost. Restart, then run `clinfer audit verify` with an anchor"
            )
        self.run("BEGIN IMMEDIATE")

    def _log_was_emptied(self) -> bool:
        """In place, as logrotate does. SQLite would write on, past a hole in the log."""
        if not self._database.shared or self._log_has_header():
            return False
        [(_, pages, _)] = self.run("PRAGMA wal_checkpoint(NOOP)")
        return pages > 0 and not self._log_has_header()  # Another writer may have just begun it.

    def _log_has_header(self) -> bool:
        try:
            return any(self._raw.read("main", _READ_LOG, 0, 4)[1])
        except apsw.Error as error:
            raise self._database.failure(error) from None

    def rollback(self) -> None:
        if self._raw.in_transaction:
            self.run("ROLLBACK")

    def close(self) -> None:
        may_checkpoint = False
        with suppress(AuditUnavailableError):
            may_checkpoint = (
                self._database.may_checkpoint_on_close() and not self._log_was_emptied()
            )
        self._raw.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, not may_checkpoint)
        self._raw.close()


@lru_cache(_STATEMENTS_KEPT)
def _insert(table: Table, varies: tuple[bool, ...], rows: int) -> str:
    numbers = itertools.count(1)
    selected = ",".join(f"column{next(numbers)}" if varying else "?" for varying in varies)
    values = ",".join([f"({','.join('?' * sum(varies)) or 'NULL'})"] * rows)
    # OR FAIL spares the statement a journal of its own; a failure undoes the whole transaction.
    return f"INSERT OR FAIL INTO {table.target} SELECT {selected} FROM (VALUES {values})"
