"""Turns one value that a chart offers for one field into what /predict would be sent."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from app.ehr.chart import units
from app.ehr.chart.codemap import Code, CodeMap, look_up, own_system
from app.ehr.chart.dates import When, Window
from app.ehr.chart.notes import ReadFrom, Reason
from app.ehr.chart.places import Lesion
from models.errors import Fault
from models.tasks.field import Field

NO_SIDE = Reason("no_side", "Skipped: no known code says whether it is of the left or the right.")
_NO_DATE = Reason("no_date", "Skipped: it has no readable date of examination.")
_TOO_NEW = Reason("too_new", "Skipped: it is dated after the day that is being assessed.")


class Reported(NamedTuple):
    """A value as the record system gave it: in codes, or else as a number or text."""

    plain: float | str
    """Beside codes, the words that came with them."""
    codes: tuple[Code, ...] = ()
    unit: str | None = None
    """A UCUM code. Empty if it has a unit that cannot be told, and None if it has none."""
    unusable: Reason | None = None
    """Why it is no measurement. A bound such as ">60" still shows what was measured."""


@dataclass(slots=True)
class Finding:
    field: Field
    side: str | None
    when: When
    origin: ReadFrom
    reported: Reported
    bare_unit: str | None = None
    """The UCUM code of a number that comes with no unit."""
    negate: bool = False
    fault: Fault | None = None
    """Why it cannot be used, though it cannot be passed over for an older value either."""
    lesions: frozenset[Lesion] = frozenset()

    def value(self, task: str, codes: CodeMap) -> float | str | Fault:
        """In the field's unit, or as its category's name. The task's validation checks limits."""
        if self.fault:
            return self.fault
        field, (plain, coded, unit, _) = self.field, self.reported
        if coded:
            return self._decoded(task, codes)
        unit = self.bare_unit if unit is None else unit
        is_measured = field.bands and unit is not None and not isinstance(plain, str)
        number = self._parsed(f"{plain} {unit or '?'}" if is_measured else plain)
        if isinstance(number, Fault):
            return number
        if field.categories or number in field.qualified_by_code:
            return field.as_sent(number)
        factor = units.factor(units.UNITY if unit is None else unit, field)
        if factor is None:
            message = (
                f"Its unit is missing or not known for {field.name}. Send a quantity whose "
                f"code is the UCUM {units.accepted(field)}."
            )
            return self.origin.fault("unknown_unit", message)
        number = units.converted(number, factor)
        return 0 - number if self.negate else number

    def _parsed(self, sent: object) -> float | Fault:
        number = self.field.parse(sent)
        return self.origin.fault(number.code, str(number)) if isinstance(number, Fault) else number

    def _decoded(self, task: str, codes: CodeMap) -> float | str | Fault:
        field, coded = self.field, self.reported.codes
        meant = look_up(codes.values.get(field.name, {}), coded)
        if not field.unit:  # A bare code could not say its unit.
            ours = ("", own_system(task))
            meant += [code for system, code in coded if system in ours and code.strip()]
        numbers = {self._parsed(value) for value in meant}
        # BI-RADS 4 and 4C agree, and the finer one counts.
        numbers -= {_coarser(field, number) for number in numbers}
        if len(numbers) > 1:
            message = f"Its value's codes give different values of {field.name}."
            return self.origin.fault("conflicting_codes", message)
        if not numbers:
            message = f"Its value's code is not in the code map for {field.name}."
            return self.origin.fault("unknown_code", message)
        number = numbers.pop()
        if isinstance(number, Fault):
            return number
        # SNOMED CT has no code for 4C, so it comes as the code for 4, with 4C in its words.
        finer = {
            name
            for name in field.qualified
            if _coarser(field, field.parse(name)) == number
            and re.search(rf"(?<![a-z0-9]){re.escape(name)}\b", str(self.reported.plain), re.I)
        }
        if len(finer) == 1:
            return finer.pop()
        is_named = field.categories or number in field.qualified_by_code
        return field.as_sent(number) if is_named else number


def _coarser(field: Field, number: float | Fault) -> float | Fault | None:
    """The value that a qualified one is scored as."""
    qualified = None if isinstance(number, Fault) else field.qualified_by_code.get(number)
    return field.parse(qualified.scored_as) if qualified else None


def why_not_current(when: When | None, window: Window) -> Reason | None:
    if when is None:
        return _NO_DATE
    if when.first < window.earliest:
        return Reason("too_old", f"Skipped: it is older than the limit of {window.months} months.")
    return _TOO_NEW if when.first > window.latest else None
