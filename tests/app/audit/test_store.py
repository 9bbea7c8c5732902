import shutil
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from app.audit.errors import AuditError, AuditUnavailableError
from app.audit.store import open_store
from app.audit.verification import verify
from app.auth.keys import list_keys
from tests.support.audit import MODEL, MODELS, VERSION, exported, ids, predictions
from tests.support.postgres import PASSWORD


@pytest.mark.parametrize("count", [1, 64, 65, 2500])
def test_records_come_back_in_order_after_reopening(place, count):
    entries = predictions(count)
    with place.open() as store:
        store.append(entries, MODELS)
    with place.open(create=False) as store:
        assert ids(exported(store)) == ids(entries)
        assert store.model_file(VERSION) == MODEL


def test_a_failed_group_leaves_nothing_and_its_model_is_stored_next_time(store):
    with pytest.raises(AuditUnavailableError) as caught:
        store.append([*predictions(70), *predictions(1, caller=None, reference="MARKER")], MODELS)
    assert "MARKER" not in str(caught.value)
    assert (exported(store), store.model_file(VERSION)) == ([], None)
    store.append(predictions(1), MODELS)
    assert (verify(store).records, verify(store).problems) == (1, [])


def test_a_trail_of_schema_version_1_still_opens(tmp_path):
    """Sites keep these for years. Add a file for each new version, and never change one."""
    with closing(apsw.Connection(str(tmp_path / "audit.db"))) as connection:
        connection.execute(Path(__file__).with_name("version_1.sql").read_text("utf-8"))
    with open_store(tmp_path, None, create=False) as store:
        store.append(predictions(1), MODELS)
        assert verify(store).problems == []
        assert [r["kind"] for r in exported(store)[:3]] == ["prediction", "key_added", "purge"]
        assert [key.name for key in list_keys(store)] == ["pacs"]


def test_a_newer_schema_is_refused(place, store):
    store.database.run("UPDATE audit_schema SET version = 99")
    with pytest.raises(AuditError, match=r"schema version 99.*Upgrade"):
        place.open()
    with pytest.raises(AuditError, match="schema version 99"):
        store.probe(8)


def test_a_token_is_claimed_once_and_forgotten_long_after_it_expires(store):
    soon = time.time() + 60
    assert store.claim_token("a", "b\0\ud800", soon)
    assert not store.claim_token("a", "b\0\ud800", soon)
    assert store.claim_token("ab", "\0\ud800", float("inf"))
    assert store.claim_token("a", "just expired", time.time() - 60)
    assert not store.claim_token("a", "just expired", time.time() - 60)
    assert store.claim_token("a", "old", time.time() - 7200)
    assert store.claim_token("a", "new", soon)
    assert store.database.run("SELECT count(*) FROM audit_tokens") == [(4,)]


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


def test_sqlite_does_not_import_psycopg(tmp_path):
    script = (
        "import sys, pathlib, app.audit.trail, app.audit.store as s;"
        "s.open_store(pathlib.Path(sys.argv[1]), None); sys.exit('psycopg' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


@pytest.mark.parametrize(
    "password",
    ["s3cret", "s3cret@s3cret", "s3cret/s3cret", "s3cret%zz", "s3cret s3cret", "s3cret?"],
)
def test_no_error_shows_the_password(tmp_path, postgres, password):
    url = postgres.url("postgres").replace(PASSWORD, password)
    for written in (url, url.replace("postgresql", "mysql")):
        with pytest.raises(AuditError) as caught:
            open_store(tmp_path, written)
        assert "s3cret" not in str(caught.value)


def test_postgresql_commits_durably_whatever_its_default(tmp_path, postgres):
    url = postgres.new_database() + "?options=-csynchronous_commit%3Doff"
    with open_store(tmp_path, url) as store:
        assert store.database.run("SHOW synchronous_commit") == [("on",)]


def test_a_database_that_cannot_hold_all_text_is_refused(tmp_path, postgres):
    with pytest.raises(AuditError, match="UTF8"):
        open_store(tmp_path, postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0"))
