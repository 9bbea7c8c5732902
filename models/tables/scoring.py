"""Writes a table as CSV, with each case's answer or its faults beside it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Self

import numpy as np
import polars as pl

from models.answers.route import Answers
from models.record import Ints, Mask
from models.review.flags import CODES, any_raised
from models.store.model import Model
from models.tables.cases import CaseReader, CaseRows
from models.tables.columns.roles import SIDE
from models.tables.report import Tally
from models.tables.usage import Dialect
from models.tasks.task import Task

_JOINT = "; "
_OWN_WORDS = [SIDE, "review", "imputed", "model_version", "error", "review_case"]
_FORMULA = r"^(?:\s*[=+@\uff1d\uff0b\uff0d\uff20-]|[\t\r])"
_HARMLESS = r"^ *(?:[+-][0-9.,]*[0-9][.]?(?:[eE][+-]?[0-9]+)?%?|[+-]) *$"
_POINTED = r"^( *[+-]?[0-9]*)\.([0-9]+(?:[eE][+-]?[0-9]+)?%? *)$"
# By a number whose bits say which of CODES were raised.
_CODE_LISTS = [
    _JOINT.join(code for at, code in enumerate(CODES) if bits >> at & 1) or None
    for bits in range(2 ** len(CODES))
]


@dataclass(frozen=True)
class Unanswered:
    """Some rows of the result, all but their answers. It can be pickled."""

    cells: pl.DataFrame
    notes: pl.DataFrame
    """Each row's `error` and `side`."""
    valid: Mask
    plain_columns: set[int]


@dataclass
class ScoredTable:
    """Make one with `of`. It holds no file, so it can be pickled while answers are awaited."""

    task: Task
    model_version: str
    headings: list[str]
    added: list[str]
    separator: str
    decimal_comma: bool
    changes_points: bool
    """Whether the input's own numbers need a comma for their point."""
    is_ascii: bool
    tally: Tally = field(default_factory=Tally)

    @classmethod
    def of(cls, model: Model, reader: CaseReader, messages: bool, dialect: Dialect) -> Self:
        plan, file = reader.plan, reader.table.file
        added = [SIDE] * (len(plan.matching.sides) > 1 and not plan.matching.role(SIDE))
        added += ["class", *(f"probability_{name}" for name in model.task.classes)]
        added += ["review", "imputed", "model_version", "error"]
        added += ["review_messages"] * messages + ["threshold", "review_case"]
        separator, decimal_comma = ",", False
        if dialect == "semicolon":
            separator, decimal_comma = ";", True
        elif dialect == "source" and file.separator:
            separator, decimal_comma = file.separator, plan.cells.has_decimal_comma
        return cls(
            model.task,
            model.version,
            _renamed(plan.names.headings, added),
            added,
            separator,
            decimal_comma,
            changes_points=decimal_comma and not (file.separator and plan.cells.has_decimal_comma),
            is_ascii=file.encoding == "ascii",
        )

    def unanswered(self, reader: CaseReader, cases: CaseRows) -> Unanswered:
        valid, tally = cases.checked.valid, self.tally
        errors = pl.Series("error", dtype=pl.String).extend_constant(None, len(valid))
        if failed := sorted(cases.checked.faults):
            errors.scatter(failed, [reader.describe(cases, at) for at in failed])
        tally.rows += len(valid)
        tally.failed += len(failed)
        sides = pl.Series(SIDE, reader.plan.matching.sides, pl.String).gather(cases.column_sets)
        return Unanswered(
            cases.rows.cells, pl.DataFrame([errors, sides]), valid, cases.plain_columns
        )

    def write_header(self, out: BinaryIO, for_spreadsheet: bool) -> None:
        # Without the mark, Excel reads UTF-8 as the local code page. Plain ASCII needs none.
        out.write(b"\xef\xbb\xbf" * (for_spreadsheet and not self.is_ascii))
        header = [name or None for name in (*self.headings, *self.added)]
        self._write(out, pl.DataFrame([header], orient="row"))

    def write_rows(self, out: BinaryIO, rows: Unanswered, answers: Answers) -> None:
        """`answers` has one for each valid row."""
        added = _spaced_out(self._columns(answers), rows.valid).hstack(rows.notes)
        cells = rows.cells.select(pl.all().name.prefix("cell "))
        if self.changes_points:
            cells = cells.select(pl.all().str.replace(_POINTED, "$1,$2"))
        # Looking for formulas takes as long as writing, so columns that can have none are spared.
        harmless = [*_OWN_WORDS, *(cells.columns[at] for at in rows.plain_columns)]
        self._write(out, cells.hstack(added.select(self.added)), harmless)

    def _columns(self, answers: Answers) -> pl.DataFrame:
        task, count = self.task, len(answers.answer)
        raised = np.column_stack([any_raised(answers.raised, code) for code in CODES])
        about_case = np.column_stack([any_raised(answers.raised, code, "case") for code in CODES])
        self.tally.flagged += int(raised.any(axis=1).sum())
        self.tally.flagged_case += int((is_flagged_case := about_case.any(axis=1)).sum())
        self.tally.flags += dict(zip(CODES, raised.sum(axis=0).tolist(), strict=True))
        for position, name in enumerate(task.classes):
            self.tally.classes[name] += int((answered := answers.answer == position).sum())
            self.tally.flagged_case_by_class[name] += int((answered & is_flagged_case).sum())
        blank = pl.repeat(None, count, dtype=pl.String, eager=True)
        columns = {
            "class": pl.Series(task.classes).gather(answers.answer),
            **{f"probability_{c}": answers.probabilities[:, i] for i, c in enumerate(task.classes)},
            "review": _listed(raised),
            "imputed": _imputed(task, answers, self.decimal_comma),
            "model_version": blank.fill_null(self.model_version),
            "threshold": blank if answers.threshold is None else answers.threshold,
            "review_case": _listed(about_case),
        }
        if answers.flags is not None:
            texts = [" ".join(flag["message"] for flag in case) or None for case in answers.flags]
            columns["review_messages"] = pl.Series(texts, dtype=pl.String)
        return pl.DataFrame(columns)

    def _write(self, out: BinaryIO, table: pl.DataFrame, harmless: Sequence[str] = ()) -> None:
        """An apostrophe goes before any text that a spreadsheet would run as a formula."""
        texts = pl.col(pl.String).exclude(harmless)
        is_risky = table.select(texts.str.contains(_FORMULA).any()).row(0, named=True)
        cells = pl.col([name for name in is_risky if is_risky[name]])
        is_formula = cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)
        guarded = pl.when(~is_formula).then(cells).otherwise(pl.lit("'") + cells)
        text = io.BytesIO()  # polars would write past the file's own buffer, and reword its errors.
        table.with_columns(guarded).write_csv(
            text, include_header=False, separator=self.separator, decimal_comma=self.decimal_comma
        )
        out.write(text.getbuffer())


