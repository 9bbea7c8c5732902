"""Real processes, real kills, a real database restart and a real full disk."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from app.audit.errors import AuditUnavailableError
from app.audit.store import open_store
from app.audit.upkeep.verification import verify
from tests.support.audit import MODELS, exported, ids, predictions, started, until
from tests.support.postgres import PASSWORD, running_postgres
from tests.support.server import serving

pytestmark = pytest.mark.anyio


@contextmanager
def writers(place, processes, count=0):
    command = [
        sys.executable,
        "-m",
        "tests.support.audit",
        place.state,
        place.url or "",
        str(count),
    ]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        running = [
            stack.enter_context(subprocess.Popen(command, cwd=Path(__file__).parents[3], **options))
            for _ in range(processes)
        ]
        for process in running:
            stack.callback(process.kill)
            process.stdin.close()
        yield running


def assert_intact(store, answered):
    assert answered
    assert set(answered) <= set(ids(exported(store)))
    assert verify(store).problems == []


def test_processes_that_start_together_share_one_chain_and_each_token_once(place):
    with writers(place, 4, count=15) as running:
        lines = [line for process in running for line in process.stdout.read().split()]
        assert [process.wait() for process in running] == [0] * 4
    tokens = [line for line in lines if line.startswith("token")]
    assert sorted(tokens) == sorted(f"token-{number}" for number in range(15))
    with place.open() as store:
        assert len(exported(store)) == 4 * 4 * 15 * 3
        assert_intact(store, set(lines) - set(tokens))


def test_kill_9_loses_nothing_that_was_acknowledged(place):
    answered = []
    for turn in range(5):
        with writers(place, 2) as running:
            for process in running:
                answered += [process.stdout.readline().strip() for _ in range(50 + 37 * turn)]
            for process in running:
                process.kill()
                answered += process.stdout.read().split()
    with place.open() as store:
        assert_intact(store, answered)


@pytest.mark.parametrize("replaced", [False, True])
@pytest.mark.parametrize("endings", [["-wal"], ["-shm"], ["-wal", "-shm"]])
def test_a_side_file_that_goes_gives_503_and_loses_no_answer(tmp_path, endings, replaced):
    case = {"task": "mammographic-mass", "features": {"birads": "4B", "shape": "irregular"}}
    with serving(tmp_path) as server:
        answered = [server.client.post("/predict", json=case).json()["id"] for _ in range(3)]
        for file in (server.state / f"audit.db{ending}" for ending in endings):
            if replaced:
                Path(shutil.copy(file, tmp_path / "copy")).replace(file)
            else:
                file.unlink()
        assert server.client.post("/predict", json=case).status_code == 503
        server.process.kill()
        server.process.wait()
    with open_store(server.state, None) as store:
        assert_intact(store, answered)


@pytest.mark.parametrize("then_written", [False, True])
def test_a_log_that_is_emptied_in_place_is_refused_and_cost_an_idle_trail_nothing(
    tmp_path, then_written
):
    log = tmp_path / "audit.db-wal"
    with open_store(tmp_path, None) as store:
        store.append(answered := predictions(3), MODELS)
        store.probe(8)
        size = log.stat().st_size
        os.truncate(log, 0)
        os.truncate(log, size * then_written)  # The hole that a write under way would leave.
        for attempt in (lambda: store.append(predictions(1), MODELS), lambda: store.probe(8)):
            with pytest.raises(AuditUnavailableError, match="was emptied while in use"):
                attempt()
    with open_store(tmp_path, None) as store:
        assert store.database.run("PRAGMA integrity_check") == [("ok",)]
        assert_intact(store, ids(answered))


async def write_until_refused(trail, answered, **changes):
    for _ in range(20_000):
        entries = predictions(20, **changes)
        try:
            await trail.record(entries, MODELS)
        except AuditUnavailableError:
            return
        answered += ids(entries)
    pytest.fail("it was never refused")


async def recovers(trail, answered):
    await until(lambda: trail.healthy)
    await trail.record(entries := predictions(20), MODELS)
    answered += ids(entries)


async def test_a_database_crash_under_load_and_a_stop_while_idle(postgres, tmp_path, caplog):
    answered = []
    with ExitStack() as stack:
        stack.callback(postgres.start)
        store = stack.enter_context(open_store(tmp_path, postgres.new_schema()))
        async with started(store) as trail:
            load = asyncio.gather(*(write_until_refused(trail, answered) for _ in range(3)))
            await until(lambda: answered)
            await asyncio.to_thread(postgres.stop, "immediate")
            await load
            assert not trail.healthy
            with pytest.raises(AuditUnavailableError):
                await trail.get(answered[0], "pacs")
            postgres.start()
            await recovers(trail, answered)

            postgres.stop()
            await until(lambda: not trail.healthy)
            postgres.start()
            await recovers(trail, answered)

            postgres.stop()  # Between two requests, a restart fails neither.
            postgres.start()
            await trail.record(predictions(1), MODELS)
        assert_intact(store, answered)
    assert "available again" in caplog.text
    assert PASSWORD not in caplog.text


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory(prefix="clinfer-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", folder]
        if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("needs the right to mount a small file system")
        yield Path(folder)
        subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
async def test_a_full_disk_refuses_then_recovers(small_disk, database, caplog):
    answered, url = [], None
    with ExitStack() as stack:
        if database == "postgresql":
            server = stack.enter_context(running_postgres(small_disk))
            url = server.url("postgres")
        store = stack.enter_context(open_store(small_disk / "state", url))
        async with started(store) as trail:
            await recovers(trail, answered)
            space = os.statvfs(small_disk)
            (small_disk / "filler").write_bytes(bytes(space.f_bavail * space.f_frsize - 100_000))
            await write_until_refused(trail, answered, reference="MARKER")
            await asyncio.sleep(1)  # Several probes.
            assert not trail.healthy
            (small_disk / "filler").unlink()
            if url:
                server.start()  # It stops itself if its own log cannot grow.
            await recovers(trail, answered)
        assert_intact(store, answered)
    assert "MARKER" not in caplog.text
