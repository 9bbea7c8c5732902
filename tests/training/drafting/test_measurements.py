import numpy as np
import pytest

from models.tables.options import ReadOptions
from models.tasks.validation import Validator
from tests.support.drafts import ROWS, Drafted, ordinary

generator = np.random.default_rng(1)
PRESSURES = generator.normal(130, 14, ROWS).round()
AGES = generator.integers(30, 80, ROWS)
GRADES = generator.integers(1, 5, ROWS)
COUNTS = generator.poisson(1.3, ROWS)
CRP = generator.lognormal(1, 0.8, ROWS).round(1)


def drafted(folder, values, cells, **hints):
    """The first rows of `values` are `cells`."""
    return Drafted.of(folder, ordinary() | {"x": [*cells, *values[len(cells) :]]}, **hints)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        *((PRESSURES, cells) for cells in ([999], [999, 998, 888] * 3, ["-9.0"] * 4, [0] * 9)),
        *((AGES, [99] * 8), (GRADES, [9] * 6), (COUNTS, [-99] * 2), (CRP, [-1] * 5)),
        *((CRP, ["999.9"] * 3), (CRP, ["k.A.", "未测", "not done", "/"] * 2)),
        (CRP, ["#WERT!", "#DIV/0!", "Err:502"] * 36),
    ],
)
def test_missing_codes_are_gaps(tmp_path, values, cells):
    expected = np.r_[[np.nan] * len(cells), values[len(cells) :]]
    result = drafted(tmp_path, values, cells)
    np.testing.assert_array_equal(result.values("x"), expected)
    assert "missing" in result.summary


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (COUNTS, [9]),
        (AGES + 15, [99, 88, 77]),
        (generator.integers(90, 99, ROWS), [99] * 30),  # Oxygen saturation.
        (generator.integers(0, 2, ROWS), [-1] * 40),
        (generator.normal(0, 4, ROWS).round(), [-9] * 3),
        (CRP, [0] * 10),
        (generator.integers(5, 41, ROWS), [0] * 35),  # Cigarettes a day.
        (generator.lognormal(3, 0.7, ROWS).round(), [0] * 70),
    ],
)
def test_real_extremes_and_zeros_are_kept(tmp_path, values, cells):
    expected = np.r_[cells, values[len(cells) :]]
    np.testing.assert_array_equal(drafted(tmp_path, values, cells).values("x"), expected)


def test_a_caller_who_sends_a_missing_code_is_refused(tmp_path):
    task = drafted(tmp_path, PRESSURES, [0, 999] * 5).task
    cases = [task.example | {"x": number} for number in (0, 999, 60)]
    assert sorted(Validator(task).read(cases).faults) == [0, 1]


def test_bounds_are_read_as_the_task_file_states(tmp_path):
    result = drafted(tmp_path, CRP, ["<0.5", "< 0.5", "≥100", "\uff1e90"] * 25)
    assert result.values("x")[:4].tolist() == [0.5, 0.5, 100, 90]
    assert '"<0.5" = 0.5' in result.text


@pytest.mark.parametrize("cells", [["<20", "20-50", ">50"], ["<50", "≥50"], ["0", "trace", "1"]])
def test_bands_and_grades_with_words_are_categories(tmp_path, cells):
    result = drafted(tmp_path, [], (cells * ROWS)[:ROWS], keep=["x"])
    assert sorted(result.task.field("x").categories) == sorted(cells)


def test_a_column_of_errors_is_left_out_as_such(tmp_path):
    assert "'x' is numeric, but 118" in drafted(tmp_path, CRP, ["#NOM?"] * 118).summary


def test_what_missing_says_goes_into_the_task_file(tmp_path):
    result = drafted(tmp_path, COUNTS, [7] * 3, options=ReadOptions(missing=["x=7"]))
    assert np.isnan(result.values("x")).sum() == 3
