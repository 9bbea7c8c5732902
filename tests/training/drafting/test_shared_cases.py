"""The labelled files that the first release drafted wrongly."""

import numpy as np
import pytest

from models.errors import InputError
from tests.support.data import outside_file
from tests.support.drafts import Drafted

BLOOD = ["age", "hb", "sbp"]
SYMPTOMS = [f"symptoms_choice_{name}" for name in ("cough", "fever", "pain")]


def drafted(name, label="disease"):
    return Drafted(outside_file("CLINFER_CASES_DIR", f"labelled/{name}.csv"), label)


@pytest.mark.parametrize(
    ("name", "label", "fields", "patient", "patients"),
    [
        ("row-number-and-id", "label", [f"x{n}" for n in range(8)], "Hospital No", 60),
        ("pressure-not-id", "disease", ["age", "hb"], None, 160),
        ("code-not-id", "disease", BLOOD, None, 160),
        ("date-not-id", "disease", BLOOD, None, 160),
        ("repeated-rows", "disease", BLOOD, None, 60),
        ("label-spellings", "disease", BLOOD, None, 160),
        ("redcap-labels", "disease", BLOOD + SYMPTOMS, "Record ID", 160),
        (
            "redcap-raw",
            "disease",
            [*BLOOD, *(f"symptoms_{n}" for n in "123"), "race"],
            "record_id",
            160,
        ),
        ("names-column", "disease", ["hb", "mcv"], "mrn", 12),
        ("chinese-headings", "4", ["column_1", "column_2", "column_3"], None, 60),
    ],
)
def test_fields_and_patients(name, label, fields, patient, patients):
    result = drafted(name, label)
    assert (result.task.field_names, result.draft.patient) == (fields, patient)
    assert [name.lower() for name in result.task.classes] == ["no", "yes"]
    assert result.data.cohort().patients == patients


@pytest.mark.parametrize(
    ("name", "field", "gaps", "least", "greatest"),
    [
        ("missing-999", "hb", 10, 9.8, 18),
        ("missing-999", "sbp", 14, 97, 158),
        ("missing-zeros", "glucose", 12, 66, 179),
        ("missing-zeros", "bmi", 15, 20.8, 40.1),
        ("missing-zeros", "children", 0, 0, 4),
        ("missing-spss", "hb", 14, 9.8, 18),
        ("missing-redcap", "smoker", 16, 0, 1),
        ("below-limit", "crp", 0, 0.5, 25.9),
        ("above-limit", "egfr", 0, 60, 90),
        ("formula-errors", "ratio", 54, 0.51, 7.25),
    ],
)
def test_measurements(name, field, gaps, least, greatest):
    values = drafted(name).values(field)
    assert (np.isnan(values).sum(), np.nanmin(values), np.nanmax(values)) == (gaps, least, greatest)


@pytest.mark.parametrize(
    ("name", "cause"), [("rounded-ids", "has rounded"), ("labels-1-and-2", "--positive")]
)
def test_refusals(name, cause):
    with pytest.raises(InputError, match=cause):
        drafted(name)
