"""Opens either database, and writes records, model files and used tokens to it."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Self

from app.audit.chain import HASH, SEQUENCE, Digested, Link, digested, linked
from app.audit.db import schema
from app.audit.db.database import Connection, Database, Row
from app.audit.db.sqlite import SQLite
from app.audit.entry import Entry
from app.audit.errors import AuditError

FILE_NAME = "audit.db"
OFF = "off"

# A token outlives its expiry here by more than any replica's clock should be wrong.
_TOKEN_GRACE_SECONDS = 3600


class Store:
    """Synchronous, and safe to share between threads. Open one in each process."""

    def __init__(self, database: Database, *, create: bool, upgrade: bool = True) -> None:
        """Without `upgrade`, an older trail stays as it is, for its release, and is only read."""
        self.database = database
        try:
            self.version = schema.read_version(database, database)
            if not self.version and not create:
                raise schema.missing(database.name)
            if upgrade:
                self.upgrade()
        except AuditError:
            database.close()
            raise

    def upgrade(self, version: int = schema.VERSION) -> None:
        if self.version < version:
            schema.migrate(self.database, version)
            self.version = version

    def check_version(self) -> None:
        if schema.read_version(self.database, self.database) != self.version:
            raise AuditError(f"{self.database.name} was upgraded meanwhile. Run the command again.")

    def select(self, table: str, columns: Sequence[str] | None = None) -> str:
        """SQL for these columns, or all, with NULL for each that an older trail lacks."""
        known, present = (schema.tables(v)[table].columns for v in (schema.VERSION, self.version))
        sql = {column: f'"{column}"' if column in present else "NULL" for column in known}
        return ", ".join(sql[column] for column in columns or known)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def append(self, entries: Sequence[Row], model_files: Mapping[str, bytes] = {}) -> None:
        """Store the entries and the model files that they name, durably, all or none."""
        ready = digested(entries) if entries else None
        with self.database.transaction() as connection:
            stored = connection.stored_models
            for version in model_files.keys() - stored:
                connection.run(
                    "INSERT INTO audit_models VALUES (?, ?) ON CONFLICT DO NOTHING",
                    version,
                    model_files[version],
                )
            if ready:
                add_to_chain(connection, ready)
        stored.update(model_files)

    def model_file(self, version: str) -> bytes | None:
        rows = self.database.run("SELECT content FROM audit_models WHERE version = ?", version)
        return rows[0][0] if rows else None

    def claim_token(self, issuer: str, jti: str, expires: float) -> bool:
        """Whether this is the token's first use, on any replica. `expires` is in Unix seconds."""
        name = sha256(json.dumps([issuer, jti]).encode()).digest()
        with self.database.transaction() as connection:
            forgettable = int(time.time()) - _TOKEN_GRACE_SECONDS
            connection.run("DELETE FROM audit_tokens WHERE expires < ?", forgettable)
            if connection.run("SELECT 1 FROM audit_tokens WHERE hash = ?", name):
                return False
            until = int(min(max(expires, 0), 2**62))
            connection.run("INSERT INTO audit_tokens VALUES (?, ?)", name, until)
        return True

    def probe(self, size: int) -> None:
        """Fail unless `size` bytes can be made durable now."""
        self.check_version()
        self.database.flush_log()  # First, so that no prediction waits for the log to start anew.
        with self.database.transaction() as connection:
            connection.run("UPDATE audit_probe SET filler = ?", os.urandom(size))


def read_head(reader: Connection | Database) -> Link:
    rows = reader.run("SELECT sequence, hash FROM audit_head")
    if len(rows) != 1 or tuple(map(type, rows[0])) != (int, bytes):
        raise AuditError("The audit trail's head was removed or altered. Restore a backup.")
    return Link(*rows[0])


def extend(connection: Connection, entries: Sequence[Entry]) -> None:
    """Add records to the chain, within the caller's transaction."""
    if entries:
        add_to_chain(connection, digested(entries))


def add_to_chain(connection: Connection, entries: Digested) -> None:
    columns = linked(read_head(connection), entries)
    connection.insert_columns(schema.tables()["audit_records"], columns)
    head = columns[SEQUENCE][-1], columns[HASH][-1]
    connection.run("UPDATE audit_head SET sequence = ?, hash = ?", *head)


def open_store(state: Path, url: str | None, *, create: bool = True, upgrade: bool = True) -> Store:
    """PostgreSQL at `url`, or else SQLite in the state folder, which also serves 'off'."""
    if url and url != OFF:
        if not url.startswith(("postgresql://", "postgres://")):
            raise AuditError("--audit (CLINFER_AUDIT) must be a postgresql:// URL, or 'off'.")
        from app.audit.db.postgres import PostgreSQL

        return Store(PostgreSQL(url), create=create, upgrade=upgrade)
    path = state.expanduser() / FILE_NAME
    if not create and not path.exists():
        raise schema.missing(path.parent)
    return Store(SQLite.create(path) if create else SQLite(path), create=create, upgrade=upgrade)
