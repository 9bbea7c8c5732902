"""What `train` chooses for a drafted task is what every other command then uses."""

import json
import shutil

import joblib
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from models.store.catalog import load_catalog
from tests.support.commands import run
from tests.support.population import cohort, together, write_csv
from tests.support.server import serving
from tests.support.tables import rows_of

CASE = {"alpha": 62, "beta": 64, "gamma": 50}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with a drafted task, its models, and what training printed."""
    folder = tmp_path_factory.mktemp("site")
    file, task = write_csv(together(500, seed=0), folder / "first.csv"), folder / "own.toml"
    write_csv(together(300, seed=1), folder / "later.csv")
    write_csv(cohort(200, seed=2), folder / "plain.csv")
    drafting = ["--label", "label", "--positive", "ill", "--name", "own", "--out", task]
    run("task", "init", file, *drafting)
    printed = run("train", task, "--data", file, "--out", folder / "models", "--joblib")
    (folder / "printed.txt").write_text(printed)
    return folder


@pytest.fixture
def copy(site, tmp_path, monkeypatch):
    shutil.copytree(site, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def lineup(folder):
    return {name: model.method for name, model in load_catalog(folder).models["own"].items()}


def test_it_says_which_it_chose_and_why(site):
    reason = "boosted, because it was clearly better. On "
    assert f"Chose: {reason}" in (site / "printed.txt").read_text()
    for name in ("additive", "boosted"):
        assert reason in (site / "models" / "own" / f"{name}.html").read_text()
    exported = joblib.load(site / "models" / "own" / "boosted.joblib")
    assert exported.predict([CASE, CASE | {"beta": 35}]).tolist() == ["ill", "well"]


def test_the_server_answers_explains_and_replays_with_it(site, tmp_path):
    with serving(tmp_path, "--models", site / "models") as server:
        sent = {"task": "own", "features": CASE, "explain": True}
        answer = server.client.post("/predict", json=sent).json()
        second_opinion = server.client.post("/predict", json=sent | {"model": "additive"}).json()
        card = server.client.get("/tasks/own/models/boosted").json()
    assert (answer["model"], answer["class"]) == ("boosted", "ill")
    assert second_opinion["model"] == "additive"
    contributions = answer["explanation"]["contributions"]
    assert contributions["alpha"] + contributions["beta"] > 3 * abs(contributions["gamma"])
    assert '"chosen": "boosted"' in json.dumps(card)
    run("audit", "replay", "--state", server.state)


def test_each_command_uses_it(copy):
    models = ["--models", "models"]
    scored = rows_of(run("score", "own", "later.csv", *models))
    chosen = load_catalog(copy / "models").model("own", "boosted")
    assert {row["model_version"] for row in scored} == {chosen.version}
    assert json.loads(run("evaluate", "own", "later.csv", *models, "--json"))["model"] == "boosted"
    run("recalibrate", "own", "later.csv", *models, "--out", "next")
    run("recalibrate", "own", "later.csv", *models, "--out", "models", "--overwrite")
    assert [*lineup(copy / "next")] == ["boosted"]
    assert [*lineup(copy / "models")] == ["boosted", "additive"]
    assert load_catalog(copy / "next").model("own").card.provenance.choice.chosen == "boosted"
    added = run("models", "add", "models", "--state", "state")
    assert "promote own boosted" in added
    assert "promote own additive" not in added


def test_a_later_choice_replaces_it_and_leaves_no_stale_model(copy):
    printed = run(
        "train",
        "own",
        "--data",
        "plain.csv",
        "--models",
        "models",
        "--out",
        "models",
        "--overwrite",
    )
    assert "Chose: additive, because" in printed
    models = load_catalog(copy / "models").models["own"]
    assert [*models] == ["additive", "boosted"]
    assert {model.card.cohort.rows for model in models.values()} == {200}
    task = copy / "own.toml"
    task.write_text(task.read_text().replace('default_model = "auto"', 'default_model = "boosted"'))
    assert "Chose" not in run(
        "train", task, "--data", "plain.csv", "--out", "models", "--overwrite"
    )
    assert [*lineup(copy / "models")] == ["boosted", "additive"]


def test_asking_for_additive_later_overrules_the_choice(copy):
    training = ["train", "own.toml", "--data", "plain.csv", "--out", "models", "--overwrite"]
    run(*training, "--model", "additive")
    assert [*lineup(copy / "models")] == ["additive", "boosted"]
    added = run("models", "add", "models", "--state", "state")
    assert "promote own additive" in added
    assert "promote own boosted" not in added


def test_a_model_named_auto_is_not_overwritten_unasked(copy):
    (copy / "models" / "own" / "auto.json").write_text("kept")
    training = ["train", "own.toml", "--data", "plain.csv", "--out", "models"]
    result = CliRunner().invoke(cli, [*training, "--model", "additive", "--name", "auto"])
    assert "Already there" in f"{result.output}{result.exception}"


def test_only_a_task_that_asks_for_the_choice_gets_it(copy):
    task = copy / "own.toml"
    training = ["train", task, "--data", "first.csv", "--out"]
    assert "Chose" not in run(*training, "named", "--model", "additive")
    task.write_text(task.read_text().replace('default_model = "auto"', ""))
    assert "Chose" not in run(*training, "older")
    assert lineup(copy / "named") == lineup(copy / "older") == {"additive": "additive"}
    run(*training, "asked", "--model", "auto", "--name", "local")
    assert lineup(copy / "asked") == {"local": "boosted"}
