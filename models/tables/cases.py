"""A table's rows as a task's cases. Scoring, evaluating and training all read through this."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, compress
from typing import BinaryIO

import numpy as np
import polars as pl

from models.errors import Fault, InputError
from models.identity import Side
from models.record import Floats, Ints, Mask
from models.store.model import Model
from models.tables.cells.numbers import MISSING
from models.tables.columns.roles import SIDE, usual_role
from models.tables.files.header import IsHeading
from models.tables.files.source import Rows, SheetLimits
from models.tables.files.table import open_table
from models.tables.notes import plan_notes
from models.tables.options import ReadOptions, refusal
from models.tables.plan import Plan, Purpose, field_headings
from models.tables.report import ColumnRead, Reading, ReadingNote, counted
from models.tables.sides import SideWords
from models.tables.subjects import SubjectReader, Subjects
from models.tasks.spelling import key
from models.tasks.task import Task
from models.tasks.validation import Checked, FaultsByRow, Validator

_MOST_ASKED = 12
_NO_SUCH_SIDE = Fault(
    SIDE, "unknown_side", "Does not name a side that has columns.", option="ignore"
).advising("If the column is about something else, --ignore it.")


@dataclass(slots=True)
class CaseRows:
    """Some of a table's cases. A row that holds both sides is here twice."""

    rows: Rows
    checked: Checked
    """Its `faults` has every fault of each case."""
    column_sets: Ints
    """Each case's place in `Matching.sides`: whose columns it was read from."""
    subjects: Subjects
    plain_columns: set[int]
    """Some columns that are known to hold only plain numbers."""


