"""Works out how a table is to be read as a task's cases, before any row is."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property

import numpy as np
import polars as pl

from models.errors import Fault
from models.store.model import Model
from models.tables.cells.codes import ClassCodes, MissingCodes, ValueCodes
from models.tables.cells.numbers import CellReader, Codes, is_missing
from models.tables.columns.doubts import Doubts
from models.tables.columns.headings import FieldHeadings
from models.tables.columns.identifiers import about_repeating_ids
from models.tables.columns.likeness import training_spreads
from models.tables.columns.matcher import Matcher
from models.tables.columns.matching import Match, Matching, TableColumns
from models.tables.columns.naming import ColumnNames
from models.tables.columns.roles import LABEL, LESION, MONTHS, PATIENT, REFERENCE
from models.tables.columns.units import ColumnUnits
from models.tables.columns.unread import UnreadColumns, absent_fields
from models.tables.files.table import InputTable
from models.tables.follow_up import FollowUpReader
from models.tables.options import ReadOptions
from models.tables.published import fitting_layouts, public_set_of, recognise
from models.tables.sides import SideWords
from models.tasks.field import Field
from models.tasks.spelling import key, shown
from models.tasks.task import Task
from models.tasks.validation import Validator


class Purpose(Enum):
    SCORE = auto()
    """Nothing is stored, so of whose cases they are only the sides are needed."""
    UPLOAD = auto()
    """Each case is stored, with its reference and whose it is."""
    LABELLED = auto()
    """Each case has a label, and a patient's rows must be known as one patient's."""
    OUTCOMES = auto()
    """Labels for cases that were scored earlier. No field is read."""

    @property
    def has_labels(self) -> bool:
        return self in (Purpose.LABELLED, Purpose.OUTCOMES)


def field_headings(task: Task) -> FieldHeadings:
    public = public_set_of(task)
    return FieldHeadings(task, public.other_headings if public else {})


def _dash_is_a_gap(cells: pl.Series) -> bool:
    """Beside + it is a finding, and beside only words or numbers it marks an empty cell."""
    texts = {text.strip() for text in cells.drop_nulls().unique() if not is_missing(text)} - {"−"}
    return bool(texts) and not any("+" in text for text in texts)


class Plan:
    def __init__(
        self,
        task: Task,
        table: InputTable,
        sample: pl.DataFrame,
        options: ReadOptions,
        purpose: Purpose,
        model: Model | None = None,
        extra: Sequence[str] = (),
    ) -> None:
        self.task, self.table, self.options, self.purpose = task, table, options, purpose
        has_fields = purpose is not Purpose.OUTCOMES
        self.recognised = recognise(task, table, sample, options) if has_fields else None
        stand_ins = self.recognised.names if self.recognised and not table.has_header else None
        self.names = ColumnNames(table.header, stand_ins)
        self._values = ValueCodes(task, options)
        side_words = SideWords(self.names.headings, self._values.sides, bool(task.horizon_months))
        self.columns = TableColumns(self.names, table.header.tiers, sample, side_words)
        self.matching = matching = self._matching(has_fields)
        self.extra = {name: self._extra_column(name) for name in extra}
        """The other columns that the caller asked for, by name."""
        self.missing = MissingCodes(options, self._columns_or_field)
        public_labels = self.recognised.public.label_codes if self.recognised else {}
        self.classes = ClassCodes(task, options, public_labels)
        matches = [*matching.fields, *matching.roles]
        self._units = ColumnUnits(task, self.columns, options, matches)
        self.follow_up = FollowUpReader(task, self.columns, matching, self._units, options)
        numeric = [
            match.column
            for match in matching.fields
            if not (field := self.field(match)).categories or (field.bands and field.unit)
        ]
        numeric += [m.column for m in matching.roles if m.name == MONTHS and purpose.has_labels]
        self.cells = CellReader(
            [sample[:, at] for at in numeric], table.file.separator, options.decimal
        )
        taken = matching.taken | {*self.extra.values(), *(m.column for m in matching.other_side)}
        self.unread = [column for column in range(sample.width) if column not in taken]
        """The columns that nobody has spoken for."""
        spreads = training_spreads(task, model)
        self.candidates = UnreadColumns(task, self.columns, matching, options, spreads, self.cells)
        self._doubts = Doubts(task, self.columns, matching, spreads)
        self.questions = self._questions()

    def _matching(self, has_fields: bool) -> Matching:
        task, recognised = self.task, self.recognised
        matcher = Matcher(task, field_headings(task), self.columns)
        needed = [LABEL, PATIENT, *[MONTHS] * bool(task.horizon_months)] * self.purpose.has_labels
        public_columns = []
        if recognised:
            names = {*task.input_names, LABEL, MONTHS}
            public_columns = [
                Match(at, name) for at, name in enumerate(recognised.names) if name in names
            ]
        matching = matcher.match(self.options, needed, has_fields, public_columns)
        patient = matching.role(PATIENT)
        column = recognised.column(recognised.public.patient) if recognised else None
        if column is not None and (patient is None or patient.is_guess):
            matching.roles = [match for match in matching.roles if match is not patient]
            matching.roles.append(Match(column, PATIENT, is_guess=True))
        return matching

    def _extra_column(self, name: str) -> int:
        if not (columns := self.names.columns(name)):
            message = "Names no column."
            self.matching.questions.append(Fault(shown(name), "unknown_column", message))
        return (columns or [0])[0]

    def _columns_or_field(self, name: str) -> list[int]:
        matches = (*self.matching.fields, *self.matching.roles)
        return self.names.columns(name) or [m.column for m in matches if key(m.name) == key(name)]

    def field(self, match: Match) -> Field:
        """The field as this column gives it: if by numbers for its categories, with their unit."""
        field = self.task.field(match.name)
        if not field.bands:
            return field
        return field.model_copy(update={"unit": self._units.of_bands(match.column, field)})

    def codes(self, match: Match) -> Codes:
        public_codes = self.recognised.public.codes(match.name) if self.recognised else {}
        missing = self.missing.of(match.column)
        field = self.task.field(match.name)
        if any("-" in synonyms for synonyms in field.categories.values()):
            missing |= {"-"} if _dash_is_a_gap(self.columns.sample[:, match.column]) else set()
        return self._values.of(field, missing, public_codes)

    def uses(self, role: Match) -> bool:
        """Whether a role's column is read for this purpose, and not merely recognised."""
        if role.side not in (None, *self.matching.sides):
            return False
        if role.name == MONTHS and self.purpose is Purpose.LABELLED:
            return bool(self.task.horizon_months)
        if role.name in (LABEL, MONTHS):
            return self.purpose.has_labels
        if role.name == REFERENCE:
            return not self.purpose.has_labels
        return not role.is_guess or self.purpose is Purpose.LABELLED

    @cached_property
    def column_numbers(self) -> list[dict[str, int]]:
        """For each of `Matching.sides`: each field's and role's column, from 1."""
        by_side = (
            self.matching.roles_of(s) | self.matching.fields_of(s) for s in self.matching.sides
        )
        return [{name: match.column + 1 for name, match in matches.items()} for matches in by_side]

    @property
    def ids(self) -> list[Match]:
        """The columns whose text is kept as it is spelt."""
        named = (PATIENT, LESION, REFERENCE)
        return [role for role in self.matching.roles if role.name in named and self.uses(role)]

    @property
    def absent(self) -> list[str]:
        """The fields that have no column on any side."""
        if self.purpose is Purpose.OUTCOMES:
            return []
        given = [match.name for match in self.matching.fields]
        return [field.name for field in absent_fields(self.task, given)]

    def _questions(self) -> list[Fault]:
        matching, purpose = self.matching, self.purpose
        if not (self.table.has_header or self.recognised or self.options.map or self._fits_task()):
            fault = Fault(None, "no_header", "The file has no header.", option="map")
            return [fault.advising(self._header_advice())]
        questions = [*matching.questions, *self._about_units()]
        if purpose is not Purpose.OUTCOMES:
            about_columns = self._doubts.questions(self.options.absent, self.unread)
            about_columns += self.candidates.questions(self.unread, self.columns.sample)
            is_lost = len(matching.fields) < 2 and not questions
            questions += about_columns
            # With hardly a column matched, the task's own headings are the best advice.
            if is_lost or not questions:
                questions = self._about_too_few() + questions
        if purpose.has_labels and not matching.role(LABEL):
            message = "The file has no `label` column. Name it: --map COLUMN=label."
            questions.append(Fault(None, "no_label", message, option="map"))
        if purpose is Purpose.OUTCOMES or (purpose.has_labels and self.task.horizon_months):
            questions += self.follow_up.questions()
        if purpose is Purpose.LABELLED:
            questions += self._doubts.about_shared_label(self.unread)
        if purpose is Purpose.LABELLED and self.has_public_codes():
            cause = "The file gives categories as numbers, and a site's may run either way."
            advice = (
                "Say what each means, as with --value 'FIELD:1=NAME', or use --published if they "
                "are the public data set's."
            )
            questions.append(
                Fault(None, "coded_categories", cause, option="value").advising(advice)
            )
        if purpose is Purpose.LABELLED and not (self.recognised and self.recognised.is_whole):
            asked = {fault.column for fault in questions}
            # Whatever else it is called, a reference that repeats may be a patient's.
            references = [m.column for m in matching.roles if m.name == REFERENCE]
            unasked = [column for column in self.unread + references if column + 1 not in asked]
            questions += about_repeating_ids(self.columns, matching, unasked)
        return questions

    def _about_units(self) -> list[Fault]:
        doubts = (
            self._units.about_numbers(match, field, set(self.codes(match)))
            for match in self.matching.fields
            if (field := self.task.field(match.name)).bands
        )
        return [*self._units.about_option(), *filter(None, doubts)]

    def _about_too_few(self) -> list[Fault]:
        task = self.task

        def needed(name_of: Callable[[str], str]) -> str:
            one_of = ", ".join(map(name_of, task.needs_one_of))
            return f"{task.min_fields}{f', with one of {one_of}' * bool(one_of)}"

        for side in self.matching.sides:
            absent = tuple(
                field.name for field in absent_fields(task, self.matching.fields_of(side))
            )
            present = np.array([[name not in absent for name in task.field_names]])
            if not Validator(task).scorable(present)[0]:
                has = (
                    f"{f'For the {side} side, the' if side else 'The'} file has a column for "
                    f"{present.sum()} of the fields"
                )
                cause = f"{has} of {task.name}, which needs at least {needed(str)}."
                display = f"{has}, and needs {needed(lambda name: task.field(name).label)}."
                fault = Fault(None, "too_few_columns", cause, absent, option="map", display=display)
                return [fault.advising(self._header_advice())]
        return []

    def _fits_task(self) -> bool:
        """Whether it is laid out as the file that the task was drafted from, or lacks its label."""
        declared, width = self.task.columns, len(self.names.headings)
        lacks_label = width + 1 == declared.count and declared.label == f"column {declared.count}"
        return width == declared.count or lacks_label

    def _header_advice(self) -> str:
        advice = (
            f"Head the columns with the fields' names ({', '.join(self.task.field_names)}), or "
            "name them with --map COLUMN=FIELD, where COLUMN is a heading or a number."
        )
        if self._could_be_published():
            advice += " If it has the public data set's columns and number codes, use --published."
        return advice

    def _could_be_published(self) -> bool:
        public = public_set_of(self.task)
        if public is None or self.recognised:
            return False
        return any(fitting_layouts(public, self.table, self.columns.sample))

    def has_public_codes(self) -> bool:
        """Whether categories are numbers, as the public set's are, that have no meaning yet."""
        public, sample = public_set_of(self.task), self.columns.sample
        coded = [m for m in self.matching.fields if public and m.name in public.first_codes]
        unexplained = [match.column for match in coded if not self.codes(match)]
        is_code = pl.nth(unexplained).str.contains(r"^\d(\.0)?$").mean() > 0.5
        has_numbers = bool(unexplained) and any(sample.select(is_code).row(0))
        return has_numbers and self._could_be_published()
