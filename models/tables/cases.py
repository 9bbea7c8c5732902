"""A table's rows as a task's cases. Scoring, evaluating and training all read through this."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np

from models.errors import Fault
from models.record import Floats
from models.tables.headings import LABEL, PATIENT, Headings, Matching, absent_fields
from models.tables.numbers import CellReader
from models.tables.options import ReadOptions, refusal
from models.tables.published import LAYOUTS, recognise
from models.tables.source import Limits, Rows
from models.tables.spelling import shown
from models.tables.table import open_table
from models.tasks.task import Task
from models.tasks.validation import FaultsByRow, Validator


class CaseReader:
    def __init__(
        self,
        task: Task,
        file: BinaryIO,
        options: ReadOptions,
        labelled: bool = False,
        limits: Limits | None = None,
    ) -> None:
        self.task = task
        headings = Headings(task, options)
        self.table = open_table(file, options, headings.knows, limits)
        chunks = iter(self.table)
        if (first := next(chunks, None)) is None:
            raise refusal("no_rows", "The file has a header, but no rows under it.")
        self._chunks = chain([first], chunks)
        self.header = self.table.header
        self.layout, self.is_published = recognise(task, self.table, first.cells, options.published)
        if self.layout and not self.table.has_header:
            self.header = self.layout.names
        self.matching = self._match(headings, options, labelled)
        self.absent = [field.name for field in absent_fields(task, set(self.matching.fields))]
        self._fields = [field for field in task.inputs if field.name in self.matching.fields]
        self._codes = self.layout.codes() if self.layout else {}
        numeric = [self.matching.fields[f.name] for f in self._fields if not f.categories]
        sample = [first.cells[:, at] for at in numeric]
        self._cells = CellReader(sample, self.table.source.separator, options.decimal)

    def _match(self, headings: Headings, options: ReadOptions, labelled: bool) -> Matching:
        task, layout = self.task, self.layout
        if not (self.table.has_header or layout or options.map or self._has_task_width()):
            raise refusal("no_header", f"The file has no header. {self._header_advice()}")
        names = layout.names if layout and options.published else self.header
        matching = headings.match(names, labelled)
        if layout:
            matching = Matching(matching.fields, *layout.label_and_patient)
        absent = {field.name for field in absent_fields(task, set(matching.fields))}
        present = np.array([[name not in absent for name in task.field_names]])
        if not Validator(task).scorable(present)[0]:
            needed = f", with one of {', '.join(task.needs_one_of)}" if task.needs_one_of else ""
            raise refusal(
                "too_few_columns",
                f"The file has a column for {present.sum()} of the fields of {task.name}, which "
                f"needs at least {task.min_fields}{needed}. {self._header_advice()}",
            )
        return matching

    def _has_task_width(self) -> bool:
        """Whether it is laid out as the file that the task was drafted from, or lacks its label."""
        own, width = self.task.columns, len(self.header)
        return width == own.count or (width + 1 == own.count and own.label == f"column {own.count}")

    def _header_advice(self) -> str:
        advice = (
            f"Head the columns with the fields' names ({', '.join(self.task.field_names)}), or "
            "name them with --map COLUMN=FIELD, where COLUMN is a heading or a number."
        )
        if self.task.name in LAYOUTS:
            advice += " If it has the public data set's columns and number codes, use --published."
        return advice

    def __iter__(self) -> Iterator[tuple[Rows, Floats, FaultsByRow]]:
        """Each chunk, with its (rows, task.inputs) matrix and faults for `Validator.check`."""
        places = [at for at, f in enumerate(self.task.inputs) if f.name in self.matching.fields]
        columns = [self.matching.fields[field.name] for field in self._fields]
        for rows in self._chunks:
            values, found = self._cells.read(rows.cells[:, columns], self._fields, self._codes)
            inputs = np.full((len(values), len(self.task.inputs)), np.nan)
            inputs[:, places] = values
            faults: FaultsByRow = {}
            for row, fault in found:
                faults.setdefault(row, []).append(fault)
            yield rows, inputs, faults

    def notes(self) -> list[str]:
        """How the file was read, where that is worth a second look."""
        notes = []
        if self.layout:
            notes.append("Read with the columns and codes of the public data set.")
        if self.table.source.encoding == "cp1252":
            notes.append("Read as Windows-1252. If names look wrong, use --encoding.")
        if self.absent:
            notes.append(f"No column, so imputed in every row: {', '.join(self.absent)}.")
        used = set(self.matching.fields.values())
        rest = [heading for at, heading in enumerate(self.header) if heading and at not in used]
        if self.absent and rest:
            notes.append(f"Not read as fields: {', '.join(map(shown, rest[:40]))}.")
        return notes

    def describe(self, number: int, faults: list[Fault]) -> str:
        """A row's faults, each under its column's own heading."""
        return f"Row {number}: {' '.join(map(self._placed, faults))}"

    def _placed(self, fault: Fault) -> str:
        roles = {LABEL: self.matching.label, PATIENT: self.matching.patient}
        column = (roles | self.matching.fields).get(fault.field or "")
        if column is None:
            return fault.message
        return f"Column '{shown(self.header[column]) or column + 1}': {fault.message}"
