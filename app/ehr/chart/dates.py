"""Reads and orders dates that may give only a year, a month or a day."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, Self

_DATE_TIME = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2})(T[0-9:.Z+-]+)?)?)?").fullmatch
_EPOCH = date(1970, 1, 1)


class When(NamedTuple):
    first: date
    last: date
    """The days that it may mean, as the record's own clock had them."""
    instant: float | None = None

    @property
    def start(self) -> float:
        return (self.first - _EPOCH).total_seconds() if self.instant is None else self.instant

    def before(self, other: Self) -> bool:
        """Certainly earlier. A day and a time on that day cannot be put in order."""
        if self.instant is None or other.instant is None:
            return self.last < other.first
        return self.instant < other.instant


def read_when(text: str | None) -> When | None:
    if not text or not (match := _DATE_TIME(text)):
        return None
    year, month, day, _ = match.groups()
    try:
        if day:
            moment = datetime.fromisoformat(text)
            # A time with no zone cannot be compared with others, so only its day counts.
            return When(moment.date(), moment.date(), moment.timestamp() if moment.tzinfo else None)
        first = date(int(year), int(month or 1), 1)
        return When(first, _day(first.year, int(month or 12), 31))
    except ValueError:
        return None


def _day(year: int, month: int, day: int) -> date:
    return date(year, month, min(day, monthrange(year, month)[1]))


def today() -> date:
    return datetime.now(UTC).date()


class Window(NamedTuple):
    """The days whose values are used."""

    months: int
    earliest: date
    latest: date
    day: date

    @classmethod
    def ending(cls, as_of: date | None, months: int) -> Self:
        day = as_of or today()
        year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
        earliest = _day(year, month + 1, day.day) if year > 0 else date.min
        # East of Greenwich it may be tomorrow already.
        return cls(months, earliest, as_of or day + timedelta(days=1), day)

    def starts_after(self, when: When | None) -> bool:
        return when is not None and when.last < self.earliest


def age_on(day: date, birth: When) -> int:
    """In whole years. A birth known only to the month or year counts from the middle of it."""
    born = birth.first + (birth.last - birth.first) / 2
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))
