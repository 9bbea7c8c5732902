"""What users stored with any release still opens, whole.

Each archive in `formats` was written by the release that it is named after, and is never changed.
It holds a model of every kind of scorer, a task file, and a trail of made-up cases with one key.
`formats/make.py` writes one.
"""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from app.auth.sign_in.policy import SignInPolicy
from models.tasks.task import load_task
from tests.support.server import clinfer, serving

ARCHIVES = Path(__file__).parent / "formats"


def test_this_release_has_its_archive():
    assert (ARCHIVES / f"{version('clinfer')}.zip").exists()


@pytest.mark.parametrize(("release", "predictions"), [("0.1.0", 6), ("0.2.0", 10)])
def test_a_releases_files_still_work(tmp_path, release, predictions):
    shutil.unpack_archive(ARCHIVES / f"{release}.zip", tmp_path)
    state = ["--state", tmp_path / "state"]
    assert load_task(tmp_path / "task.toml").band.of(-7) == "moderate"
    assert clinfer("audit", "verify", *state).returncode == 0
    replayed = [json.loads(line) for line in clinfer("audit", "replay", *state).stdout.splitlines()]
    assert [record["matches"] for record in replayed] == [True] * predictions

    with serving(tmp_path, "--models", tmp_path / "models") as server:
        server.client.headers["x-api-key"] = (tmp_path / "key").read_text()
        for record in replayed:
            stored = server.client.get(f"/predictions/{record['id']}").json()
            sent = {"task": stored["task"], "model": stored["model"], "features": stored["input"]}
            answer = server.client.post("/predict", json=sent).json()
            assert answer["model_version"] == stored["model_version"]
            assert answer["probabilities"] == pytest.approx(stored["result"]["probabilities"])


def test_what_0_2_0_began_to_store_still_works(tmp_path):
    shutil.unpack_archive(ARCHIVES / "0.2.0.zip", tmp_path)
    state, anchor = ["--state", tmp_path / "restored"], (tmp_path / "anchor").read_text().strip()
    assert clinfer("audit", "restore", tmp_path / "backup.db", *state).returncode == 0
    assert clinfer("audit", "verify", "--anchor", anchor, *state).returncode == 0
    records = map(json.loads, clinfer("audit", "export", *state).stdout.splitlines())
    assert {"erased", "outcome", "model_promoted"} <= {record["kind"] for record in records}
    assert load_task(tmp_path / "relapse.toml").horizon_months == 60
    assert SignInPolicy.read(tmp_path / "sign-in.toml").rights_of(["eye-clinic"]) == {"outcomes"}

    labelled = [tmp_path / "relapse.csv", "--profile", tmp_path / "profile.toml"]
    folder = ["--models", tmp_path / "models", "--model", "additive"]
    assert "own training data" in clinfer("evaluate", "relapse", *labelled, *folder).stdout

    with serving(tmp_path, "--code-map", tmp_path / "codes.toml") as server:
        server.client.headers["x-api-key"] = (tmp_path / "key").read_text()
        assert "IOP-R" in server.client.get("/cds-services").text
        assert server.client.get("/tasks/relapse").json()["default_model"] == "trees"
        assert server.client.get("/session").json()["rights"] == ["outcomes"]
        [found] = server.client.post("/predictions/search", json={"patient": "P1"}).json()[
            "results"
        ]
        record = server.client.get(f"/predictions/{found['id']}").json()
    assert (record["side"], record["groups"]) == ("left", {"clinic": "north"})
    assert (record["outcome"]["label"], record["outcome"]["months"]) == ("event", 14)
