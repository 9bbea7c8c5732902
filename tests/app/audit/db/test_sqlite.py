import shutil
import stat

import apsw
import pytest

from app.audit.errors import AuditError, AuditUnavailableError
from app.audit.store import open_store
from tests.support.audit import MODELS, predictions


def test_sqlite_is_owner_only_and_syncs_each_commit(tmp_path):
    state = tmp_path / "state"
    with open_store(state, None) as store:
        store.append(predictions(1), MODELS)
        modes = {p.name: stat.S_IMODE(p.stat().st_mode) for p in (state, *state.iterdir())}
        assert store.database.run("PRAGMA synchronous") == [(2,)]
    assert modes == {"state": 0o700} | {f"audit.db{end}": 0o600 for end in ("", "-wal", "-shm")}
    (state / "audit.db").chmod(0o644)
    open_store(state, "off").close()
    assert stat.S_IMODE((state / "audit.db").stat().st_mode) == 0o600


def test_nothing_is_written_to_a_deleted_file(tmp_path):
    with open_store(tmp_path / "state", None) as store:
        shutil.rmtree(tmp_path / "state")
        with pytest.raises(AuditUnavailableError, match="moved or replaced"):
            store.append(predictions(1), MODELS)


def test_a_sqlite_that_can_lose_records_is_never_used(tmp_path, monkeypatch):
    with open_store(tmp_path, None) as store:
        [(version,)] = store.database.run("SELECT sqlite_version()")
    assert tuple(map(int, version.split("."))) > (3, 51, 2)
    monkeypatch.setattr(apsw, "sqlite_lib_version", lambda: "3.51.2")
    with pytest.raises(AuditError, match="can lose committed records"):
        open_store(tmp_path, None)


def test_a_file_that_is_no_database_is_refused_and_kept(tmp_path):
    (tmp_path / "audit.db").write_text("notes " * 100)
    with pytest.raises(AuditError, match="not a database"):
        open_store(tmp_path, None)
    assert (tmp_path / "audit.db").read_text() == "notes " * 100


@pytest.mark.parametrize(("records", "is_flushed"), [(10, False), (1000, True)])
def test_only_a_long_log_is_copied_to_the_main_file(tmp_path, records, is_flushed):
    with open_store(tmp_path / "state", None) as store:
        store.database.flush_log()
        store.append(predictions(records, input=b'"%b"' % (b"x" * 2000)), MODELS)
        store.database.flush_long_log()
        shutil.copy(tmp_path / "state" / "audit.db", tmp_path)
    with open_store(tmp_path, None) as copy:
        assert copy.database.run("SELECT count(*) FROM audit_records") == [(records * is_flushed,)]
