import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app.audit.store import open_store
from app.auth.keys import Keyring, add_key, list_keys, revoke_keys
from tests.support.audit import key_name
from tests.support.server import environment, eventually, serving

ENTRYPOINT = Path(__file__).parents[2] / "deploy" / "entrypoint.py"
make_first_key = runpy.run_path(str(ENTRYPOINT))["make_first_key"]


def enter(*arguments, **settings):
    command = [sys.executable, ENTRYPOINT, *arguments]
    return subprocess.run(command, env=environment(settings), capture_output=True, text=True)


@pytest.fixture(autouse=True)
def own_trail(monkeypatch):
    monkeypatch.delenv("CLINFER_AUDIT", raising=False)


def test_the_first_key_works_and_is_only_in_an_owner_only_file(tmp_path, capfd):
    make_first_key(tmp_path)
    key = (tmp_path / "first-key").read_text().strip()
    with open_store(tmp_path, None) as store:
        assert key_name(Keyring(store), key.encode()) == "first"
    assert (tmp_path / "first-key").stat().st_mode & 0o777 == 0o600
    assert [p.name for p in tmp_path.iterdir() if key.encode() in p.read_bytes()] == ["first-key"]
    printed = "".join(capfd.readouterr())
    assert "cat first-key" in printed
    assert key not in printed


@pytest.mark.parametrize("name", ["first", "pacs"])
def test_no_key_is_made_once_any_has_existed(tmp_path, name):
    with open_store(tmp_path, None) as store:
        add_key(store, name)
        revoke_keys(store, name)
        make_first_key(tmp_path)
        assert len(list_keys(store)) == 1
    assert not (tmp_path / "first-key").exists()


def test_replicas_that_start_together_make_one_key(tmp_path, postgres, monkeypatch):
    url = postgres.new_schema()
    monkeypatch.setenv("CLINFER_AUDIT", url)
    (tmp_path / "first-key").write_text("of the SQLite trail that was used before")
    with ThreadPoolExecutor(4) as replicas:
        list(replicas.map(make_first_key, [tmp_path] * 4))
    with open_store(tmp_path, url) as store:
        assert len(list_keys(store)) == 1
        assert key_name(Keyring(store), (tmp_path / "first-key").read_bytes().strip()) == "first"


def test_other_commands_pass_through_and_make_no_key(tmp_path):
    assert "--workers" in enter("serve", "--help", CLINFER_STATE=str(tmp_path)).stdout
    assert not any(tmp_path.iterdir())


def test_a_bad_setting_is_a_message(tmp_path):
    done = enter("serve", CLINFER_STATE=str(tmp_path), CLINFER_AUDIT="mysql://")
    assert done.returncode == 1
    assert done.stderr.startswith("clinfer: --audit")


def test_health_follows_readiness(tmp_path, postgres):
    with serving(tmp_path, "--audit", postgres.new_schema()) as server:
        assert enter("health", CLINFER_PORT=str(server.port)).returncode == 0
        postgres.stop()
        try:
            eventually(lambda: enter("health", CLINFER_PORT=str(server.port)).returncode == 1)
        finally:
            postgres.start()
