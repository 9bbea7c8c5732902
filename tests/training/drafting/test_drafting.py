import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.errors import InputError
from models.tasks.validation import Validator
from tests.support.drafts import ROWS, Drafted
from training.data.labelled import read_labelled


def clinic():
    generator = np.random.default_rng(0)
    ill = np.arange(ROWS) % 3 == 0
    return {
        "MRN": [f"H{n // 2:04}" for n in range(ROWS)],
        "Lab no.": generator.integers(10**6, 10**7, ROWS),
        "Seen": [f"2026-01-{n % 28 + 1:02}" for n in range(ROWS)],
        "Age at diagnosis": generator.integers(30, 80, ROWS),
        "Glucose (mmol/L)": (generator.normal(5.5, 1, ROWS) + ill).round(2),
        "Base excess": generator.normal(0, 3, ROWS).round(1),
        "Smoker": generator.choice(["Yes", "No", "No", "no ", "?"], ROWS),
        "Site": ["north"] * ROWS,
        "Remarks": [f"seen again in week {n}" for n in range(ROWS)],
        "Treated": np.where(ill, "insulin", "diet"),
        "Stage": np.where(ill, generator.integers(1, 4, ROWS).astype(str), ""),
        "Follow-up (months)": generator.integers(1, 60, ROWS),
        "Result": np.where(ill, "Diabetic", "Not diabetic"),
    }


def drafted(folder, columns, label="Result", **hints):
    result = Drafted.of(folder, columns, label, **hints)
    return result.draft, result.text, result.task, result.path


def test_ids_and_leaks_stay_out_and_the_file_says_why(tmp_path):
    draft, text, task, _ = drafted(tmp_path, clinic())
    assert task.field_names == ["age_at_diagnosis", "glucose", "base_excess", "smoker"]
    reasons = {"Lab no.": "looks like an id", "Seen": "holds dates", "Site": "has one value"}
    reasons |= {"Remarks": "is free text", "Treated": "gives the label", "Stage": "gives the label"}
    reasons |= {"Follow-up (months)": "is named like a follow-up"}
    assert all(f"# Left out: '{column}' {reason}" in text for column, reason in reasons.items())
    assert (draft.patient, task.classes) == ("MRN", ["Not diabetic", "Diabetic"])


def test_the_draft_reads_its_own_file_and_the_next_hospitals(tmp_path):
    _, _, task, path = drafted(tmp_path, clinic())
    data = read_labelled(task, path)
    assert (len(data.labels), data.labels.sum(), len(set(data.patients))) == (ROWS, 40, 60)
    assert (task.fields[1].unit, list(task.fields[3].categories)) == ("mmol/L", ["No", "Yes"])
    further = {"age_at_diagnosis": 101.5, "glucose": 19, "base_excess": -25}
    assert not Validator(task).read([task.example, further]).faults


def test_values_as_people_type_them(tmp_path):
    result = ["Sévère" if n % 3 else "healthy" for n in range(ROWS)]
    result[:3] = ["healthy.", unicodedata.normalize("NFD", "sévère"), "SÉVÈRE "]
    mass = [f"{n * 7 % 50 + 40} kg" for n in range(ROWS)]
    columns = {"Mass": mass, "ER": ["+", "-", "++", "?"] * 30, "Result": result}
    _, _, task, path = drafted(tmp_path, columns)
    data = read_labelled(task, path)
    assert (task.classes, data.labels[:3].tolist()) == (["healthy", "Sévère"], [0, 1, 1])
    assert (task.fields[0].unit, list(task.fields[1].categories)) == ("kg", ["+", "++", "-"])
    np.testing.assert_array_equal(data.values[:4], [[40, 0], [47, 2], [54, 1], [61, np.nan]])


def test_the_user_can_overrule_a_guess(tmp_path):
    _, _, task, _ = drafted(tmp_path, clinic(), keep=["stage"], positive="not diabetic")
    assert "stage" in task.field_names
    assert task.classes[1] == "Not diabetic"


def test_headings_in_another_script_are_named_by_position(tmp_path):
    source = clinic()
    columns = dict.fromkeys(["Größe", "Возраст (лет)", "r-収縮期"], source["Base excess"])
    result = Drafted.of(tmp_path, columns | {"Result": source["Result"]})
    assert result.task.field_names == ["grosse", "column_2", "column_3"]
    assert "Rename them" in result.summary
    assert result.data.values.shape == (ROWS, 3)


@pytest.mark.parametrize(
    ("columns", "label", "message"),
    [
        (["Base excess", "Result"], "Outcome", "--label names no column"),
        (["Base excess", "Result"], "Base excess", "distinct"),
        (["Treated", "Result"], "Result", "--keep"),
    ],
)
def test_a_table_that_gives_no_task(tmp_path, columns, label, message):
    with pytest.raises(InputError, match=message):
        drafted(tmp_path, {name: clinic()[name] for name in columns}, label)


headings = st.text("ab 1_()\"'\\#=\nµ岁", max_size=6).map("x{}".format)


@settings(max_examples=25)
@given(st.lists(headings, min_size=2, max_size=3, unique=True))
def test_any_headings_give_a_task_that_reads_them(tmp_path_factory, names):
    source = clinic()
    columns = {name: source["Base excess"] + at for at, name in enumerate(names)}
    try:
        found = drafted(tmp_path_factory.mktemp("x"), columns | {"Result": source["Result"]})
    except InputError as error:
        refusal = error.faults[0].code
    else:
        values = read_labelled(*found[2:]).values
        np.testing.assert_array_equal(values, np.column_stack(list(columns.values())))
        return
    assert refusal == "duplicate_column"
