import csv
import datetime
import json

import numpy as np
import pytest

from app.outcomes.matching import today
from models.errors import ClinferError
from tests.support.clinic import Clinic, catalog, day, drawn_outcomes, visits
from training.data.labelled import read_labelled


@pytest.fixture
def clinic(new_place):
    place = new_place("sqlite")
    with place.open() as store:
        yield Clinic(place, store)


@pytest.fixture
def imported(clinic, tmp_path):
    def run(text, *options):
        (tmp_path / "outcomes.csv").write_text(text, encoding="utf-8-sig")
        return clinic.place.run(
            "outcomes", "import", "glaucoma", tmp_path / "outcomes.csv", *options
        )

    return run


def eyes(patient, date):
    return [{"patient": patient, "side": side, "date": date} for side in ("left", "right")]


def test_an_untidy_sheet_is_imported_and_its_bad_rows_are_named(clinic, imported):
    clinic.ask(*eyes("007", day(0)), *eyes("008", day(0)))
    text = (
        "MRN;Eye;Date;Diagnosis;Notes\n"
        "007;OS;14.02.2025;Glaucoma;x\n007;OD;14.02.2025; normal ;\n"
        "008;;14.02.2025;glaucoma;\n7;OS;14.02.2025;glaucoma;\n008;OS;14.02.2025;suspect;\n"
    )
    assert "dry run" in imported(text, "--dry-run").stdout
    assert clinic.monitor()["cases_with_outcome"] == 0
    result = imported(text)
    assert result.exit_code == 3
    assert [line[:5] for line in result.stdout.splitlines()[:3]] == ["Row 4", "Row 5", "Row 6"]
    assert "5 outcomes: 2 recorded, 3 not stored." in result.stdout
    assert "Not read: 'Notes'" in result.stderr
    again = imported(text, "--class", "suspect=").stdout
    assert "2 unchanged, 2 not stored, 1 left out on purpose" in again


def test_both_eyes_in_a_row_and_ids_of_predictions(clinic, imported):
    *_, unnamed = clinic.ask(*eyes("A1", None), {})
    assert "2 recorded" in imported("patient,label OD,label OS\nA1,healthy,glaucoma\n").stdout
    assert "1 recorded" in imported(f"Prediction ID,label\n{unnamed['id']},healthy\n").stdout
    assert clinic.monitor()["cases_with_outcome"] == 3


def test_rows_that_disagree_are_settled_by_date_alone(clinic, imported):
    clinic.ask(*eyes("A1", day(0)))
    result = imported(
        "patient,side,date,label\nA1,left,2025-03-01,glaucoma\nA1,left,2025-02-01,healthy\n"
        "A1,right,2025-03-01,glaucoma\nA1,right,2025-03-01,healthy\n"
    )
    assert "1 recorded, 1 superseded, 2 not stored" in result.stdout
    assert clinic.monitor()["local"]["overall"]["sensitivity"]["value"] == 1


@pytest.mark.parametrize("later", [{"label": "healthy"}, {"withdraw": True}])
def test_an_old_file_does_not_undo_a_correction(clinic, imported, later):
    [answer, _] = clinic.ask(*eyes("A1", day(0)))
    text = "patient,side,date,label\nA1,left,2025-03-01,glaucoma\n"
    imported(text)
    clinic.tell({"prediction": answer["id"]} | later)
    assert "1 superseded" in imported(text).stdout
    assert clinic.tell({"prediction": answer["id"]} | later)[0].status == "unchanged"
    imported(text.replace("03-01", "03-02"))
    assert clinic.monitor()["local"]["overall"]["sensitivity"]["value"] == 1


def test_a_birthday_is_no_outcomes_date_and_the_lack_of_one_is_told(clinic, imported):
    clinic.ask({"patient": "A1"})
    result = imported("patient,DOB,label\nA1,1950-03-01,glaucoma\n")
    assert "1 recorded" in result.stdout
    assert "With no date: 1 outcome." in result.stderr


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("patient,Biopsy date,label\nA1,2025-02-01,healthy\n", "Biopsy date=date"),
        ("patient,Collected,label\nA1,03/02/2025,healthy\n", "Collected=date"),
        ("patient,Site,label\nA1,L,healthy\nA2,Right breast,healthy\n", "Site=side"),
        ("id,label\n17,healthy\n", "--map COLUMN=patient"),
    ],
)
def test_a_column_that_decides_the_case_is_never_passed_over_or_guessed(imported, text, advice):
    with pytest.raises(ClinferError, match=advice):
        imported(text)


@pytest.mark.parametrize("task", ["glaucoma", "mammographic-mass"])
def test_an_export_reads_back_as_the_very_cases_that_were_answered(clinic, tmp_path, task):
    clinic = Clinic(clinic.place, clinic.store, task)
    cases = visits(150, task=task)
    for number, case in enumerate(cases):
        case["groups"] = {"clinic": f"site {number % 25}", "age": "old", "label": "=1+1"}
    for case, patient in zip(cases, ["=cmd()", "NA", "MRN3", None, None], strict=False):
        case["patient"] = patient
    cases[2] |= {"patient": "MRN5", "side": "right"}
    if task == "glaucoma":
        quadrants = {"rnfl_superior": 101.5, "rnfl_inferior": 55, "rnfl_temporal": "70"}
        cases[0]["features"] = {"md": -1 / 3, "ght": "abnormally high sensitivity"} | quadrants
    else:
        cases[0]["features"] = {"birads": "4c", "shape": "Ovoid", "age": 50}
    answers = clinic.ask(*cases)
    outcomes = drawn_outcomes(answers)
    clinic.tell(outcomes[0] | {"months": 12.5}, *outcomes[1:-10])
    out = tmp_path / "labelled.csv"
    warned = clinic.place.run("outcomes", "export", task, "--out", out).stderr
    assert "Follow-up is incomplete" in warned
    assert out.stat().st_mode & 0o077 == 0
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert (rows[0]["patient"], rows[0]["months"], rows[0]["label group"]) == (
        "'=cmd()",
        "12.5",
        "'=1+1",
    )
    model = catalog().model(task)
    data, sent = read_labelled(model.task, out, model=model), [c["features"] for c in cases[:-10]]
    np.testing.assert_array_equal(data.given, model.validator.read(sent).given)
    assert len(set(data.patients)) == 139
    evaluated = clinic.place.run("evaluate", task, out, "--json", "--by", "clinic").stdout
    assert json.loads(evaluated)["local"]["overall"] == clinic.monitor()["local"]["overall"]
    with pytest.raises(ClinferError, match="Already there"):
        clinic.place.run("outcomes", "export", task, "--out", out)


def test_an_undated_file_imported_again_does_not_label_a_later_visit(clinic, imported):
    earlier = str(datetime.date.fromisoformat(today()) - datetime.timedelta(days=90))
    clinic.ask({"patient": "A", "date": earlier}, {"patient": "B", "date": earlier})
    text = "patient,label\nA,healthy\nB,healthy\n"
    assert "2 recorded" in imported(text).stdout
    clinic.ask({"patient": "A"})
    again = imported(text).stdout
    assert "Row 2: date: An earlier visit has this outcome" in again
    assert "1 unchanged" in again
    assert "1 recorded" in imported(f"patient,label,date\nA,healthy,{today()}\n").stdout
