"""Tells which fields a result under an unknown code may be, by its organ and its value.

Nothing is ever scored on such a guess. It only keeps an older value from passing for the newest.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from app.ehr.chart import units
from app.ehr.chart.codemap import CodeMap, look_up
from app.ehr.chart.findings import Reported
from app.ehr.chart.places import Place
from models.errors import Fault
from models.tasks.field import Field, fold
from models.tasks.task import Task

_number_and_unit = re.compile(r"[<>= ]*(-?[0-9]{1,9}(?:[.,][0-9]{1,9})?)([^0-9]{1,30})").fullmatch


class FieldGuesser:
    def __init__(self, task: Task, codes: CodeMap) -> None:
        self._codes, self._organ = codes, codes.organs[task.name]
        self._fields = [field for field in task.inputs if field.name != task.age_field]

    def fields_it_may_be(self, reported: Reported, place: Place) -> list[str]:
        """The best evidence decides: its name, then its value's code, then its unit."""
        text = "\n".join(place.texts)
        if reported.plain == "" or not self.is_of_the_organ(place):
            return []
        if written := isinstance(reported.plain, str) and _number_and_unit(reported.plain):
            unit = self._codes.unit_spelt(written[2])
            reported = Reported(float(written[1].replace(",", ".")), reported.codes, unit)
        fields, values = self._fields, self._codes.values
        named = [
            field
            for field, names in self._names
            if names.search(text) and not _has_false_friend(field, text)
        ]
        fitting = (
            [field for field in named if _could_hold(field, reported)]
            or [field for field in fields if look_up(values.get(field.name, {}), reported.codes)]
            or [field for field in fields if _is_within_limits(field, reported)]
            or [field for field in fields if field.unit and reported.unit == units.ucum(field)]
        )
        return [field.name for field in fitting]

    def is_of_the_organ(self, place: Place) -> bool:
        """A blood pressure has the unit of an eye's, but not the organ."""
        if organs := place.organs:
            return self._organ in organs
        return bool(self._organ_words.search("\n".join(place.texts)))

    @cached_property
    def _organ_words(self) -> re.Pattern[str]:
        return _any_of(map(_as_word, [self._organ, *self._codes.organ_words.get(self._organ, [])]))

    @cached_property
    def _names(self) -> list[tuple[Field, re.Pattern[str]]]:
        words = self._codes.field_words
        return [
            (field, _any_of([_as_name(field), *map(_as_word, words.get(field.name, []))]))
            for field in self._fields
        ]


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile(f"(?<![A-Za-z])(?:{'|'.join(patterns)})")


def _as_word(word: str) -> str:
    """A word in capitals must stand alone. Any other need only begin a word."""
    return f"{re.escape(word)}(?![A-Za-z])" if word.isupper() else f"(?i:{re.escape(word)})"


def _as_name(field: Field) -> str:
    """Any of its names, whatever the spacing: "BI-RADS" names birads."""
    names = [field.name, field.label, *field.aliases]
    patterns = filter(None, ("[ _-]?".join(filter(str.isalnum, name)) for name in names))
    return f"(?i:{'|'.join(patterns)})(?![A-Za-z])"


def _has_false_friend(field: Field, text: str) -> bool:
    """Every mammogram's report gives the breast's density, which is not the mass's."""
    return any(fold(friend) in fold(text) for friend in field.false_friends)


def _could_hold(field: Field, reported: Reported) -> bool:
    if reported.unit:
        return units.factor(reported.unit, field) is not None
    if reported.codes:  # Beside a measurement, a code says how it was made.
        return not field.unit
    has_number = not field.categories and any(map(str.isdigit, str(reported.plain)))
    return has_number or not isinstance(field.parse(reported.plain), Fault)


def _is_within_limits(field: Field, reported: Reported) -> bool:
    """An eye's length is in millimetres too, but is no cornea's thickness."""
    factor = units.factor(reported.unit, field) if reported.unit and field.unit else None
    if factor is None or isinstance(reported.plain, str):
        return False
    low, high = field.limits
    return low <= reported.plain * factor <= high
