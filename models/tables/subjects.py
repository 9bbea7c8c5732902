"""Reads whose case each row is, and how it turned out: the columns that have roles."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from models.errors import Fault
from models.identity import CaseIdentity, read_identity
from models.record import Floats, Ints
from models.tables.cells.codes import LEFT_OUT, NO_CLASS
from models.tables.cells.dates import DateReader
from models.tables.cells.numbers import code_key, is_missing
from models.tables.columns.identifiers import has_rounded_ids, without_sides
from models.tables.columns.matching import Match
from models.tables.columns.roles import DATE, LABEL, LESION, MONTHS, PATIENT, REFERENCE, SIDE
from models.tables.plan import Plan, Purpose
from models.tables.report import ReadingNote, counted
from models.tasks.validation import FaultsByRow

_NO_LABEL = Fault(LABEL, "no_label", "Is empty.")
_NO_PATIENT = Fault(PATIENT, "no_patient", "Is empty, so the row's patient is not known.")
_NOT_A_SIDE = Fault(
    SIDE, "unknown_side", "Is not left or right.", option="value", choices=("left", "right")
).advising("Say what it means, as with --value 'side:TEXT=left'.")
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1257")


@dataclass(slots=True)
class Subjects:
    """An entry for each case. What the purpose does not need is None."""

    identities: list[CaseIdentity] | None = None
    """A guessed patient is here only for a labelled file."""
    references: list[str | None] | None = None
    labels: Ints | None = None
    """The class's position, or NO_CLASS, or LEFT_OUT."""
    months: Floats | None = None
    """None if the file has no such column. With a horizon, a NaN or None that is not a fault says
    that the label is the patient's state at the horizon."""


