"""What users stored with any release still opens, whole.

Each archive in `formats` was written by the release that it is named after, and is never changed.
It holds a model of every kind of scorer, a task file, and a trail of made-up cases with one key.
"""

import json
import shutil
from pathlib import Path

import pytest

from models.tasks.task import load_task
from tests.support.server import clinfer, serving

ARCHIVES = Path(__file__).parent / "formats"


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_releases_files_still_work(tmp_path, release):
    shutil.unpack_archive(ARCHIVES / f"{release}.zip", tmp_path)
    state = ["--state", tmp_path / "state"]
    assert load_task(tmp_path / "task.toml").band.of(-7) == "moderate"
    assert clinfer("audit", "verify", *state).returncode == 0
    replayed = [json.loads(line) for line in clinfer("audit", "replay", *state).stdout.splitlines()]
    assert [record["matches"] for record in replayed] == [True] * 6

    with serving(tmp_path, "--models", tmp_path / "models") as server:
        server.client.headers["x-api-key"] = (tmp_path / "key").read_text()
        for record in replayed:
            stored = server.client.get(f"/predictions/{record['id']}").json()
            sent = {"task": stored["task"], "model": stored["model"], "features": stored["input"]}
            answer = server.client.post("/predict", json=sent).json()
            assert answer["model_version"] == stored["model_version"]
            assert answer["probabilities"] == pytest.approx(stored["result"]["probabilities"])
