"""Rows are never taken for separate patients while a column repeats like an id."""

import numpy as np
import pytest

from models.tables.plan import Purpose
from tests.support.tables import as_csv, questions

ROWS = 240
PATIENTS = np.random.default_rng(0).permutation(ROWS) // 6
OTHERS = np.random.default_rng(1).integers(0, 40, ROWS)


def asked(model, columns, **options):
    generator = np.random.default_rng(2)
    ages = generator.integers(30, 90, ROWS)[PATIENTS]
    table = {"age": ages, "md": -generator.random(ROWS).round(2), "label": ["healthy"] * ROWS}
    table |= columns
    content = as_csv([table, *zip(*table.values(), strict=True)])
    return questions(model, content, Purpose.LABELLED, absent=["all"], **options)


@pytest.mark.parametrize(
    "spelt",
    ["H{:04}".format, "{:04}".format, str, lambda n: 4410203 + 7 * n, "Kowalski, {:x}a".format],
)
def test_an_id_under_any_heading_is_asked_about(model, spelt):
    columns = {"Akte": [spelt(n) for n in PATIENTS]}
    (question,) = asked(model, columns)
    assert (question.field, question.code) == ("Akte", "repeating_id")
    assert (
        asked(model, columns, map=["Akte=patient"]) == asked(model, columns, ignore=["Akte"]) == []
    )


def test_a_row_number_headed_id_does_not_settle_it(model):
    (question,) = asked(model, {"ID": range(ROWS), "Akte": PATIENTS})
    assert question.field == "Akte"


@pytest.mark.parametrize(
    "spelt",
    [
        *[
            "1{:02}/82".format,
            "E11.{}".format,
            lambda n: f"202103{n % 28 + 1:02}",
            lambda n: 1950 + n,
        ],
        *[
            lambda n: f"{n % 28 + 1}.03.2021",
            lambda n: 100 + n,
            "{}.5".format,
            lambda n: "abc"[n % 3],
        ],
    ],
)
def test_other_columns_that_repeat_are_not(model, spelt):
    assert asked(model, {"Other": [spelt(n) for n in OTHERS]}) == []


def test_nor_in_a_file_that_is_sorted_by_a_field(model):
    assert asked(model, {"age": np.arange(ROWS) // 4 + 30, "Other": 100 + OTHERS % 12}) == []


def test_hospital_no_is_the_patient_unless_it_numbers_hospitals(model):
    ids = [f"P{n:03}" for n in PATIENTS]
    assert asked(model, {"Hospital No": ids, "Akte": PATIENTS}) == []
    assert asked(model, {"Hospital No": OTHERS % 3, "Akte": ids})[0].field == "Akte"


def test_rounded_ids_are_refused(model):
    (question,) = asked(model, {"MRN": [f"4.102{n % 9}E+11" for n in PATIENTS]})
    assert question.code == "rounded_ids"


@pytest.mark.parametrize(
    "spelt", ["6/{}".format, "{}%".format, "{}/15".format, lambda n: f"{n / 4 - 5:+.2f}/-0.50x180"]
)
def test_acuity_a_percentage_and_a_refraction_are_no_ids(model, spelt):
    assert asked(model, {"x": [spelt(n) for n in OTHERS]}) == []


def test_plain_numbers_that_each_come_equally_often_are_asked_about(model):
    (question,) = asked(model, {"Fall": np.arange(ROWS) % 60 + 1})
    assert question.code == "repeating_id"


def test_so_are_ids_that_differ_only_by_a_side(model):
    (question,) = asked(model, {"Akte": [f"H{100 + n // 2}-{'RL'[n % 2]}" for n in range(ROWS)]})
    assert question.code == "repeating_id"


def test_beside_the_sites_own_ids_a_column_of_doctors_is_no_patient(model):
    doctors = {"Seen by": [f"Dr {chr(65 + n % 20)}" for n in OTHERS]}
    assert asked(model, {"patient": [f"H{1000 + 7 * n}" for n in range(ROWS)]} | doctors) == []
    assert asked(model, {"patient": [f"P{n}" for n in range(ROWS)]} | doctors)
