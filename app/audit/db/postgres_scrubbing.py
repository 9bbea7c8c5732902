"""Clears PostgreSQL's files of removed rows, while predictions go on being stored.

A plain VACUUM frees a row's space and leaves its bytes, so the tables must be rewritten. VACUUM
FULL would lock them for as long as that takes. Instead they are copied, in one transaction, and
writers wait only while the newest rows are added and the copies take the tables' places.
"""

import time

from app.audit.db.database import TIMEOUT_SECONDS, Connection, Database
from app.audit.errors import AuditError, AuditUnavailableError

LOCK_OUT_WRITERS = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'clinfer')})"

_BE_THE_ONLY_SCRUBBER = f"SELECT pg_try_advisory_lock({int.from_bytes(b'scrub')})"
# Apart from erasures and purges, each only grows, in the order of this column.
_COPIED = {"audit_records": "sequence", "audit_names": "span", "audit_spans": "span"}
_PASSES_BEFORE_LOCKING = 3  # Each copies what was written during the one before.
_POLL_SECONDS = 0.05
_LOG_REMAINS = (
    "PostgreSQL's write-ahead log may hold the old rows until it is overwritten. To clear it now, "
    "an administrator sets wal_recycle = off, then runs: SELECT pg_switch_wal(); CHECKPOINT;"
)
_HAS_WHAT_A_COPY_LACKS = """
    SELECT 1 FROM pg_class WHERE oid = to_regclass(?) AND (
        NOT pg_has_role(relowner, 'USAGE') OR NOT has_schema_privilege(relnamespace, 'CREATE')
        OR reltablespace <> 0 OR reloptions IS NOT NULL OR relrowsecurity
        OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attacl IS NOT NULL)
        OR EXISTS (SELECT FROM pg_publication_tables WHERE tablename = relname)
        OR EXISTS (
            SELECT FROM pg_depend WHERE refobjid = pg_class.oid AND (
                deptype = 'n' OR classid IN ('pg_trigger'::regclass, 'pg_policy'::regclass)
            )
        )
    )
"""
_GRANTS = """
    SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        is_grantable
    FROM pg_class, aclexplode(relacl) WHERE oid = ?::text::regclass AND grantee <> relowner
"""
_INDEXES = """
    SELECT quote_ident(relname) FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = ?::text::regclass
    ORDER BY split_part(pg_get_indexdef(indexrelid), ' USING ', 2), indisprimary, indisunique
"""


def must_lock_tables(reader: Connection | Database) -> bool:
    """Whether a site has added to the tables what only VACUUM FULL would keep, such as a view."""
    return any(reader.run(_HAS_WHAT_A_COPY_LACKS, table) for table in _COPIED)


def scrub(connection: Connection) -> str | None:
    """Close the connection afterwards. Gives what is left for an administrator."""
    while connection.run(_BE_THE_ONLY_SCRUBBER) != [(True,)]:
        time.sleep(_POLL_SECONDS)
    connection.run("SET statement_timeout = 0")
    connection.run(f"SET lock_timeout = '{TIMEOUT_SECONDS / 2}s'")  # Predictions queue behind us.
    _outwait_readers(connection)
    if must_lock_tables(connection):
        for table in _COPIED:
            _vacuum_full(connection, table)
    else:
        while not _replace_with_copies(connection):
            pass
    _vacuum_full(connection, "audit_state")
    try:
        connection.run("SELECT pg_switch_wal()::text")
        connection.run("CHECKPOINT")
    except AuditUnavailableError:
        return _LOG_REMAINS
    return None if connection.run("SHOW wal_recycle") == [("off",)] else _LOG_REMAINS