class CaseReader:
    """Iterate over it once for the cases. `reading()` then says what was read."""

    def __init__(
        self,
        task: Task,
        file: BinaryIO,
        options: ReadOptions,
        purpose: Purpose = Purpose.SCORE,
        *,
        model: Model | None = None,
        extra: Sequence[str] = (),
        limits: SheetLimits | None = None,
        keep_questions: bool = False,
    ) -> None:
        """Raises every open question, or with `keep_questions` leaves them in `plan.questions`.

        `model` knows how each field looked in training. `extra` names other columns that the
        caller will take from the cells, at `plan.extra[name]`.
        """
        self.task, self._validator = task, Validator(task)
        self.table = open_table(file, options, _heading_test(task, options, purpose), limits)
        chunks = iter(self.table)
        seen = [*chunks] if purpose is Purpose.LABELLED else [*filter(None, [next(chunks, None)])]
        if not seen:
            raise refusal("no_rows", "The file has a header, but no rows under it.")
        self._chunks = chain(seen, chunks)
        sample = pl.concat(rows.cells for rows in seen)
        self.plan = plan = Plan(task, self.table, sample, options, purpose, model, extra)
        self._subjects = SubjectReader(plan)
        plan.questions += self._subjects.about_ids(sample)
        if plan.questions and not keep_questions:
            raise InputError(_first_few(plan.questions))
        self._keep_questions = keep_questions
        self._empty_so_far = [at for at in plan.unread if not sample[:, at].count()]
        self._counts: Counter[str] = Counter()

    def __iter__(self) -> Iterator[CaseRows]:
        plan, hidden = self.plan, np.fromiter(self.table.file.hidden, np.intp)
        for rows in self._chunks:
            self._ask_about_later_rows(rows.cells)
            self._counts["hidden"] += int(np.isin(rows.numbers, hidden).sum())
            rows, column_sets, side_faults = self._by_side(rows)
            inputs, faults, plain_columns = self._inputs(rows.cells, column_sets)
            require_enough = not plan.purpose.has_labels  # Training learns from sparse rows too.
            checked = self._validator.check(inputs, faults, require_enough)
            subjects = self._subjects.read(rows.cells, column_sets, checked.faults)
            checked.faults |= side_faults | rows.faults
            yield CaseRows(rows, checked, column_sets, subjects, plain_columns)

    def _ask_about_later_rows(self, cells: pl.DataFrame) -> None:
        """The plan saw only the first rows."""
        filled = [at for at in self._empty_so_far if cells[:, at].count()]
        self._empty_so_far = [at for at in self._empty_so_far if at not in filled]
        questions = self.plan.candidates.questions(filled, cells) + self._subjects.about_ids(cells)
        if questions and not self._keep_questions:
            raise InputError(questions)
        self.plan.questions += [fault for fault in questions if fault not in self.plan.questions]

    def _by_side(self, rows: Rows) -> tuple[Rows, Ints, FaultsByRow]:
        """A row for each case, with its set of columns, and the rows whose side has none."""
        matching, count = self.plan.matching, len(rows.numbers)
        sides, column_sets = matching.sides, np.zeros(count, np.intp)
        if sides == [None]:
            return rows, column_sets, {}
        if stated := matching.role(SIDE):  # It says whose columns each row is about.
            texts = rows.cells[:, stated.column].fill_null("")
            side_of = self.plan.columns.side_words.of_cell
            places = {
                t: sides.index(s) if (s := side_of(t)) in sides else -1 for t in texts.unique()
            }
            column_sets = texts.replace_strict(places).to_numpy().astype(np.intp)
            lost = np.flatnonzero(column_sets < 0).tolist()
            return rows, column_sets.clip(0), {row: [_NO_SUCH_SIDE] for row in lost}
        if len(sides) == 1:
            return rows, column_sets, {}
        is_case = np.column_stack([self._has_values(rows.cells, side) for side in sides])
        is_case[~is_case.any(axis=1)] = True  # Such a row fails, and so is not lost.
        self._counts["skipped"] += int((~is_case).sum())
        origins, column_sets = is_case.nonzero()
        broken = np.flatnonzero(np.isin(origins, list(rows.faults))).tolist()
        faults = {at: rows.faults[int(origins[at])] for at in broken}
        return (
            Rows(rows.cells[origins], rows.numbers[origins], faults, rows.progress),
            column_sets,
            {},
        )

    def _has_values(self, cells: pl.DataFrame, side: Side | None) -> Mask:
        matching = self.plan.matching
        columns = [m.column for m in matching.fields or matching.roles if m.side == side]
        is_filled = ~pl.nth(columns).str.strip_chars().str.to_lowercase().is_in(MISSING)
        return cells.select(pl.any_horizontal(is_filled.fill_null(False))).to_series().to_numpy()

    def _inputs(
        self, cells: pl.DataFrame, column_sets: Ints
    ) -> tuple[Floats, FaultsByRow, set[int]]:
        """What `Validator.check` takes, and `CaseRows.plain_columns`."""
        plan, task = self.plan, self.task
        inputs = np.full((len(cells), len(task.inputs)), np.nan)
        faults: FaultsByRow = {}
        plain_columns: set[int] = set()
        for column_set, side in enumerate(plan.matching.sides):
            by_name = plan.matching.fields_of(side)
            cases = np.flatnonzero(column_sets == column_set)
            places = [at for at, name in enumerate(task.input_names) if name in by_name]
            if not (places and len(cases)):
                continue
            matches = [by_name[task.input_names[at]] for at in places]
            fields = list(map(plan.field, matches))
            texts, is_all = cells[:, [match.column for match in matches]], len(cases) == len(cells)
            codes = list(map(plan.codes, matches))
            values, unreadable, is_plain = plan.cells.read(
                texts if is_all else texts[cases], fields, codes
            )
            plain_columns.update(match.column for match in compress(matches, is_plain & is_all))
            inputs[np.s_[:, places] if is_all else np.s_[cases[:, None], places]] = values
            for row, fault in unreadable:
                faults.setdefault(int(cases[row]), []).append(fault)
        return inputs, faults, plain_columns

    def side(self, cases: CaseRows, at: int) -> Side | None:
        """The side whose columns a case was read from."""
        return self.plan.matching.sides[int(cases.column_sets[at])]

    def faults(self, cases: CaseRows, at: int) -> list[Fault]:
        """A case's faults, each with its row and column."""
        row = int(cases.rows.numbers[at])
        return [replace(fault, row=row, column=number) for fault, number in self._placed(cases, at)]

    def describe(self, cases: CaseRows, at: int) -> str:
        """The same in words, each under its column's own heading."""
        heading = self.plan.names.shown
        sentences = [
            f"Column '{heading(number - 1)}': {fault.message}" if number else fault.message
            for fault, number in self._placed(cases, at)
        ]
        return f"Row {cases.rows.numbers[at]}: {' '.join(sentences)}"

    def _placed(self, cases: CaseRows, at: int) -> list[tuple[Fault, int | None]]:
        numbers = self.plan.column_numbers[cases.column_sets[at]]
        return [(fault, numbers.get(fault.field or "")) for fault in cases.checked.faults[at]]

    def reading(self) -> Reading:
        plan, hidden, skipped = self.plan, self._counts["hidden"], self._counts["skipped"]
        matches = [*plan.matching.fields, *filter(plan.uses, plan.matching.roles)]
        columns = [
            ColumnRead(
                read_as=match.name,
                side=match.side,
                number=match.column + 1,
                heading=plan.names.shown(match.column),
            )
            for match in sorted(matches, key=lambda match: match.column)
        ]
        read = {match.column for match in matches} | set(plan.extra.values())
        unread = [
            plan.names.shown(at)
            for at, heading in enumerate(plan.names.headings)
            if at not in read and (heading.strip() or at not in self._empty_so_far)
        ]
        notes = [*plan_notes(plan), *self._subjects.notes()]
        if hidden:
            text = f"The sheet has {counted(hidden, 'hidden row')}, read like the others."
            notes.append(ReadingNote(f"{text} Delete any that should be left out."))
        if skipped:
            notes.append(
                ReadingNote(f"Skipped {counted(skipped, 'side')} with no value in its own columns.")
            )
        return Reading(
            columns=columns,
            unread=unread,
            absent=plan.absent,
            hidden_rows=hidden,
            skipped_rows=skipped,
            notes=[note.text for note in notes],
            notes_display=[note.display or note.text for note in notes],
        )


def _first_few(questions: list[Fault]) -> list[Fault]:
    """A wide file may have dozens of columns that look like one field."""
    about_unread = [fault for fault in questions if fault.code == "unknown_field" and fault.fields]
    if len(rest := about_unread[_MOST_ASKED:]) < 2:
        return questions
    fields = tuple(dict.fromkeys(name for fault in rest for name in fault.fields or ()))
    message = (
        f"{len(rest)} more columns are not read, and could be one of: {', '.join(fields)}. Match "
        "the fields that the file has, and then use --absent all."
    )
    left_out = set(rest)
    kept = [fault for fault in questions if fault not in left_out]
    return [*kept, Fault(None, "unknown_field", message, fields, option="absent")]


def _heading_test(task: Task, options: ReadOptions, purpose: Purpose) -> IsHeading:
    """Knows the cells that mark a row as the header."""
    headings, sides = field_headings(task), SideWords([])
    mapped = {key(item.rpartition("=")[0]) for item in options.map} - {""}

    @cache
    def is_heading(text: str) -> bool:
        if not any(map(str.isalpha, text)):
            return False
        if key(text) in mapped or (purpose is Purpose.OUTCOMES and usual_role(text)):
            return True
        return bool(headings.field_of(text) or headings.field_of(sides.split(text)[0]))

    return is_heading
