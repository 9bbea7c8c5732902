"""Defines the tables as numbered migrations, and brings a database up to the newest.

A released migration never changes. Each only adds tables and empty columns, so it takes a moment
however long the trail is, and an older trail can be read as it stands.
"""

import logging
from functools import cache
from typing import NamedTuple

from app.audit.db.database import Connection, Database, Table
from app.audit.errors import AuditError, NoTrailError

logger = logging.getLogger("clinfer.audit")


class Migration(NamedTuple):
    columns: dict[str, dict[str, str]]
    """By table, which is made if it is new."""
    statements: tuple[str, ...] = ()
    compound_keys: dict[str, str] = {}
    personal: dict[str, tuple[str, ...]] = {}
    """The columns whose values the database must not copy into its own statistics."""


MIGRATIONS = {
    1: Migration(
        columns={
            "audit_schema": {"version": "int8 NOT NULL"},
            "audit_records": {
                "id": "text NOT NULL",
                "time_us": "int8 NOT NULL",
                "kind": "text NOT NULL",
                "caller": "text NOT NULL",
                "route": "text NOT NULL",
                "task": "text",
                "model": "text",
                "model_version": "text",
                "reference": "text",
                "input": "bytea NOT NULL",
                "result": "bytea NOT NULL",
                "hash": "bytea NOT NULL",
                "sequence": "int8 PRIMARY KEY",
            },
            # Where the chain ends, so that removing the newest records shows too.
            "audit_head": {"sequence": "int8 NOT NULL", "hash": "bytea NOT NULL"},
            "audit_models": {"version": "text PRIMARY KEY", "content": "bytea NOT NULL"},
            "audit_keys": {
                "name": "text NOT NULL",
                "hash": "bytea PRIMARY KEY",
                "added_us": "int8 NOT NULL",
                "revoked_us": "int8",
            },
            "audit_tokens": {"hash": "bytea PRIMARY KEY", "expires": "int8 NOT NULL"},
            "audit_probe": {"filler": "bytea NOT NULL"},
        },
        statements=(
            "CREATE INDEX audit_records_id ON audit_records (id)",
            "CREATE INDEX audit_records_purge ON audit_records (sequence) WHERE kind = 'purge'",
            "CREATE INDEX audit_tokens_expires ON audit_tokens (expires)",
        ),
    ),
    2: Migration(
        columns={
            "audit_records": {
                "patient": "text",
                "side": "text",
                "lesion": "text",
                "date": "text",
                "groups": "text",
                "user": "text",
                "example": "int8",
                "prediction": "text",
                "salt": "text",
            },
            "audit_keys": {"rights": "text"},
            # What must outlive a purge, such as a choice of model. Never a patient's values.
            "audit_state": {
                "topic": "text NOT NULL",
                "name": "text NOT NULL",
                "value": "bytea NOT NULL",
                "expires_us": "int8",
            },
            # The search index, which app.audit.index explains.
            "audit_head": {"unindexed_span": "int8 NOT NULL DEFAULT 0"},
            "audit_names": {
                "span": "int8 NOT NULL",
                "name": "text NOT NULL",
                "sequence": "int8 NOT NULL",
            },
            "audit_spans": {
                "span": "int8 NOT NULL",
                "kind": "text NOT NULL",
                "task": "text",
                "caller": "text NOT NULL",
                "first_us": "int8 NOT NULL",
                "last_us": "int8 NOT NULL",
                "sequences": "text NOT NULL",
            },
        },
        statements=("CREATE INDEX audit_spans_span ON audit_spans (span)",),
        compound_keys={"audit_state": "topic, name", "audit_names": "span, name, sequence"},
        personal={
            "audit_records": (
                *("id", "time_us", "reference", "input", "result"),
                *("patient", "lesion", "date", "groups", "prediction", "salt"),
            ),
            "audit_names": ("name",),
            "audit_spans": ("first_us", "last_us", "sequences"),
        },
    ),
}
VERSION = max(MIGRATIONS)


@cache
def tables(version: int = VERSION) -> dict[str, Table]:
    """The tables of that version, by name. A record's hash and number always come last."""
    merged: dict[str, dict[str, str]] = {}
    for number in range(1, version + 1):
        for name, added in MIGRATIONS[number].columns.items():
            merged[name] = merged.get(name, {}) | added
    if records := merged.get("audit_records"):
        records |= {column: records.pop(column) for column in ("hash", "sequence")}
    return {
        name: Table(name, tuple(kinds), tuple(kinds.values())) for name, kinds in merged.items()
    }


def read_version(database: Database, reader: Connection | Database) -> int:
    """0 where there is no trail yet. One from a later release is refused."""
    if ("audit_schema",) not in reader.run(database.list_tables):
        return 0
    [(version,)] = reader.run("SELECT max(version) FROM audit_schema")
    if version not in MIGRATIONS:
        raise AuditError(
            f"The audit trail in {database.name} has schema version {version}, and this release "
            f"reads up to version {VERSION}. Upgrade clinfer."
        )
    return int(version)


def migrate(database: Database, target: int = VERSION) -> None:
    """Apply the migrations that are due, all or none."""
    with database.transaction() as connection:
        current = read_version(database, connection)  # Another process may have come first.
        for number in range(current + 1, target + 1):
            _apply(database, connection, number)
        if not current:
            connection.run("INSERT INTO audit_head (sequence, hash) VALUES (0, ?)", bytes(32))
            connection.run("INSERT INTO audit_probe VALUES (?)", b"")
    if 0 < current < target:
        logger.warning(
            "The audit trail in %s now has schema version %d. Older releases cannot use it.",
            database.name,
            target,
        )


def _apply(database: Database, connection: Connection, number: int) -> None:
    migration = MIGRATIONS[number]
    for name, added in migration.columns.items():
        definitions = [
            f'"{column}" {" ".join(database.types.get(word, word) for word in kind.split())}'
            for column, kind in added.items()
        ]
        if name in tables(number - 1):
            for definition in definitions:
                connection.run(f"ALTER TABLE {name} ADD COLUMN {definition}")
        elif key := migration.compound_keys.get(name):
            body = f"{', '.join(definitions)}, PRIMARY KEY ({key})"
            connection.run(f"CREATE TABLE {name} ({body}) {database.stored_by_key}")
        else:
            connection.run(f"CREATE TABLE {name} ({', '.join(definitions)})")
    for statement in migration.statements:
        connection.run(statement)
    for name, columns in migration.personal.items():
        for statement in database.without_statistics(tables(number)[name], columns):
            connection.run(statement)
    connection.run("INSERT INTO audit_schema VALUES (?)", number)


def missing(place: object) -> NoTrailError:
    return NoTrailError(f"There is no audit trail in {place}. Check --state and --audit.")
