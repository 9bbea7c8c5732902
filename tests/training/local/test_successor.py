"""A model from 0.1.0 keeps its answers, and one that is made from it gets today's rules."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from models.answers.documents import answer_cases
from models.errors import TrainingError
from models.store.artifact import read_model
from models.store.catalog import shipped_task
from models.tasks.task import Task
from tests.support.data import generated
from tests.support.population import QUICK, write_csv
from training.evaluation.cross_validation import Protocol
from training.local.successor import successors_task

ARCHIVE = Path(__file__).parents[2] / "end_to_end/formats/0.1.0.zip"


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path / "models"


def edited(model, change):
    stored = model.task.model_dump()
    change(stored)
    model.task = Task.model_validate(stored)
    return model


def test_an_unedited_task_gains_all_that_the_shipped_one_has(released):
    wording = {"fields": {"__all__": {"help", "below_min", "above_max"}}}
    wording["parts"] = wording["fields"]
    for path in released.glob("*/*.json"):
        task = successors_task(read_model(path))
        shipped = shipped_task(task.name)
        assert task.model_dump(exclude=wording) == shipped.model_dump(exclude=wording), path


def test_a_sites_edits_stay(released):
    def stricter(task):
        task["review"]["warning_signs"]["iop"] = {"at_least": 22}

    def in_kilopascals(task):
        task["fields"][1]["unit"] = "kPa"

    def clashing(task):
        task["fields"][4]["categories"]["borderline"] = ["GRS"]

    path = released / "glaucoma/additive.json"
    signs = successors_task(edited(read_model(path), stricter)).review.warning_signs
    assert (signs["iop"].at_least, signs["rnfl_inferior"].at_most) == (22, 86)
    other = edited(read_model(path), in_kilopascals)
    assert successors_task(other) is other.task
    with pytest.raises(TrainingError, match="task show glaucoma"):
        successors_task(edited(read_model(path), clashing))


@pytest.mark.parametrize("command", [("recalibrate", "glaucoma"), ("train", "glaucoma", "--data")])
def test_a_model_that_is_made_from_it_flags_a_child(released, tmp_path, monkeypatch, command):
    monkeypatch.setattr(Protocol, "suited_to", lambda data: QUICK)
    old = read_model(released / "glaucoma/additive.json")
    data = generated(old.task)
    risk = old.predictor.predict(data.values).probabilities[:, 1]
    ranked = replace(data, labels=(risk > np.median(risk)).astype(int))
    file = write_csv(ranked, tmp_path / "ours.csv")
    options = ("--models", released, "--state", tmp_path, "--out", tmp_path / "new", "--jobs", 1)
    result = CliRunner().invoke(cli, [*map(str, (*command, file, *options))])
    assert result.exit_code == 0, result.exception
    child = old.task.example | {"age": 17, "ght": "general reduction"}
    [answer] = answer_cases(read_model(tmp_path / "new/glaucoma/additive.json"), [child])
    assert "for adults" in str(answer["review"])
