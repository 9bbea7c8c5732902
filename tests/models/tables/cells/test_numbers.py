import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.errors import Fault
from models.tables.cells.numbers import CellReader, is_missing
from models.tasks.field import Field

SIZE = Field(name="size", label="Size", unit="µm", min=0, max=1)


def read(text, others=(), separator=",", stated=None, field=SIZE):
    cells = pl.Series([text, *others])
    values, faults, _ = CellReader([cells], separator, stated).read(cells.to_frame(), [field])
    return dict(faults).get(0, values[0, 0])


@pytest.mark.parametrize(
    ("text", "others", "separator", "stated", "expected"),
    [
        ("1,234", [], ",", None, None),
        ("1,234", ["2.5"], ",", None, None),
        ("1,234", [], ";", None, None),
        ("1.234", [], ";", None, None),
        ("1.234", ["2,5"], ";", None, None),
        ("1.234", ["2,5"], None, None, None),
        ("1,234", ["2,5", "2.5"], ";", None, None),
        ("1.234", [], ",", None, 1.234),
        ("1.234", ["2.5"], ";", None, 1.234),
        ("1,234", ["2,5"], ";", None, 1.234),
        ("1,234", [], ",", "point", 1234),
        ("1,234", [], ",", "comma", 1.234),
        ("1.234", ["2,5"], ";", "comma", 1234),
        ("1.234", ["2.5"], ",", "comma", 1.234),
        ("1.234", [], None, "comma", None),
        ("0,123", [], ",", None, 0.123),
        ("1,234.5", [], ",", None, 1234.5),
        ("1.234,5", [], ";", None, 1234.5),
        ("1\xa0234", [], ";", None, 1234),
        ("1,5E-03", ["2,5"], ";", None, 0.0015),
        ("531 um", [], ",", None, 531),
    ],
)
def test_a_mark_is_settled_by_the_file_or_the_user(text, others, separator, stated, expected):
    found = read(text, others, separator, stated)
    if expected is None:
        assert (found.code, "--decimal" in found.message) == ("ambiguous_number", True)
    else:
        assert found == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *[("12%", "percentage"), ("1-Feb", "date"), ("01.05.2026", "date"), ("#REF!", "formula")],
        *[(text, "plain number") for text in ("inf", "TRUE", "0.5 mm", "1,2,3,4", "10²")],
        *[("<5", "--value"), ("≥ 90", "--value"), ("not done", "--missing")],
    ],
)
def test_what_is_not_a_number_says_why(text, cause):
    assert cause in read(text).message


def test_a_percentage_is_read_where_that_is_the_unit():
    assert read("12.5%", field=SIZE.model_copy(update={"unit": "%"})) == 12.5


def test_a_category_outranks_a_mark_for_missing_and_has_no_number_codes():
    sign = Field(name="sign", label="Sign", categories={"+": [], "-": []})
    assert read("-", field=sign) == 1
    assert math.isnan(read("?", field=sign))
    assert read("1", field=sign).code == "unknown_category"


@given(st.text(alphabet="0123456789+-.eE_xdfinaty", max_size=7) | st.floats().map(repr))
def test_polars_reads_a_number_exactly_as_the_field_does(text):
    found, expected = read(text), SIZE.parse(text)
    if is_missing(text):
        assert math.isnan(found)
    elif isinstance(expected, Fault):
        assert isinstance(found, Fault)
    else:
        assert found == expected
