"""Keeps the trail in PostgreSQL: one trail for replicas on several hosts."""

from collections.abc import Collection, Sequence
from contextlib import closing
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from app.audit.db import postgres_scrubbing
from app.audit.db.database import TIMEOUT_SECONDS, Columns, Connection, Database, Row, Table
from app.audit.errors import AuditError, AuditUnavailableError

_DEFAULTS = {
    "application_name": "clinfer",
    "connect_timeout": 3,
    # These notice a host that vanished without closing its connections.
    "tcp_user_timeout": TIMEOUT_SECONDS * 1000,
    "keepalives_idle": TIMEOUT_SECONDS,
    "keepalives_interval": 1,
    "keepalives_count": 3,
}
# The second time-out frees the writers' lock from a replica that froze while holding it.
# With no statistics on personal columns, the planner takes a look-up for a large job.
_SETTINGS = f"""
    SET statement_timeout = '{TIMEOUT_SECONDS}s';
    SET idle_in_transaction_session_timeout = '{TIMEOUT_SECONDS}s';
    SET jit = off;
    SET max_parallel_workers_per_gather = 0;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""


class PostgreSQL(Database):
    list_tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._parameters: dict[str, Any] = _DEFAULTS | _parse(url) | {"client_encoding": "UTF8"}
        self.name = f"PostgreSQL database {self._parameters.get('dbname', '')}".strip()
        self.types = {"int8": "bigint", "text": 'text COLLATE "C"', "bytea": "bytea"}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the same database, with connections of its own."""
        return PostgreSQL, (self._url,)

    def connect(self) -> "PostgreSQLConnection":
        try:
            raw = psycopg.connect(autocommit=True, **self._parameters)
        except psycopg.Error as error:
            raise self.failure(error) from None
        connection = PostgreSQLConnection(self, raw)
        try:
            # In another encoding, one caller's reference could fail everyone's records.
            if raw.info.parameter_status("server_encoding") != "UTF8":
                raise AuditError(f"{self.name} must be created with ENCODING 'UTF8'.")
            connection.script(_SETTINGS)
        except AuditError:
            connection.close()
            raise
        return connection

    def without_statistics(self, table: Table, columns: Sequence[str]) -> list[str]:
        kinds = dict(zip(table.columns, table.kinds, strict=True))
        # Giving a column the type that it has rewrites nothing, and drops the samples so far.
        changes = (
            f'ALTER "{column}" TYPE {self.types[kinds[column].split()[0]]}, '
            f'ALTER "{column}" SET STATISTICS 0'
            for column in columns
        )
        return [f"ALTER TABLE {table.name} {', '.join(changes)}"]

    def flush_log(self) -> None:
        """Left to the server's own checkpoints."""

    def flush_long_log(self) -> None:
        """Left to the server's own checkpoints."""

    def tidy(self) -> None:
        """Left to autovacuum, which has no time-out to meet."""

    def scrub_pauses_service(self) -> bool:
        return postgres_scrubbing.must_lock_tables(self)

    def scrub(self, traces: Collection[bytes] | None = None) -> str | None:
        with closing(self.connect()) as connection:
            return postgres_scrubbing.scrub(connection)

    def failure(self, error: psycopg.Error) -> AuditUnavailableError:
        # The first line alone: the details of an error can quote a row.
        cause = (error.diag.message_primary or str(error)).partition("\n")[0]
        return AuditUnavailableError(f"The audit trail in {self.name} cannot be used: {cause}.")


def _parse(url: str) -> dict[str, Any]:
    """The URL's parts. Where it is malformed, libpq's messages would quote the password."""
    try:
        parts = conninfo_to_dict(url)
        if not any("@" in str(parts.get(part)) for part in ("host", "port", "dbname")):
            return parts
    except (psycopg.Error, UnicodeError):
        pass
    raise AuditError(
        "The audit URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and percent-encode any of @ / % or a space in the password."
    )


class PostgreSQLConnection(Connection):
    def __init__(self, database: PostgreSQL, raw: psycopg.Connection[Row]) -> None:
        super().__init__()
        self._database = database
        self._raw = raw

    def run(self, sql: str, *values: object) -> list[Row]:
        try:
            cursor = self._raw.execute(sql.replace("?", "%s"), values, binary=True)
            return [] if cursor.rownumber is None else cursor.fetchall()
        except psycopg.Error as error:
            raise self._database.failure(error) from None

    def script(self, sql: str) -> None:
        """Run several statements in one round trip."""
        try:
            self._raw.execute(sql, prepare=False)
        except psycopg.Error as error:
            raise self._database.failure(error) from None

    def insert_columns(self, table: Table, columns: Columns) -> None:
        try:
            with self._raw.cursor().copy(f"COPY {table.target} FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types([kind.split()[0] for kind in table.kinds])
                for row in zip(*columns, strict=True):
                    copy.write_row(row)
        except TypeError:  # From a SQLite backup, where an edit can change a value's type.
            raise AuditError(
                f"A row of {table.name} is too damaged for PostgreSQL to hold."
            ) from None
        except psycopg.Error as error:
            raise self._database.failure(error) from None

    def begin(self) -> None:
        self.script(f"BEGIN ISOLATION LEVEL READ COMMITTED; {postgres_scrubbing.LOCK_OUT_WRITERS}")

    def rollback(self) -> None:
        self.script("ROLLBACK")

    def close(self) -> None:
        self._raw.close()
