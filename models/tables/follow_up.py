"""Reads how long each patient was followed, for labelled files and outcomes alike.

Where a task has a horizon, a label alone does not say how a patient stood at it. So a row needs
its `months`, unless the user or the task file says that everyone was followed that long.
"""

from collections.abc import Iterator

import numpy as np

from models.errors import Fault
from models.record import Floats
from models.tables.cells.numbers import CellReader, as_numbers, code_key, is_date, unit_after
from models.tables.columns.matching import Matching, TableColumns
from models.tables.columns.roles import LABEL, MONTHS, MONTHS_IN, may_be_follow_up, time_units_in
from models.tables.columns.units import ColumnUnits
from models.tables.options import ReadOptions, as_typed
from models.tables.report import ReadingNote
from models.tasks.field import Field
from models.tasks.spelling import words
from models.tasks.task import MAX_MONTHS, Task
from models.tasks.validation import FaultsByRow

_FIELD = Field(name=MONTHS, label="Follow-up", unit="months", min=0, max=MAX_MONTHS)
_LONGEST_LIKELY_MONTHS = 600
_MOST_LIKELY_HORIZONS = 15
_LONGEST_LIKELY_MEDIAN_MONTHS, _ENOUGH_FOR_A_MEDIAN = 240, 5
_MOST_NAMED = 4
_WORDS_FOR_NO_EVENT = {
    "cens",
    "censor",
    "censored",
    "censoring",
    "cnsr",
    "alive",
    "free",
    "survived",
}
_WAYS_TO_SAY_YES = set(map(code_key, ("1", "yes", "true")))
_TOO_LONG = Fault(MONTHS, "out_of_range", "Is over 50 years, so it may be a code.").advising(
    "If it means missing, say so: --missing TEXT. If it is right, state its unit with --unit."
)
_A_DATE = Fault(
    MONTHS, "not_a_number", "Is a date. Give the time from the case to this date, in months."
)


