"""train, evaluate, recalibrate and card, as a site would run them on its own task."""

import json
from dataclasses import replace

import joblib
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from models.errors import ClinferError
from models.store.artifact import read_model
from models.store.catalog import load_catalog
from tests.support.data import as_cases, generated, public
from tests.support.population import QUICK, TASK, TOML, cohort, trained, write_csv
from training.evaluation.cross_validation import Protocol
from training.packaging import write_model


def run(*arguments, **variables):
    variables = {"CLINFER_JOBS": "1"} | variables
    result = CliRunner().invoke(cli, [*map(str, arguments)], env=variables, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """A task file, a labelled file from a clinic whose instrument reads low, and served models."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Protocol, "suited_to", lambda data: QUICK)
    (tmp_path / "markers.toml").write_text(TOML)
    write_csv(cohort(300, 1, offset=-0.8), tmp_path / "local.csv")
    write_model(trained(), tmp_path / "served/markers/additive.json")
    return tmp_path


TRAIN = ("train", "markers.toml", "--data", "local.csv", "--out", "new")
EVALUATE = ("evaluate", "markers", "local.csv", "--models", "served")
RECALIBRATE = ("recalibrate", "markers", "local.csv", "--models", "served", "--out", "new")
CARD = ("card", "markers", "--models", "served", "--out")


def test_a_sites_own_task_trains_to_servable_models_with_cards_and_estimators(site):
    run(*TRAIN, "--joblib", "--model", "additive", "--model", "centroid-cosine")
    later = cohort(20, 2)
    for name in ("additive", "centroid-cosine"):
        model = load_catalog(site / "new").model("markers", name)
        assert model.version in (site / f"new/markers/{name}.html").read_text(encoding="utf-8")
        estimator = joblib.load(site / f"new/markers/{name}.joblib")
        served = model.predictor.predict(later.values).probabilities[:, ::-1]
        assert estimator.classes_.tolist() == ["ill", "well"]
        assert estimator.predict_proba(as_cases(TASK, later.values)) == pytest.approx(served)


def test_with_no_file_train_uses_the_public_cohort(site):
    output = run("train", "breast-nuclei", "--model", "centroid-euclidean", "--out", "new")
    assert "569 rows" in output
    assert "Wolberg" in (site / "new/breast-nuclei/centroid-euclidean.html").read_text("utf-8")


def test_retraining_shows_the_new_model_beside_the_sites_current_one():
    output = run("train", "markers", *TRAIN[2:], "--models", "served")
    assert trained().version in output
    assert "the new model is better than the current one" in output


def test_retraining_a_shipped_task_shows_the_shipped_model(site, catalog):
    shipped = catalog.model("mammographic-mass")
    write_csv(generated(shipped.task), site / "masses.csv")
    assert shipped.version in run("train", "mammographic-mass", "--data", "masses.csv", *TRAIN[4:])


def test_the_first_run_may_make_the_folder_that_is_set_as_the_models_folder(site):
    run(*TRAIN, CLINFER_MODELS="new")
    assert read_model(site / "new/markers/additive.json").card.cohort.rows == 300


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        (TRAIN, "new/markers/additive.json"),
        (TRAIN, "new/markers/additive.html"),
        (TRAIN, "new/markers/additive.rows"),
        ((*TRAIN, "--joblib"), "new/markers/additive.joblib"),
        (
            (*TRAIN, "--model", "centroid-cosine", "--model", "additive"),
            "new/markers/additive.json",
        ),
        (RECALIBRATE, "new/markers/additive.json"),
        ((*EVALUATE, "--html", "report.html"), "report.html"),
        ((*CARD, "card.html"), "card.html"),
    ],
)
def test_nothing_is_overwritten_unasked(site, command, taken):
    (site / taken).parent.mkdir(parents=True, exist_ok=True)
    (site / taken).write_bytes(b"mine")
    before = files(site)
    with pytest.raises(ClinferError, match="--overwrite"):
        run(*command)
    assert files(site) == before
    run(*command, "--overwrite")
    assert (site / taken).read_bytes() != b"mine"


def test_an_export_of_the_replaced_model_is_pointed_out():
    run(*TRAIN, "--joblib")
    assert "additive.joblib still holds an earlier model" in run(*TRAIN, "--overwrite")


def test_a_page_never_replaces_the_data(site):
    before = files(site)
    with pytest.raises(ClinferError, match="not a page"):
        run(*EVALUATE, "--html", "local.csv", "--overwrite")
    assert files(site) == before


def test_evaluate_gives_one_verdict_as_a_table_as_json_and_as_a_page(site):
    found = json.loads(run(*EVALUATE, "--json", "--html", "report.html"))
    assert found["verdict"] == "needs recalibrating"
    assert found["card"] == trained().card.quality.overall.model_dump()
    assert {check["result"] for check in found["checks"]} >= {"passed", "failed"}
    table, page = run(*EVALUATE), (site / "report.html").read_text(encoding="utf-8")
    assert table.splitlines()[-1] == f"Verdict: {found['verdict']}. {found['reason']}"
    missed = f"{found['local']['overall']['missed_unflagged']['value']:.1%}"
    for text in (table, page):
        assert all(part in text for part in (missed, "delta", "Verdict: needs recalibrating"))


def test_a_recalibrated_model_is_served_and_holds_on_later_patients(site):
    assert "the new model is better" in run(*RECALIBRATE)
    assert trained().version in (site / "new/markers/additive.html").read_text(encoding="utf-8")
    write_csv(cohort(600, 2, offset=-0.8), site / "later.csv")
    assert "Verdict: holds" in run("evaluate", "markers", "later.csv", "--models", "new")


def test_recalibrating_on_few_cases_says_that_every_answer_is_flagged(site):
    write_csv(cohort(60, 1), site / "local.csv")
    assert "Every answer is flagged" in run(*RECALIBRATE)


def test_a_shipped_models_card_can_be_had(site, catalog):
    run("card", "glaucoma", "--model", "centroid-cosine", "--out", "cards/glaucoma.html")
    page = (site / "cards/glaucoma.html").read_text(encoding="utf-8")
    assert catalog.model("glaucoma", "centroid-cosine").version in page


def test_strict_makes_any_verdict_but_holds_a_failing_exit(site):
    def status(cases):
        write_csv(cases, site / "local.csv")
        result = CliRunner().invoke(cli, [*EVALUATE, "--json", "--strict"])
        return json.loads(result.stdout)["verdict"], result.exit_code

    assert status(cohort(1000, 1)) == ("holds", 0)
    assert status(cohort(300, 1, offset=-0.8)) == ("needs recalibrating", 3)
    assert status(cohort(20, 1)) == ("too few cases to say", 4)


def test_a_model_can_have_a_name_of_its_own(site):
    run(*TRAIN, "--name", "north")
    run(*RECALIBRATE, "--name", "south")
    models = load_catalog(site / "new").models["markers"]
    assert {name: model.method for name, model in models.items()} == {
        "north": "additive",
        "south": "additive",
    }
    with pytest.raises(ClinferError, match="--name takes"):
        run(*TRAIN, "--name", "../up")


def test_a_sites_training_rows_are_recognised_by_a_file_that_only_its_owner_reads(site):
    run(*TRAIN)
    rows = site / "new/markers/additive.rows"
    assert rows.stat().st_mode & 0o077 == 0
    write_csv(cohort(300, 1, offset=-0.8).rows(slice(150)), site / "half.csv")
    evaluate = ("evaluate", "markers", "half.csv", "--models", "new", "--json")
    assert json.loads(run(*evaluate))["own_training_data"]
    with pytest.raises(ClinferError, match="own training data"):
        run("recalibrate", "markers", "half.csv", "--models", "new", "--out", "newer")
    rows.unlink()
    without = json.loads(run(*evaluate))
    assert without["training_rows_share"] is None
    assert ".rows file" in without["warnings"][0]


def test_a_recalibrated_model_knows_both_cohorts_that_it_was_fitted_on(site):
    run(*TRAIN)
    write_csv(cohort(300, 2), site / "second.csv")
    run("recalibrate", "markers", "second.csv", "--models", "new", "--out", "newer")
    for cases, share in (
        (cohort(300, 1, offset=-0.8), 1),
        (cohort(300, 2), 1),
        (cohort(300, 3), 0),
    ):
        write_csv(cases.rows(slice(100)), site / "part.csv")
        output = run("evaluate", "markers", "part.csv", "--models", "newer", "--json")
        assert json.loads(output)["training_rows_share"] == pytest.approx(share)


def test_swapped_labels_write_no_recalibrated_model_and_are_named_in_training(site):
    local = cohort(300, 1)
    write_csv(replace(local, labels=1 - local.labels), site / "local.csv")
    with pytest.raises(ClinferError, match=r"no better than chance.*swapped"):
        run(*RECALIBRATE)
    assert not files(site / "new")
    assert "answers backwards" in run("train", "markers", *TRAIN[2:], "--models", "served")


def test_a_public_cohort_saved_as_a_local_file_does_not_earn_ruling_out(site):
    write_csv(public("breast-nuclei").rows(slice(400)), site / "ours.csv")
    run("train", "breast-nuclei", "--data", "ours.csv", "--out", "new")
    model = read_model(site / "new/breast-nuclei/additive.json")
    assert not model.predictor.rules_out
    assert "public cohort" in model.card.cohort.faults[-1]


def test_by_gives_each_groups_measures_and_names_the_one_that_fails(site):
    local = cohort(600, 1)
    local.values[:150] -= 10
    header, *rows = write_csv(local, site / "local.csv").read_text().splitlines()
    devices = ["Old"] * 100 + [" old "] * 50 + ["New"] * 446 + [""] * 4
    lines = map(",".join, zip([header, *rows], ["Device", *devices], strict=True))
    (site / "local.csv").write_text("\n".join(lines))
    output = json.loads(run(*EVALUATE, "--by", "device", "--json", "--html", "report.html"))
    new, unknown, old = output["local"]["by_group"]
    sizes = {group["name"]: group["measures"]["rows"] for group in (new, unknown, old)}
    assert sizes == {"New": 446, "not recorded": 4, "Old": 150}
    assert old["measures"]["sensitivity"]["high"] < new["measures"]["sensitivity"]["low"]
    assert unknown["measures"]["accuracy"] is None
    assert [line.split(":")[0] for line in output["warnings"] if line.startswith("Where")] == [
        "Where device is Old"
    ]
    assert "Results by device" in (site / "report.html").read_text(encoding="utf-8")
    assert "Old (150)" in run(*EVALUATE, "--by", "device")
    for column, reason in (("patient", "600 different values"), ("sex", "Names no column")):
        with pytest.raises(ClinferError, match=reason):
            run(*EVALUATE, "--by", column)
