"""A site that does not measure every field trains, recalibrates and serves all the same."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from models.answers.documents import Refused, answer_cases
from models.errors import TrainingError
from models.store.catalog import load_catalog
from models.tasks.task import SHIPPED_TASKS, Task, find_task
from tests.support.commands import run
from tests.support.data import as_cases, generated
from tests.support.population import QUICK
from tests.support.server import serving
from tests.support.tables import as_csv, rows_of
from training.train import train

WELL = {"age": 50, "iop": 14, "md": -0.3, "psd": 1.5, "ght": "within-limits", "cct": 560}
NERVE = {"rnfl_sit_mean": 110}


def clinic(path, without):
    generator = np.random.default_rng(3)
    ill = np.arange(240) % 2
    columns = {
        "age": generator.integers(35, 80, 240),
        "iop": generator.normal(15 + 6 * ill, 3).round(),
        "md": np.minimum(generator.normal(-1 - 6 * ill, 1 + 2 * ill), 2).round(2),
        "psd": np.maximum(generator.normal(2 + 5 * ill, 0.5 + 2 * ill), 1).round(2),
        "ght": np.where(generator.random(240) < 0.1 + 0.8 * ill, "ONL", "WNL"),
        "cct": generator.normal(550, 30, 240).round(),
        "rnfl_sit_mean": generator.normal(105 - 30 * ill, 10).round(),
        "label": np.where(ill, "glaucoma", "healthy"),
    }
    columns = {name: cells for name, cells in columns.items() if name not in without}
    path.write_text(as_csv([columns, *zip(*columns.values(), strict=True)]))
    return path


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The models folder of a clinic with no OCT or pachymeter, and what training printed."""
    folder = tmp_path_factory.mktemp("site")
    file = clinic(folder / "eyes.csv", without=["cct", "rnfl_sit_mean"])
    out = folder / "models"
    return out, run("train", "glaucoma", "--data", file, "--out", out, "--name", "ours")


def flags(answer):
    return {flag["code"]: flag for flag in answer["review"] if flag["about"] == "case"}


def test_training_says_what_is_lacking_and_compares_with_the_current_model(site):
    printed = site[1]
    assert "No column, so not used: cct, rnfl_sit_mean." in printed
    assert "New ours and current additive" in printed
    assert "It never rules disease out, since that needs the RNFL thickness." in printed


def test_the_field_is_accepted_and_neither_used_nor_ruled_out_on(site):
    model = load_catalog(site[0]).model("glaucoma", "ours")
    bare = {name: value for name, value in WELL.items() if name != "cct"}
    quadrants = {"rnfl_superior": 60, "rnfl_inferior": 120, "rnfl_temporal": 70}
    cases = [bare, WELL | NERVE, bare | quadrants]
    without, given, thin = answer_cases(model, cases, explained=[True] * 3)
    assert without["probabilities"] == given["probabilities"] == thin["probabilities"]
    assert (given["class"], given["imputed"], without["imputed"]) == ("healthy", {}, {})
    assert list(given["explanation"]["contributions"]) == list(bare)
    assert flags(given)["atypical"]["fields"] == ["cct", "rnfl_sit_mean"]
    assert "did not use" in flags(given)["atypical"]["message"]
    assert list(flags(without)) == ["not_ruled_out"]
    assert "without the RNFL thickness" in flags(given)["not_ruled_out"]["message"]
    assert flags(thin)["not_ruled_out"]["fields"] == ["rnfl_superior"]


def test_an_unused_field_is_checked_and_does_not_make_a_case_enough(site):
    model = load_catalog(site[0]).model("glaucoma", "ours")
    answers = answer_cases(model, [WELL | {"cct": 0.55}, {"age": 60, "cct": 550} | NERVE])
    assert all(isinstance(answer, Refused) for answer in answers)
    assert [answer.faults[0].code for answer in answers] == ["out_of_range", "too_few_features"]


