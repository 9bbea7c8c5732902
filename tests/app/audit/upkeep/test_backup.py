import os
import signal
import stat
import subprocess
import sys

import pytest

from app.audit.chain import Link
from app.audit.entry import now_us
from app.audit.errors import AuditError
from app.audit.upkeep import backup
from app.audit.upkeep.erasure import Dossier, erase
from app.audit.upkeep.retention import purge
from app.audit.upkeep.verification import verify
from app.auth.keys import Keyring, add_key, revoke_keys
from tests.support.audit import MODELS, exported, key_name, predictions


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_restores_into_either_database(place, store, new_place, tmp_path, database):
    keys = [add_key(store, name).encode() for name in ("pacs", "lab")]
    revoke_keys(store, "lab")
    purge(store, now_us(), "cli:test")
    store.append(predictions(100), MODELS)
    store.claim_token("a", "b", 2**40)
    store.database.run("INSERT INTO audit_state VALUES ('a', 'b', ?, NULL)", b"c")
    file = tmp_path / "copies" / "monday.db"
    file.parent.mkdir()
    anchor = Link.parse(place.run("audit", "backup", file).stdout)
    assert list(file.parent.iterdir()) == [file]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    content, target = file.read_bytes(), new_place(database)
    advice = target.run("audit", "restore", file).stderr
    assert "after the backup: pacs." in advice
    assert "Erase them again." in advice
    assert file.read_bytes() == content
    with target.open(create=False) as restored:
        *records, last = exported(restored)
        assert (records, last["kind"]) == (exported(store), "restore")
        assert [key_name(Keyring(restored), key) for key in keys] == ["pacs", None]
        assert not restored.claim_token("a", "b", 2**40)
        assert restored.database.run("SELECT * FROM audit_state") == [("a", "b", b"c", None)]
        restored.append(predictions(1))
        assert verify(restored, [anchor]).problems == []


def test_a_backup_finishes_where_a_folder_cannot_be_opened(place, store, tmp_path, monkeypatch):
    open_file = os.open

    def as_on_windows(path, *arguments, **options):
        if path == tmp_path:
            raise PermissionError
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(os, "open", as_on_windows)
    assert place.run("audit", "backup", tmp_path / "copy").exit_code == 0


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
def test_a_backup_that_is_stopped_leaves_no_draft(new_place, tmp_path, stop):
    place, folder = new_place("sqlite"), tmp_path / "copies"
    folder.mkdir()
    with place.open() as store:
        store.append(predictions(3), MODELS)
    script = (
        "import signal, app.audit.upkeep.backup as backup, app.cli.main as main;"
        f"backup.verify = lambda _: signal.raise_signal(signal.{stop}); main.main()"
    )
    arguments = ["audit", "backup", folder / "copy", "--state", place.state]
    status = subprocess.run([sys.executable, "-c", script, *arguments]).returncode
    assert (status, list(folder.iterdir())) == (128 + getattr(signal, stop), [])


def test_nothing_is_overwritten(place, store, tmp_path):
    store.append(predictions(3), MODELS)
    place.run("audit", "backup", tmp_path / "copy")
    with pytest.raises(AuditError, match="never replaces a file"):
        place.run("audit", "backup", tmp_path / "copy")
    with pytest.raises(AuditError, match="already holds"):
        place.run("audit", "restore", tmp_path / "copy")
    assert [record["kind"] for record in exported(store)] == ["prediction"] * 3 + ["export"] * 2


def test_a_damaged_trail_is_copied_but_restored_only_by_force(place, store, new_place, tmp_path):
    store.append(predictions(3), MODELS)
    store.database.run("DELETE FROM audit_records WHERE sequence = 2")
    assert place.run("audit", "backup", tmp_path / "copy").exit_code == 1
    target = new_place("sqlite")
    assert target.run("audit", "restore", tmp_path / "copy").exit_code == 1
    assert not target.state.exists()
    assert target.run("audit", "restore", tmp_path / "copy", "--force").exit_code == 0
    assert "Record 2 is missing" in target.run("audit", "verify").stderr


def test_a_backup_that_is_cut_short_is_refused(place, store, new_place, tmp_path):
    store.append(predictions(500), MODELS)
    place.run("audit", "backup", file := tmp_path / "copy")
    file.write_bytes(file.read_bytes()[:-20_000])
    with pytest.raises(AuditError, match="malformed"):
        new_place("sqlite").run("audit", "restore", file)


def test_writes_may_go_on_during_a_backup_but_not_a_removal(store, tmp_path, monkeypatch):
    store.append(predictions(5), MODELS)
    pages = backup.pages

    def meanwhile(action):
        def interrupted(*arguments, **options):
            action()
            return pages(*arguments, **options)

        monkeypatch.setattr(backup, "pages", interrupted)

    meanwhile(lambda: store.append(predictions(5)))
    report = backup.back_up(store, tmp_path / "first")
    assert (report.records, report.problems) == (5, [])
    store.append(predictions(1, patient="1"))
    meanwhile(lambda: erase(store, Dossier("1"), "cli:test"))
    with pytest.raises(AuditError, match="An erasure ran"):
        backup.back_up(store, tmp_path / "second")
    meanwhile(lambda: purge(store, now_us(), "cli:test"))
    with pytest.raises(AuditError, match="A purge ran"):
        backup.back_up(store, tmp_path / "second")
    assert not list(tmp_path.glob("*second*"))


def test_postgresqls_own_dump_restores(postgres, new_place):
    source, target = new_place("sqlite"), new_place("sqlite")
    source.url, target.url = postgres.new_database(), postgres.new_database()
    with source.open() as store:
        store.append(predictions(5), MODELS)
    dump = subprocess.check_output([postgres.programs / "pg_dump", "-Fc", source.url])
    subprocess.run([postgres.programs / "pg_restore", "-d", target.url], input=dump, check=True)
    anchor = source.run("audit", "verify").stdout
    assert target.run("audit", "verify", "--anchor", anchor).stdout == anchor