class SubjectReader:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._roles = [role for role in plan.matching.roles if plan.uses(role)]
        dated = [plan.columns.sample[:, role.column] for role in self._roles if role.name == DATE]
        texts = (text for cells in dated for text in cells.drop_nulls().unique())
        self._dates = DateReader(texts, plan.options.dates)
        self._passed_over: Counter[tuple[int, Fault]] = Counter()
        self._paired_ids: dict[str, str] = {}
        if plan.purpose is Purpose.LABELLED and (patient := plan.matching.role(PATIENT)):
            ids = plan.columns.sample[:, patient.column]
            self._paired_ids = without_sides(ids, plan.columns.side_words)

    def about_ids(self, cells: pl.DataFrame) -> list[Fault]:
        """Ids that would be kept under a wrong spelling."""
        plan, questions = self._plan, []
        # Patients stay apart under any spelling, so a labelled file needs no answer.
        is_in_doubt = plan.table.file.is_encoding_guessed and plan.purpose is not Purpose.LABELLED
        for role in plan.ids:
            texts, ask = cells[:, role.column], partial(plan.names.question, role.column)
            if is_in_doubt and texts.str.contains(r"[^\x00-\x7f]").any():
                cause = (
                    "Has ids with accents or other letters, whose encoding the file does not say."
                )
                advice = (
                    "Name it, as with --encoding cp1252 (Western Europe) or --encoding cp1250 "
                    "(Central Europe), or save the file as CSV UTF-8."
                )
                questions.append(
                    ask("unknown_encoding", cause, advice, "encoding", choices=_CODE_PAGES)
                )
            if (
                role.name == PATIENT
                and plan.purpose is not Purpose.SCORE
                and has_rounded_ids(texts)
            ):
                cause = (
                    "Has ids that a spreadsheet has rounded, to a form like 1.23457E+11, so that "
                    "different patients now share one. Export the file again with them as text."
                )
                advice = f"Or go on without them: {plan.names.option('ignore', role.column)}."
                questions.append(ask("rounded_ids", cause, advice, "ignore"))
        return questions

    def read(self, cells: pl.DataFrame, column_sets: Ints, faults: FaultsByRow) -> Subjects:
        """Adds to `faults`."""
        purpose, subjects = self._plan.purpose, Subjects()
        names = {role.name for role in self._roles}

        def column(name: str, parse: Callable[[str, Match], Any]) -> list[Any]:
            return self._column(name, parse, cells, column_sets, faults)

        # A column that the user named fails the same rows in a command as in an upload.
        can_fail = any(role.is_told and role.name in (SIDE, DATE) for role in self._roles)
        if purpose is not Purpose.SCORE or can_fail:
            by_set = self._plan.matching.sides
            sides = [by_set[at] for at in column_sets.tolist()]
            if not any(sides):
                sides = column(SIDE, self._side)
            patients, lesions = column(PATIENT, self._id), column(LESION, self._id)
            subjects.identities = list(
                map(CaseIdentity, patients, sides, lesions, column(DATE, self._date))
            )
            if purpose is Purpose.LABELLED and PATIENT in names:
                _fail_empty(patients, PATIENT, _NO_PATIENT, faults)
        if purpose is Purpose.UPLOAD and REFERENCE in names:
            subjects.references = column(REFERENCE, lambda text, _: text)
        if purpose.has_labels:
            labels = column(LABEL, self._label)
            _fail_empty(labels, LABEL, _NO_LABEL, faults)
            subjects.labels = np.array([NO_CLASS if at is None else at for at in labels], np.intp)
            if MONTHS in names:
                months = np.array(column(MONTHS, self._months), float)
                self._plan.follow_up.fail_empty(months, faults)
                if purpose is Purpose.OUTCOMES:
                    months = self._plan.task.rounded_up_to_horizon(subjects.labels, months)
                subjects.months = months
            for row in np.flatnonzero(subjects.labels == LEFT_OUT).tolist():
                faults.pop(row, None)
        return subjects

    def _column(
        self,
        name: str,
        parse: Callable[[str, Match], Any],
        cells: pl.DataFrame,
        column_sets: Ints,
        faults: FaultsByRow,
    ) -> list[Any]:
        """Each case's value, or None where it has none that can be used."""
        plan = self._plan
        values: list[Any] = [None] * len(cells)
        for column_set, side in enumerate(plan.matching.sides):
            role = plan.matching.roles_of(side).get(name)
            if role is None or role not in self._roles:
                continue
            rows = np.flatnonzero(column_sets == column_set)
            texts = cells[:, role.column].gather(rows)
            missing = plan.missing.of(role.column, is_id=name not in (DATE, MONTHS, SIDE))
            parsed = {
                text: None if missing and code_key(text) in missing else parse(text, role)
                for text in texts.drop_nulls().unique()
            }
            # A heading alone is too little to fail a row by, unless the row is nothing without it.
            is_needed = name in (LABEL, PATIENT) or plan.purpose is Purpose.OUTCOMES
            for row, value in zip(rows.tolist(), map(parsed.get, texts), strict=True):
                if not isinstance(value, Fault):
                    values[row] = value
                elif role.is_told or is_needed or name == MONTHS:
                    faults.setdefault(row, []).append(value)
                else:
                    self._passed_over[role.column, value] += 1
        return values

    def _id(self, text: str, role: Match) -> str | Fault | None:
        if role.name == PATIENT:
            text = self._paired_ids.get(text, text)
        return None if is_missing(text) else _checked(role.name, text)

    def _side(self, text: str, _: Match) -> str | Fault | None:
        return (
            None if is_missing(text) else self._plan.columns.side_words.of_cell(text) or _NOT_A_SIDE
        )

    def _date(self, text: str, _: Match) -> str | Fault | None:
        if is_missing(text):
            return None
        day = self._dates.parse(text)
        return day if isinstance(day, Fault) else _checked(DATE, day)

    def _months(self, text: str, role: Match) -> float | Fault:
        return self._plan.follow_up.parse(text, role.column, self._plan.cells)

    def _label(self, text: str, _: Match) -> int | Fault | None:
        if (position := self._plan.classes.position(text)) != NO_CLASS:
            return position
        if is_missing(text):
            return None
        # A number is never guessed at: scikit-learn's WDBC has 0 for malignant, and most files 1.
        classes = self._plan.task.classes
        message = (
            f"Is not one of: {', '.join(classes)}. Say what it means with --class VALUE=CLASS, "
            "or leave its rows out with --class VALUE=."
        )
        return Fault(LABEL, "unknown_class", message, option="class", choices=tuple(classes))

    def notes(self) -> Iterator[ReadingNote]:
        if self._plan.purpose.has_labels and self._plan.task.horizon_months:
            yield from self._plan.follow_up.notes()
        if self._paired_ids:
            yield ReadingNote("Ids that differ only by a side count as one patient.")
        for (column, fault), count in self._passed_over.items():
            unused = f"'{self._plan.names.shown(column)}' was not used in {counted(count, 'row')}:"
            yield ReadingNote(
                f"{unused} {fault.message}", f"{unused} {fault.display or fault.message}"
            )


def _checked(name: str, text: str) -> str | Fault | None:
    """As any other route would have it."""
    identity, faults = read_identity({name: text})
    return faults[0] if faults else getattr(identity, name)


def _fail_empty(values: list[Any], name: str, fault: Fault, faults: FaultsByRow) -> None:
    for row, value in enumerate(values):
        if value is None and not any(other.field == name for other in faults.get(row, ())):
            faults.setdefault(row, []).append(fault)
