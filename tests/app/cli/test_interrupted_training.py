"""train and recalibrate, as real processes that are stopped or run out of disk."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.population import TOML, cohort, write_csv

CLINFER = Path(sys.executable).with_name("clinfer")
TRAIN = [CLINFER, "train", "markers.toml", "--data", "local.csv", "--out", "site"]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def commands_in_group(leader):
    """Of the living processes."""
    commands = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(process.name)) == leader:
                commands.append((process / "cmdline").read_text())
    return [command for command in commands if command]


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
def test_a_stopped_training_leaves_no_values_and_no_workers(tmp_path, stop):
    (tmp_path / "markers.toml").write_text(TOML)
    write_csv(cohort(35_000, 1), tmp_path / "local.csv")  # joblib shares arrays past 1 MB.
    (shared := tmp_path / "shared").mkdir()
    training = subprocess.Popen(
        [*TRAIN, "--jobs", "2"],
        cwd=tmp_path,
        env=os.environ | {"JOBLIB_TEMP_FOLDER": str(shared)},
        start_new_session=True,
    )
    try:
        wait_until(lambda: "".join(commands_in_group(training.pid)).count("LokyProcess") == 2)
        training.send_signal(stop)
        assert training.wait() == 128 + stop
        wait_until(lambda: not commands_in_group(training.pid))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(training.pid, signal.SIGKILL)
        training.wait()
    assert files(shared) == files(tmp_path / "site") == {}


def test_a_full_disk_leaves_the_old_model_beside_its_own_card(tmp_path):
    def run(command, most_bytes=resource.RLIM_INFINITY):
        return subprocess.run(
            [*command, "--jobs", "1"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        )

    (tmp_path / "markers.toml").write_text(TOML)
    write_csv(cohort(120, 1), tmp_path / "local.csv")
    write_csv(cohort(120, 2), tmp_path / "later.csv")
    assert run(TRAIN).returncode == 0
    before = files(tmp_path / "site")
    *_, second, largest = sorted(map(len, before.values()))
    recalibrate = [CLINFER, "recalibrate", "markers", "later.csv", "--models", "site"]
    failed = run([*recalibrate, "--out", "site", "--overwrite"], (second + largest) // 2)
    assert "File too large" in failed.stderr
    assert files(tmp_path / "site") == before
