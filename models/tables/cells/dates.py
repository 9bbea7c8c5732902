"""Reads a column of dates. Whether the day or the month comes first is never guessed."""

import datetime
import re
from collections.abc import Iterable

from models.errors import Fault
from models.tables.options import DateOrder

_TIME = r"(?:(?:T|,? +)\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/. 年]+(\d\d?)[-/. 月]+(\d\d?)[.日]?{_TIME}")
_RUN_TOGETHER = re.compile(rf"(\d{{4}})(\d\d)(\d\d){_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}")
_NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
_NOT_A_DATE = Fault("date", "not_a_date", "Is not a date. Give it as YYYY-MM-DD.")
_EITHER_WAY = Fault(
    "date",
    "ambiguous_date",
    "The day or the month may come first.",
    option="dates",
    choices=("dmy", "mdy"),
).advising("Say which: --dates dmy or --dates mdy.")


class DateReader:
    def __init__(self, sample: Iterable[str], stated: DateOrder | None) -> None:
        """A number over 12 in the `sample` shows the order."""
        matches = [match for text in sample if (match := _YEAR_LAST.fullmatch(text.strip()))]
        # With a short year, 26/05/14 could as well begin with the year.
        whole = [(int(match[1]), int(match[3])) for match in matches if len(match[4]) == 4]
        day_first, month_first = (any(pair[at] > 12 for pair in whole) for at in (0, 1))
        shown = None if day_first == month_first else "dmy" if day_first else "mdy"
        self._order = stated or shown

    def parse(self, text: str) -> str | Fault:
        """As YYYY-MM-DD."""
        try:
            day = self._day(text.strip()[:64])
        except ValueError:
            return _NOT_A_DATE
        return day if isinstance(day, Fault) else day.isoformat()

    def _day(self, text: str) -> datetime.date | Fault:
        if match := _YEAR_FIRST.fullmatch(text) or _RUN_TOGETHER.fullmatch(text):
            return datetime.date(*map(int, match.groups()))
        if match := _YEAR_LAST.fullmatch(text):
            first, mark, second, year = match.groups()
            # Where dates are written with points, the day comes first.
            order = self._order or ("dmy" if mark == "." else None)
            if order is None and (int(first) != int(second) or len(year) == 2):
                return _EITHER_WAY
            day, month = (second, first) if order == "mdy" else (first, second)
            return _parsed(f"{day} {month} {year}", ("%d %m %Y", "%d %m %y"))
        return _parsed(re.sub(r"[-/.,\s]+", " ", text), _NAMED_MONTH)


def _parsed(text: str, formats: Iterable[str]) -> datetime.date | Fault:
    for form in formats:
        try:
            return datetime.datetime.strptime(text, form).replace(tzinfo=datetime.UTC).date()
        except ValueError:
            continue
    return _NOT_A_DATE
