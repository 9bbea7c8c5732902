from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from app.audit.db import schema
from app.audit.errors import AuditError
from app.audit.store import open_store
from app.audit.upkeep.verification import verify
from app.auth.keys import list_keys
from tests.support.audit import MODELS, exported, fill_as_schema_1, ids, predictions


@pytest.fixture
def old_entries(place):
    with place.open(upgrade=False) as store:
        fill_as_schema_1(store, entries := predictions(20, reference="MRN1"))
    return entries


def version_of(place):
    with place.open(upgrade=False) as store:
        return store.version


def test_a_trail_that_release_0_1_0_wrote_still_opens(tmp_path):
    """Sites keep these for years. Add a file for each new version, and never change one."""
    with closing(apsw.Connection(str(tmp_path / "audit.db"))) as connection:
        connection.execute(Path(__file__).with_name("version_1.sql").read_text("utf-8"))
    with open_store(tmp_path, None, create=False) as store:
        store.append(predictions(1, patient="1"), MODELS)
        assert verify(store).problems == []
        assert [r["kind"] for r in exported(store)[:3]] == ["prediction", "key_added", "purge"]
        assert [(key.name, key.rights) for key in list_keys(store)] == [("pacs", set())]


def test_replicas_that_start_together_migrate_once_and_keep_every_anchor(place, old_entries):
    with place.open(upgrade=False) as store:
        before, anchor = exported(store), verify(store).end

    def start(_):
        with place.open() as store:
            store.append(predictions(1, patient="1"))

    with ThreadPoolExecutor(6) as replicas:
        list(replicas.map(start, range(6)))
    with place.open() as store:
        assert sorted(store.database.run("SELECT * FROM audit_schema")) == [(1,), (2,)]
        assert (exported(store)[:20], ids(before)) == (before, ids(old_entries))
        report = verify(store, [anchor])
        assert (report.records, report.problems) == (26, [])


def test_an_interrupted_migration_changes_nothing_and_runs_again(place, old_entries, monkeypatch):
    apply = schema._apply

    def interrupted(*arguments):
        apply(*arguments)
        raise KeyboardInterrupt

    with place.open(upgrade=False) as store, monkeypatch.context() as patch:
        patch.setattr(schema, "_apply", interrupted)
        with pytest.raises(KeyboardInterrupt):
            store.upgrade()
        assert len(store.database.run("SELECT * FROM audit_records")[0]) == 13
    assert version_of(place) == 1
    with place.open() as store:
        assert (store.version, verify(store).problems) == (schema.VERSION, [])


def test_commands_that_only_read_leave_an_older_trail_to_its_release(place, old_entries):
    assert len(place.run("audit", "export", "--reference", "MRN1").stdout.splitlines()) == 20
    assert "'MRN1'" in place.run("audit", "export", "--patient", "MRN1").stderr
    assert "20 records" in place.run("audit", "verify").stderr
    assert "to erase: 20" in place.run("audit", "erase", "--reference", "MRN1").stderr
    assert "remove 20" in place.run("audit", "purge", "--older-than", 0, "--dry-run").stdout
    assert "pacs" in place.run("keys", "list").stdout
    assert version_of(place) == 1


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_an_older_backup_is_restored_and_not_changed(place, old_entries, new_place, database):
    file, target = place.state.parent / "copy", new_place(database)
    anchor = place.run("audit", "backup", file).stdout
    with closing(apsw.Connection(str(file))) as connection:
        assert connection.execute("SELECT * FROM audit_schema").fetchall() == [(1,)]
    content = file.read_bytes()
    target.run("audit", "restore", file)
    assert file.read_bytes() == content
    assert target.run("audit", "verify", "--anchor", anchor).exit_code == 0
    with target.open(upgrade=False) as store:
        assert (store.version, ids(exported(store))[:-1]) == (schema.VERSION, ids(old_entries))


def test_a_reader_notices_a_migration_and_reports_no_false_damage(place, old_entries):
    with place.open(upgrade=False) as reader, place.open() as server:
        server.append(predictions(1))
        with pytest.raises(AuditError, match="upgraded meanwhile"):
            verify(reader)


def test_a_newer_schema_is_refused(place, store):
    store.database.run("INSERT INTO audit_schema VALUES (99)")
    with pytest.raises(AuditError, match=r"schema version 99.*Upgrade"):
        place.open()
    with pytest.raises(AuditError, match="schema version 99"):
        store.probe(8)
