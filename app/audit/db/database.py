"""Defines what the store needs of a database, and the pooling that both kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from app.audit.errors import AuditUnavailableError

TIMEOUT_SECONDS = 5

Row = tuple[Any, ...]
Columns = list[Sequence[Any]]
T = TypeVar("T")


class Table(NamedTuple):
    name: str
    columns: tuple[str, ...]
    kinds: tuple[str, ...]
    """Each column's type and constraints."""

    @property
    def target(self) -> str:
        """The table and its columns, for INSERT or COPY."""
        quoted = ", ".join(f'"{column}"' for column in self.columns)
        return f"{self.name} ({quoted})"


class Connection(ABC):
    """Used by one thread at a time. Every failure is an AuditUnavailableError."""

    def __init__(self) -> None:
        # Per connection, because a new one may find a database that was restored meanwhile.
        self.stored_models: set[str] = set()

    @abstractmethod
    def run(self, sql: str, *values: object) -> list[Row]:
        """Run one statement, with `?` for each value."""

    @abstractmethod
    def insert_columns(self, table: Table, columns: Columns) -> None:
        """Add one or more whole rows, the quickest way."""

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            self.insert_columns(table, [*zip(*rows, strict=True)])

    @abstractmethod
    def begin(self) -> None:
        """Start a transaction that excludes every other writer."""

    @abstractmethod
    def rollback(self) -> None:
        """Undo the open transaction, if any. Fails on a connection that is lost."""

    @abstractmethod
    def close(self) -> None: ...


class Database(ABC):
    name: str  # For messages. It holds no password.
    types: dict[str, str]  # The SQL for each type that the schema names.
    list_tables: str
    stored_by_key = ""  # The option that keeps a table's rows in its primary key's index.

    def __init__(self) -> None:
        self._idle: list[Connection] = []

    @abstractmethod
    def connect(self) -> Connection: ...

    @abstractmethod
    def without_statistics(self, table: Table, columns: Sequence[str]) -> list[str]:
        """The statements that keep samples of these columns out of the query planner's tables."""

    @abstractmethod
    def flush_log(self) -> None:
        """Copy to the main file the records that only a side file holds, which may get removed."""

    @abstractmethod
    def flush_long_log(self) -> None:
        """Flush the log if it is long, so that a later commit will not have to."""

    @abstractmethod
    def tidy(self) -> None:
        """Clear as much of deleted rows as can be done with no pause in service."""

    @abstractmethod
    def scrub(self, traces: Collection[bytes] | None = None) -> str | None:
        """Clear the files of all deleted rows, or at least of those that begin with `traces`.

        It may rewrite the trail, while writers wait. Gives what is left for an administrator.
        """

    def scrub_pauses_service(self) -> bool:
        """Whether clearing the files of one person is sure to make predictions wait for long."""
        return False

    def run(self, sql: str, *values: object) -> list[Row]:
        """Run one statement that is safe to repeat, outside any transaction."""
        connection, rows = self._start(lambda connection: connection.run(sql, *values))
        self._idle.append(connection)
        return rows

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Be the only writer until the block ends, when its work is durable."""
        connection, _ = self._start(lambda connection: connection.begin())
        try:
            yield connection
            connection.run("COMMIT")
        except BaseException:
            self._salvage(connection)
            raise
        self._idle.append(connection)

    def close(self) -> None:
        while connection := self._take():
            connection.close()

    def _start(self, step: Callable[[Connection], T]) -> tuple[Connection, T]:
        """Take a first step, passing over connections that died while they were idle."""
        while True:
            idle = self._take()
            connection = idle or self.connect()
            try:
                return connection, step(connection)
            except AuditUnavailableError:
                if self._salvage(connection) or not idle:
                    raise

    def _take(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _salvage(self, connection: Connection) -> bool:
        try:
            connection.rollback()
        except AuditUnavailableError:
            connection.close()
            return False
        self._idle.append(connection)
        return True
