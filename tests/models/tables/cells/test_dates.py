import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.tables.cells.dates import DateReader

FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]
FORMS += ["%d-%b-%y", "%Y-%m-%d 09:10:00", "%Y-%m-%dT09:10", "%Y年%m月%d日", "%d%b%Y"]
days = st.dates(datetime.date(1990, 1, 1), datetime.date(2060, 1, 1))


@given(days, st.sampled_from(FORMS))
def test_a_date_that_can_be_read_only_one_way(day, form):
    assert DateReader([], None).parse(day.strftime(form)) == day.isoformat()


@pytest.mark.parametrize(
    ("others", "stated", "expected"),
    [
        *[(["13/01/2026"], None, "2026-02-01"), (["1/13/2026"], None, "2026-01-02")],
        *[([], "dmy", "2026-02-01"), ([], "mdy", "2026-01-02")],
        *[([], None, None), (["13/01/2026", "1/13/2026"], None, None), (["26/01/13"], None, None)],
    ],
)
def test_the_order_is_shown_by_the_column_or_stated(others, stated, expected):
    day = DateReader(others, stated).parse("01/02/2026")
    assert day == expected if expected else day.code == "ambiguous_date"


@pytest.mark.parametrize("text", ["46023", "2026", "202611", "2026-11", "31.02.2026", "soon"])
def test_what_is_not_a_day(text):
    assert DateReader([], "dmy").parse(text).code == "not_a_date"