class FollowUpReader:
    def __init__(
        self,
        task: Task,
        columns: TableColumns,
        matching: Matching,
        units: ColumnUnits,
        options: ReadOptions,
    ) -> None:
        self._task, self._columns, self._units = task, columns, units
        self._names = columns.names
        self._places = [role.column for role in matching.roles if role.name == MONTHS]
        self._labels = [role.column for role in matching.roles if role.name == LABEL]
        self._are_classes_told = bool(options.classes or task.columns.label)
        self._is_needed = task.needs_months and not options.followed_up
        self._candidates = [
            at
            for at, heading in enumerate(self._names.headings)
            if at not in matching.taken and may_be_follow_up(heading)
        ][:_MOST_NAMED]
        self._promise = f"everyone with no event was followed for {task.horizon_in_words}"

    def questions(self) -> Iterator[Fault]:
        if self._is_needed and not self._places:
            yield self._no_column()
        for column in self._places:
            if cause := self._doubt_about_unit(column):
                option = as_typed("unit", f"{self._names.name(column)}=days")
                advice = f"Say which of {', '.join(MONTHS_IN)} it is in, as with {option}."
                yield self._names.question(
                    column, "no_unit", cause, advice, "unit", choices=MONTHS_IN
                )
        if self._task.horizon_months and not self._are_classes_told:
            yield from map(self._which_way, filter(self._may_mark_no_event, self._labels))

    def _may_mark_no_event(self, column: int) -> bool:
        """Under "censored" or "alive", 1 is the event in some files, and its absence in others."""
        if not words(self._names.headings[column]) & _WORDS_FOR_NO_EVENT:
            return False
        cells = self._columns.sample[:, column].drop_nulls().unique()
        return not _WAYS_TO_SAY_YES.isdisjoint(map(code_key, cells))

    def _which_way(self, column: int) -> Fault:
        event_free, event = self._task.classes
        cause = "Under this heading, 1 or yes may mean that the event came, or that it did not."
        advice = f"Say what each value means, as with --class 1={event_free} --class 0={event}."
        return self._names.question(
            column, "unknown_class", cause, advice, "class", choices=self._task.classes
        )

    def _doubt_about_unit(self, column: int) -> str | None:
        units, is_told = self._units.of_time(column), self._units.is_told(column)
        if len(units) > 1 or (is_told and not units):
            return "The unit of this follow-up is not clear."
        times = as_numbers(self._columns.sample, [column])[:, 0] * MONTHS_IN[self._unit(column)]
        times = times[~np.isnan(times)]
        # One such number is a slip or a code, and fails only its row.
        too_long = times[times > _LONGEST_LIKELY_MONTHS]
        if not is_told and len(np.unique(too_long)) > 1 and len(too_long) * 100 > len(times):
            return f"Read as {self._unit(column)}, some of these times are over 50 years."
        horizon = self._task.horizon_months
        if not units and horizon and (times > _MOST_LIKELY_HORIZONS * horizon).any():
            return "Names no unit, and its times are far longer than the horizon, as days would be."
        if horizon and not is_told and len(times) >= _ENOUGH_FOR_A_MEDIAN:
            usual = np.median(times[times <= _LONGEST_LIKELY_MONTHS].tolist() or 0)
            if usual > max(_LONGEST_LIKELY_MEDIAN_MONTHS, 2 * horizon):
                return f"Read as {self._unit(column)}, most of these times are over 20 years."
        return None

    def _no_column(self) -> Fault:
        cause = (
            f"This task asks about the first {self._task.horizon_in_words}, so the file needs a "
            "`months` column: the time to the event, or to the last follow-up without one."
        )
        naming = [self._names.option("map", at, MONTHS) for at in self._candidates]
        advice = (
            f"Name it, as with {' or '.join(naming) or '--map COLUMN=months'}. Or, if "
            f"{self._promise}, and every event came within that time, say so with --followed-up. "
            "Do not delete the others: that overstates the risk."
        )
        return Fault(None, "no_months", cause, option="followed_up").advising(advice)

    def _unit(self, column: int) -> str:
        return next(iter(self._units.of_time(column)), MONTHS)

    def parse(self, text: str, column: int, cells: CellReader) -> float | Fault:
        """One cell, in months. It may have a unit of its own."""
        unit, written = self._unit(column), unit_after(text)
        if written and written.isalpha() and (units := time_units_in(written)):
            unit, text = units[0], text.strip().removesuffix(written)
        number = cells.parse(text, _FIELD)
        if isinstance(number, Fault):
            return _A_DATE if is_date(text.strip()) else number
        months = number * MONTHS_IN[unit]
        if months < 0 or months > MAX_MONTHS:
            return _FIELD.refusal(months)
        if months > _LONGEST_LIKELY_MONTHS and not self._units.is_told(column):
            return _TOO_LONG
        return months if unit == MONTHS else round(months, 6)

    def fail_empty(self, months: Floats, faults: FaultsByRow) -> None:
        """Fails the rows that need a time and have none."""
        for row in np.flatnonzero(np.isnan(months) & self._is_needed).tolist():
            if not any(fault.field == MONTHS for fault in faults.get(row, ())):
                faults.setdefault(row, []).append(self._empty())

    def _empty(self) -> Fault:
        advice = (
            f"Fill it in or, if such rows give how the patient stood at "
            f"{self._task.horizon_in_words}, use --followed-up."
        )
        cause = "Is empty, so it is not known how long the patient was followed."
        return Fault(MONTHS, "no_months", cause).advising(advice)

    def notes(self) -> Iterator[ReadingNote]:
        for column in self._places:
            if (unit := self._unit(column)) != MONTHS:
                yield ReadingNote(f"Turned '{self._names.shown(column)}' from {unit} into months.")
        if self._task.horizon_months and not self._places:
            text = f"With no `months` column, it is taken that {self._promise}."
            naming = [self._names.option("map", at, MONTHS) for at in self._candidates]
            advice = f" If not, name it, as with {' or '.join(naming)}." if naming else ""
            yield ReadingNote(text + advice, text)