def test_it_is_served_beside_the_shipped_models(site, tmp_path):
    with serving(tmp_path, "--models", site[0], "--default-model", "glaucoma=ours") as server:
        case = {"task": "glaucoma", "features": WELL | NERVE}
        ours, shipped = (
            server.client.post("/predict", json=case | {"model": name}).json()
            for name in ("ours", "additive")
        )
        table = as_csv([WELL | NERVE, (WELL | NERVE).values()])
        (row,) = rows_of(server.client.post("/predict/file?task=glaucoma", content=table).text)
        for path in ("/openapi.json", "/tasks/glaucoma/models/ours/report"):
            assert server.client.get(path).status_code == 200
    assert ("atypical" in flags(ours), "atypical" in flags(shipped)) == (True, False)
    assert (row["model_version"], row["imputed"]) == (ours["model_version"], "")
    assert "atypical" in row["review"]


def test_a_later_file_that_has_the_field_uses_it(site, tmp_path):
    file, out = clinic(tmp_path / "later.csv", without=["cct"]), tmp_path / "new"
    printed = run("train", "glaucoma", "--data", file, "--models", site[0], "--out", out)
    task = load_catalog(out).task("glaucoma")
    assert ("rnfl_sit_mean" in task.field_names, [f.name for f in task.unused]) == (True, ["cct"])
    assert "Not compared" not in printed


def test_a_recalibrated_model_flags_what_its_cases_lacked(tmp_path):
    file = clinic(tmp_path / "eyes.csv", without=["rnfl_sit_mean"])
    printed = run("recalibrate", "glaucoma", file, "--out", tmp_path / "new")
    assert "No column, so imputed in every row: rnfl_sit_mean." in printed
    (answer,) = answer_cases(load_catalog(tmp_path / "new").model("glaucoma"), [WELL | NERVE])
    assert "not assessed" in flags(answer)["atypical"]["message"]
    assert "not_ruled_out" in flags(answer)


def test_a_column_that_could_be_the_field_stops_training(tmp_path):
    file = clinic(tmp_path / "eyes.csv", without=[])
    file.write_text(file.read_text().replace("cct", "Hornhaut"))
    arguments = ["train", "glaucoma", "--data", str(file), "--out", str(tmp_path / "new")]
    (question,) = CliRunner().invoke(cli, arguments).exception.faults
    assert (question.field, question.fields) == ("Hornhaut", ("cct",))


@pytest.mark.parametrize(
    ("task", "lacking", "sent"),
    [
        ("mammographic-mass", "birads", "4C"),
        ("glaucoma", "ght", "general-reduction"),
        ("glaucoma", "md", -14),
        ("glaucoma", "age", 9),
    ],
)
def test_a_field_that_a_rule_names_can_be_lacking(task, lacking, sent):
    data = generated(find_task(task))
    is_lacking = np.isin(data.task.field_names, lacking)
    data = replace(data, values=np.where(is_lacking, np.nan, data.values)).without_lacking_fields()
    model = train(data, "additive", protocol=QUICK, jobs=1).model
    cases = [case | {lacking: sent} for case in as_cases(data.task, data.values[:20])]
    for answer in answer_cases(model, cases, explained=[True] * 20):
        assert lacking in flags(answer)["atypical"]["fields"]
        assert "md_band" not in answer or lacking != "md"
        assert answer["class"] == "malignant" or lacking != "birads"


def test_too_few_fields_are_refused():
    data = generated(find_task("glaucoma"))
    values = np.where(np.isin(data.task.field_names, ["age", "iop"]), data.values, np.nan)
    with pytest.raises(TrainingError, match="Too few fields"):
        replace(data, values=values).without_lacking_fields()


def test_task_show_prints_a_shipped_task_or_a_sites(site):
    shipped = (SHIPPED_TASKS / "breast-nuclei.toml").read_text(encoding="utf-8")
    assert run("task", "show", "breast-nuclei") == shipped
    printed = run("task", "show", "glaucoma", "--models", site[0], "--model", "ours")
    ours = load_catalog(site[0]).model("glaucoma", "ours").task
    assert Task.model_validate(tomllib.loads(printed)).model_dump() == ours.model_dump()
