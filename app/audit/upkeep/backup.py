"""Copies a trail of either database into one SQLite file, and restores it from there."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from app.audit.chain import ORIGIN
from app.audit.db.database import Connection
from app.audit.db.schema import tables
from app.audit.db.sqlite import SQLite
from app.audit.entry import event
from app.audit.errors import AuditError
from app.audit.index import catch_up
from app.audit.records import Filter, pages
from app.audit.store import Store, extend, read_head
from app.audit.upkeep.verification import Verification, read_start, verify


def back_up(store: Store, path: Path) -> Verification:
    """Copy a store, which may be in use, to a new file. The report is on the copy."""
    if path.exists():
        raise AuditError(f"{path} exists, and a backup never replaces a file. Name a new one.")
    if not path.parent.is_dir():
        raise AuditError(f"There is no folder {path.parent}.")
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder, path.name)
        with Store(SQLite.create(draft, shared=False), create=True, upgrade=False) as copy:
            copy.upgrade(store.version)  # And no further, so that the trail's own release reads it.
            with copy.database.transaction() as connection:
                _copy(store, connection)
            report = verify(copy)
        draft.rename(path)
    _sync(path.parent)
    return report


def open_backup(path: Path) -> Store:
    if not path.is_file():
        raise AuditError(f"There is no backup file {path}.")
    return Store(SQLite(path, shared=False), create=False, upgrade=False)


def restore(backup: Store, target: Store, actor: str) -> None:
    """Fill an empty store from a backup, wholly or not at all."""
    with target.database.transaction() as connection:
        if read_head(connection) != ORIGIN:
            raise AuditError(
                f"{target.database.name} already holds an audit trail, and a restore never "
                "replaces one. Restore into a new state folder or an empty database."
            )
        _copy(backup, connection)
        details = {"through": str(read_head(connection))}
        extend(connection, [event("restore", actor, details)])
    catch_up(target)


def _copy(source: Store, target: Connection) -> None:
    database, source_tables = source.database, tables(source.version)
    start, head = read_start(database), read_head(database)
    records = source_tables["audit_records"]
    for rows in pages(source, through=head.sequence, columns=records.columns):
        target.insert(records, rows)
    target.run("UPDATE audit_head SET sequence = ?, hash = ?", *head)
    # After the records, so that every key and model that they name is there.
    for name in ("audit_keys", "audit_tokens", "audit_state"):
        if table := source_tables.get(name):
            selected = source.select(name, table.columns)
            # A restore must not bring back a session that has been ended since.
            lasting = " WHERE expires_us IS NULL" if name == "audit_state" else ""
            target.insert(table, database.run(f"SELECT {selected} FROM {name}{lasting}"))
    for (version,) in database.run("SELECT version FROM audit_models"):
        target.insert(source_tables["audit_models"], [(version, source.model_file(version))])
    source.check_version()
    if read_start(database) != start:
        raise AuditError("A purge ran during the copy, so nothing was kept. Run it again.")
    if next(pages(source, Filter(kind="erasure"), after=head.sequence), None):
        raise AuditError("An erasure ran during the copy, so nothing was kept. Run it again.")


def _sync(folder: Path) -> None:
    """Make the new name durable, where the system lets a folder be opened. Windows does not."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        return
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