def _listed(raised: Mask) -> pl.Series:
    """(cases, CODES) as each case's codes in one cell."""
    return pl.Series(_CODE_LISTS).gather(raised @ 2 ** np.arange(len(CODES)))


def _spaced_out(answers: pl.DataFrame, valid: Mask) -> pl.DataFrame:
    """With an empty row wherever `valid` is false."""
    if valid.all():
        return answers
    if not valid.any():
        return answers.clear(len(valid))
    places = pl.Series(valid.cumsum() - 1).scatter(np.flatnonzero(~valid), None)
    return answers.select(pl.all().gather(places))


def _imputed(task: Task, answers: Answers, decimal_comma: bool) -> pl.Series:
    rows, columns = answers.missing.nonzero()
    numbers = pl.Series(answers.values[answers.missing])
    texts = numbers.cast(pl.String).str.strip_suffix(".0")
    if decimal_comma:
        texts = texts.str.replace(".", ",", literal=True)
    for at, categories in enumerate(task_field.categories for task_field in task.fields):
        if categories and len(places := np.flatnonzero(columns == at)):
            names = pl.Series(list(categories))
            texts.scatter(places, names.gather(numbers.gather(places).cast(pl.Int64)))
    labels = pl.Series([f"{name}=" for name in task.field_names]).gather(columns)
    return _joined(labels + texts, rows, len(answers.values))


def _joined(texts: pl.Series, rows: Ints, count: int) -> pl.Series:
    """For each of `count` rows, its texts in one cell."""
    parts = pl.DataFrame({"row": rows, "text": texts}).set_sorted("row")
    whole = parts.group_by("row", maintain_order=True).agg("text")
    cells = pl.Series(dtype=pl.String).extend_constant(None, count)
    return cells.scatter(whole["row"], whole["text"].list.join(_JOINT)) if len(rows) else cells


def _renamed(header: list[str], added: list[str]) -> list[str]:
    """An input column gives way to an answer of the same name, and keeps its cells."""
    reserved = {name.casefold() for name in added}
    taken = {name.strip().casefold() for name in header} | reserved
    names = []
    for name in header:
        if name.strip().casefold() in reserved:
            while name.strip().casefold() in taken:
                name = f"input_{name.strip()}"
            taken.add(name.casefold())
        names.append(name)
    return names
