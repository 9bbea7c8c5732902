"""The tables, and their version."""

from app.audit.chain import ORIGIN
from app.audit.db.database import Connection, Database
from app.audit.errors import AuditError

VERSION = 1

TABLES = {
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
}
_INDEXES = (
    "audit_records_id ON audit_records (id)",
    "audit_records_purge ON audit_records (sequence) WHERE kind = 'purge'",
    "audit_tokens_expires ON audit_tokens (expires)",
)


def prepare(database: Database, *, create: bool) -> None:
    """Check the schema's version, after making the tables if they are absent and wanted."""
    if not _exists(database, database):
        if not create:
            raise missing(database.name)
        with database.transaction() as connection:
            if not _exists(database, connection):  # Another process may have come first.
                _create(database, connection)
    check_version(database)


def missing(place: object) -> AuditError:
    return AuditError(f"There is no audit trail in {place}. Check --state and --audit.")


def check_version(database: Database) -> None:
    [(version,)] = database.run("SELECT max(version) FROM audit_schema")
    if version != VERSION:
        raise AuditError(
            f"The audit trail in {database.name} has schema version {version}, and this release "
            f"reads version {VERSION}. Upgrade clinfer."
        )


def _exists(database: Database, reader: Database | Connection) -> bool:
    return ("audit_schema",) in reader.run(database.list_tables)


def _create(database: Database, connection: Connection) -> None:
    for table, columns in TABLES.items():
        definitions = (
            f"{name} {' '.join(database.types.get(word, word) for word in kind.split())}"
            for name, kind in columns.items()
        )
        connection.run(f"CREATE TABLE {table} ({', '.join(definitions)})")
    for index in _INDEXES:
        connection.run(f"CREATE INDEX {index}")
    connection.insert("audit_schema", [(VERSION,)])
    connection.insert("audit_head", [ORIGIN])
    connection.insert("audit_probe", [(b"",)])