def _outwait_readers(connection: Connection) -> None:
    """VACUUM FULL keeps the rows that an open transaction can still see."""
    [(now,)] = connection.run("SELECT pg_current_xact_id()::xid::text")
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while connection.run(
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
        "AND usesysid IS NOT NULL AND age(backend_xmin) >= age(?::text::xid)",
        now,
    ):
        if time.monotonic() > deadline:
            raise AuditError(
                "An older transaction in the database, such as a dump, can still see what was "
                "removed."
            )
        time.sleep(_POLL_SECONDS)


def _vacuum_full(connection: Connection, table: str) -> None:
    file = f"SELECT pg_relation_filenode('{table}')"
    before = connection.run(file)
    connection.run(f"VACUUM FULL {table}")
    if connection.run(file) == before:  # It only warns.
        raise AuditError(f"Only the owner of {table} can rewrite it.")


def _replace_with_copies(connection: Connection) -> bool:
    """False, with nothing changed, if an erasure or a purge made the copies out of date."""
    connection.run("BEGIN ISOLATION LEVEL READ COMMITTED")
    # It holds up no writer, and turns autovacuum away now, while none is waiting behind us.
    connection.run(f"LOCK {', '.join(_COPIED)} IN SHARE UPDATE EXCLUSIVE MODE")
    [(newest,)] = connection.run("SELECT coalesce(max(sequence), 0) FROM audit_records")
    for table in _COPIED:
        _make_empty_copy(connection, table)
    for _ in range(_PASSES_BEFORE_LOCKING):
        _copy_new_rows(connection)
    connection.run(LOCK_OUT_WRITERS)
    removals = "SELECT 1 FROM audit_records WHERE sequence > ? AND kind IN ('erasure', 'purge')"
    if connection.run(removals, newest):
        connection.run("ROLLBACK")
        return False
    _copy_new_rows(connection)
    for table in _COPIED:
        _put_copy_in_place(connection, table)
    if connection.run(
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
        "AND application_name = 'pg_dump'"
    ):  # It began before this transaction ends, so it would find the copies empty.
        raise AuditError("A dump of the database is running.")
    connection.run("COMMIT")
    connection.run(f"ANALYZE {', '.join(_COPIED)}")
    return True


def _make_empty_copy(connection: Connection, table: str) -> None:
    run, copy = connection.run, f"{table}_copy"
    run(f"CREATE TABLE {copy} (LIKE {table} INCLUDING ALL)")
    [(owner,)] = run(
        f"SELECT relowner::regrole::text FROM pg_class WHERE oid = '{table}'::regclass"
    )
    run(f"ALTER TABLE {copy} OWNER TO {owner}")
    for right, role, _ in run(_GRANTS, copy):  # The database's defaults for a new table.
        run(f"REVOKE {right} ON {copy} FROM {role}")
    for right, role, may_grant in run(_GRANTS, table):
        run(f"GRANT {right} ON {copy} TO {role}{' WITH GRANT OPTION' * may_grant}")
    for (column,) in run(
        f"SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = '{table}'::regclass "
        "AND attnum > 0 AND NOT attisdropped AND attstattarget = 0"
    ):
        run(f"ALTER TABLE {copy} ALTER {column} SET STATISTICS 0")


def _copy_new_rows(connection: Connection) -> None:
    for table, key in _COPIED.items():
        [(last,)] = connection.run(f"SELECT max({key}) FROM {table}_copy")
        newer = "" if last is None else f"WHERE {key} >= {last:d}"  # The last span may have grown.
        connection.run(f"DELETE FROM {table}_copy {newer}")
        connection.run(f"INSERT INTO {table}_copy SELECT * FROM {table} {newer}")


def _put_copy_in_place(connection: Connection, table: str) -> None:
    run = connection.run
    indexes = zip(run(_INDEXES, f"{table}_copy"), run(_INDEXES, table), strict=True)
    run(f"DROP TABLE {table}")
    run(f"ALTER TABLE {table}_copy RENAME TO {table}")
    for (made_up_name,), (name,) in indexes:
        run(f"ALTER INDEX {made_up_name} RENAME TO {name}")
