import shlex

import pytest

from tests.support.commands import run
from tests.support.data import data_file, outside_file
from tests.support.drafts import ordinary
from tests.support.server import clinfer, serving
from tests.support.tables import as_xlsx, rows_of


def test_a_headerless_table_becomes_a_served_task_with_no_code(tmp_path):
    data, task, models = data_file("dermatology.data"), tmp_path / "skin.toml", tmp_path / "models"
    init = ["task", "init", data, "--label", "35", "--name", "skin", "--out", task]
    assert "34 numeric" in clinfer(*init).stdout
    assert "--overwrite" in clinfer(*init).stderr
    trained = clinfer("train", task, "--data", data, "--out", models, "--jobs", "1")
    assert trained.returncode == 0, trained.stderr
    with serving(tmp_path, "--models", models) as server:
        example = server.client.get("/tasks/skin").json()["example"]
        answer = server.client.post("/predict", json={"task": "skin", "features": example}).json()
        assert list(answer["probabilities"]) == list("123456")
        lines = [line.rpartition(",") for line in data.read_text().split()]
        unlabelled = "\n".join(line[0] for line in lines)
        rows = rows_of(server.client.post("/predict/file?task=skin", content=unlabelled).text)
    assert sum(row["class"] == line[2] for row, line in zip(rows, lines, strict=True)) > 0.95 * 366


def init(file, *options):
    """Runs the command that `task init` ends with, and gives what training printed."""
    printed = run("task", "init", file, "--name", "own", "--out", "own.toml", *options)
    return run(*shlex.split(printed.splitlines()[-1])[1:])


@pytest.mark.parametrize("name", ["formula-errors", "missing-zeros"])
def test_a_draft_trains_evaluates_and_scores_with_no_option(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    file = outside_file("CLINFER_CASES_DIR", f"labelled/{name}.csv")
    assert "label from 'disease'" in init(file, "--label", "disease")
    assert "label from 'disease'" in run("evaluate", "own", file, "--models", "my-models")
    scored = rows_of(run("score", "own", file, "--models", "my-models"))
    assert {row["error"] for row in scored} == {""}


def test_the_advised_command_has_the_options_that_the_task_file_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {name: cells.tolist() for name, cells in ordinary().items()}
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    book = as_xlsx(rows, lambda book: book.create_sheet("Notes").append(["Draft"]))
    (tmp_path / "clinic.xlsx").write_bytes(book)
    assert "120 rows" in init("clinic.xlsx", "--label", "Result", "--sheet", "1")
