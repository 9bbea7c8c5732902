"""Finds the unit of a follow-up time, and of numbers that stand for categories."""

import re
from collections.abc import Iterator

import numpy as np

from models.errors import Fault
from models.tables.cells.numbers import as_numbers, code_key
from models.tables.columns.matching import Match, TableColumns
from models.tables.columns.roles import MONTHS, time_units_in
from models.tables.options import ReadOptions, as_typed, pairs, refusal
from models.tasks.field import Field
from models.tasks.spelling import shown, split_unit
from models.tasks.task import Task

_ENOUGH_ROWS = 5


class ColumnUnits:
    """By --unit, or else by the task file, or else by the heading."""

    def __init__(
        self, task: Task, columns: TableColumns, options: ReadOptions, matches: list[Match]
    ) -> None:
        self._task, self._matches = task, matches
        self._columns, self._names = columns, columns.names
        declared = task.columns.units.items()
        self._told = {at: unit for name, unit in declared for at in self._names.columns(name)}
        for name, unit in pairs("unit", options.unit):
            places = self._names.columns(name) or [m.column for m in matches if m.name == name]
            if not places and time_units_in(unit):
                continue  # A labelled file's profile also serves the files that are to be scored.
            if not places:
                raise refusal("unknown_column", f"--unit names no column: '{shown(name)}'.", "unit")
            self._told |= dict.fromkeys(places, unit)

    def is_told(self, column: int) -> bool:
        return column in self._told

    def of_time(self, column: int) -> list[str]:
        """Every unit of time that is stated for the column. There should be one at most."""
        return time_units_in(self._told.get(column) or self._names.headings[column])

    def of_bands(self, column: int, field: Field) -> str | None:
        if column in self._told:
            return self._told[column] if field.bands_in(self._told[column]) else None
        heading = self._names.headings[column]
        stated = [split_unit(heading)[1] or "", *re.findall(r"[^\W\d_]+|%", heading)[::-1]]
        return next((unit for unit in stated if field.bands_in(unit)), None)

    def about_option(self) -> Iterator[Fault]:
        """A --unit that could not be obeyed must not be passed over."""
        task = self._task
        for match in self._matches:
            field = task.field(match.name) if match.name in task.input_names else None
            if match.column not in self._told:
                continue
            if field and field.bands:
                units, is_obeyed = field.band_units, self.of_bands(match.column, field)
                cause = f"Its --unit must be one of: {', '.join(units)}."
            else:
                units, is_obeyed = [], None
                cause = "--unit is for the follow-up, and for numbers that stand for categories."
            if not is_obeyed and (field or match.name != MONTHS):
                yield self._names.question(
                    match.column, "bad_option", cause, "", "unit", choices=units
                )

    def about_numbers(self, match: Match, field: Field, codes: set[str]) -> Fault | None:
        """A 2 may be millimetres, centimetres or a code. `codes` are the cells with a meaning."""
        numbers = as_numbers(self._columns.sample, [match.column])[:, 0]
        numbers, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        is_open = np.array([code_key(str(n)) not in codes for n in numbers.tolist()], dtype=bool)
        numbers, counts = numbers[is_open], counts[is_open]
        unit, name = self.of_bands(match.column, field), self._names.name(match.column)
        if match.column in self._told or not len(numbers):
            return None
        if unit and (bands := field.bands_in(unit)):
            if counts.sum() < _ENOUGH_ROWS or not 0 < numbers.max() <= bands.cuts[0]:
                return None
            cause = (
                f"Is headed as in {unit}, but its numbers are all as small as fractions or codes."
            )
        else:
            unknown = [isinstance(field.parse(number), Fault) for number in numbers.tolist()]
            if counts[unknown].sum() * 10 <= self._columns.sample[:, match.column].count():
                return None
            cause = "Holds numbers, and does not say what they measure."
        units = [bands.units[0] for bands in field.bands if np.median(numbers) <= bands.max]
        units = units or field.band_units
        advice = (
            f"Give their unit with {as_typed('unit', f'{name}=UNIT')}, where UNIT is "
            f"{' or '.join(units)}. If they are codes, say what each means: "
            f"--value '{field.name}:TEXT=NAME'."
        )
        return self._names.question(
            match.column, "no_unit", cause, advice, "unit", fields=[field.name], choices=units
        )
