from datetime import date

import pytest

from app.ehr.chart.dates import Window, age_on, read_when


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2024", date(2024, 1, 1), date(2024, 12, 31)),
        ("2024-02", date(2024, 2, 1), date(2024, 2, 29)),
        ("2024-02-03T23:59:59.123456789-11:00", date(2024, 2, 3), date(2024, 2, 3)),
        ("0001-01-01T00:00:00+14:00", date.min, date.min),
    ],
)
def test_a_date_means_a_span_of_the_records_own_days(text, first, last):
    assert read_when(text)[:2] == (first, last)


@pytest.mark.parametrize("text", ["0000", "2024-00", "2023-02-29", "20240203", "2024-02-03T25:00Z"])
def test_anything_else_is_no_date(text):
    assert read_when(text) is None


def test_the_window_counts_calendar_months():
    assert Window.ending(date(2024, 2, 29), 12).earliest == date(2023, 2, 28)
    assert Window.ending(date(2024, 1, 15), 1).earliest == date(2023, 12, 15)
    assert Window.ending(date(2024, 1, 15), 10**9).earliest == date.min


def test_a_birth_year_counts_from_its_middle():
    assert [age_on(date(2020, month, 1), read_when("1960")) for month in (3, 9)] == [59, 60]
