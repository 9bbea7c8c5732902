import numpy as np
import pytest

from models.errors import InputError
from models.tables.options import ReadOptions
from tests.support.drafts import ROWS, Drafted, ordinary

PATIENT = np.arange(ROWS) // 4
NAMES = [f"{first} {last}" for first in ["Ana", "Bo", "Cy", "Di", "Ed"] for last in "UVWXYZ"]
generator = np.random.default_rng(2)


def visits(**columns):
    return ordinary(patients=30) | columns


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "ids",
    [
        [f"K-{n + 400}" for n in PATIENT],
        PATIENT + 1,
        PATIENT * 7919 + 3_100_001,
        [NAMES[n] for n in PATIENT],
    ],
)
def test_the_patient_is_found_under_any_heading(tmp_path, ids, shuffled):
    order = generator.permutation(ROWS) if shuffled else np.arange(ROWS)
    columns = {name: np.array(cells)[order] for name, cells in visits(病历=ids).items()}
    drafted = Drafted.of(tmp_path, {"ID": range(1, ROWS + 1)} | columns)
    assert (drafted.draft.patient, drafted.data.cohort().patients) == ("病历", 30)
    assert drafted.task.field_names == ["hb", "mcv", "sodium"]


@pytest.mark.parametrize(
    "cells",
    [
        [f"{120 + n % 9}/{80 + n % 7}" for n in range(ROWS)],
        [f"H4{n % 5}.{n % 8}" for n in range(ROWS)],
        [20240101 + n % 28 for n in range(ROWS)],
        [f"{n % 28 + 1:02}032024" for n in range(ROWS)],
        np.sort(generator.integers(30, 80, ROWS)),
        generator.integers(150, 190, ROWS) * 1000,
        generator.choice(list("abcdefghij"), ROWS),
    ],
)
def test_what_merely_repeats_is_no_patient(tmp_path, cells):
    drafted = Drafted.of(tmp_path, ordinary() | {"x": cells})
    assert (drafted.draft.patient, drafted.data.cohort().patients) == (None, ROWS)


def test_a_column_that_may_be_either_is_asked_about(tmp_path):
    columns = visits(Akte=generator.permutation(np.arange(100, 900))[PATIENT])
    with pytest.raises(InputError, match=r"--patient 'Akte'.*--ignore 'Akte'.*--keep 'Akte'"):
        Drafted.of(tmp_path, columns)
    assert Drafted.of(tmp_path, columns, patient="Akte").data.cohort().patients == 30
    assert "akte" in Drafted.of(tmp_path, columns, keep=["Akte"]).task.field_names
    assert Drafted.of(tmp_path, columns, options=ReadOptions(ignore=["Akte"])).draft.patient is None


@pytest.mark.parametrize("heading", ["MRN", "Fallnummer"])
def test_rounded_ids_are_refused(tmp_path, heading):
    columns = ordinary() | {heading: [f"7,3010{n % 9}E+12" for n in range(ROWS)]}
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        Drafted.of(tmp_path, columns)


def test_names_never_reach_the_task_file(tmp_path):
    patient = np.arange(ROWS) // 8
    columns = ordinary(15) | {"mrn": patient + 70, "Pacjent": [NAMES[n] for n in patient]}
    drafted = Drafted.of(tmp_path, columns)
    assert "'Pacjent' goes one to one with the patient" in drafted.summary
    assert "Ana" not in drafted.text


def test_a_redcap_export(tmp_path):
    columns = visits(
        patient=[NAMES[n] for n in PATIENT],
        record_id=PATIENT + 1,
        redcap_event_name=[f"visit_{n % 4}_arm_1" for n in range(ROWS)],
        labs_complete=generator.choice([0, 2], ROWS),
        chemo_complete=generator.choice([0, 1], ROWS),
    )
    drafted = Drafted.of(tmp_path, columns)
    assert drafted.draft.patient == "record_id"
    assert drafted.task.field_names == ["hb", "mcv", "sodium", "chemo_complete"]


def test_with_a_label_for_each_side_each_side_is_a_case(tmp_path):
    source = ordinary()
    columns = {
        "Sodium": source["sodium"],
        "Druck rechts": source["hb"],
        "Druck links": source["mcv"],
    }
    columns |= {"Glaukom rechts": ["ja", "nein"] * 60, "Glaukom links": ["nein"] * ROWS}
    drafted = Drafted.of(tmp_path, columns, "Glaukom rechts")
    assert drafted.task.field_names == ["sodium", "druck"]
    assert drafted.values("druck")[:2].tolist() == [source["hb"][0], source["mcv"][0]]
    cohort = drafted.data.cohort()
    assert (cohort.classes, cohort.patients) == ({"nein": 180, "ja": 60}, ROWS)


def test_ids_that_differ_only_by_a_side_mark_the_patient(tmp_path):
    ids = [f"K{400 + n // 2}_{('OD', 'OS')[n % 2]}" for n in range(ROWS)]
    assert Drafted.of(tmp_path, ordinary() | {"Akte": ids}).task.columns.patient == "Akte"
