"""A table with each row's answer, or its faults, beside it. It is written as CSV."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np
import polars as pl

from models.answers.route import Answers, answer
from models.record import Floats, Ints, Mask
from models.review.flags import CODES, any_raised
from models.store.model import Model
from models.tables.cases import CaseReader
from models.tables.source import Rows
from models.tasks.task import Task
from models.tasks.validation import Checked

ERRORS_KEPT = 5
_JOINT = "; "
_FORMULA = r"^(?:\s*[=+@\uff1d\uff0b\uff0d\uff20-]|[\t\r])"
_HARMLESS = r"^ *(?:[+-][0-9.,]*[0-9][.]?(?:[eE][+-]?[0-9]+)?%?|[+-]) *$"


@dataclass
class Tally:
    rows: int = 0
    failed: int = 0
    flagged: int = 0
    flags: Counter[str] = field(default_factory=Counter)
    first_errors: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Scored:
    rows: Rows
    inputs: Floats
    """(rows, task.inputs)."""
    valid: Mask


class TableScorer:
    def __init__(self, model: Model, reader: CaseReader, messages: bool = False) -> None:
        self._model, self._reader, self._messages = model, reader, messages
        self._added = ["class", *(f"probability_{name}" for name in model.task.classes)]
        self._added += ["review", "imputed", "model_version", "error"]
        self._added += ["review_messages"] * messages
        self.tally = Tally()

    def write(self, out: BinaryIO, for_spreadsheet: bool) -> Iterator[Scored]:
        """Yields each chunk once it is written."""
        header = [*_renamed(self._reader.header, self._added), *self._added]
        # Without the mark, Excel reads UTF-8 as the local code page. Plain ASCII needs none.
        marked = for_spreadsheet and self._reader.table.source.encoding != "ascii"
        out.write(b"\xef\xbb\xbf" * marked)
        _write(pl.DataFrame([[name or None for name in header]], orient="row"), out)
        for rows, inputs, faults in self._reader:
            checked = self._model.validator.check(inputs, faults)
            faults |= rows.faults
            valid = checked.valid
            errors = pl.Series("error", dtype=pl.String).extend_constant(None, len(valid))
            if failed := sorted(faults):
                texts = [self._reader.describe(int(rows.numbers[at]), faults[at]) for at in failed]
                errors.scatter(failed, texts)
                self.tally.first_errors = (self.tally.first_errors + texts)[:ERRORS_KEPT]
            self.tally.rows += len(valid)
            self.tally.failed += len(failed)
            answers = self._answers(checked, valid).with_columns(errors)
            cells = rows.cells.select(pl.all().name.prefix("cell "))
            _write(cells.hstack(answers.select(self._added)), out)
            yield Scored(rows, inputs, valid)

    def _answers(self, checked: Checked, valid: Mask) -> pl.DataFrame:
        """A row for each of `valid`, which is empty where that is false."""
        if not valid.any():
            blank = pl.DataFrame(schema=dict.fromkeys(self._added, pl.String))
            return blank.clear(len(valid))
        task, answered = self._model.task, answer(self._model.predictor, checked, self._messages)
        raised = np.column_stack([any_raised(answered.raised, c) for c in CODES])
        self.tally.flagged += int(raised.any(axis=1).sum())
        self.tally.flags += dict(zip(CODES, raised.sum(axis=0).tolist(), strict=True))
        flagged, codes = raised.nonzero()
        columns = {
            "class": pl.Series(task.classes).gather(answered.answer),
            **{
                f"probability_{c}": answered.probabilities[:, i] for i, c in enumerate(task.classes)
            },
            "review": _joined(pl.Series(CODES).gather(codes), flagged, len(raised)),
            "imputed": _imputed(task, answered),
            "model_version": self._model.version,
        }
        if answered.flags is not None:
            texts = [" ".join(flag["message"] for flag in case) or None for case in answered.flags]
            columns["review_messages"] = pl.Series(texts, dtype=pl.String)
        answers = pl.DataFrame(columns)
        if valid.all():
            return answers
        places = pl.Series(valid.cumsum() - 1).scatter(np.flatnonzero(~valid), None)
        return answers.select(pl.all().gather(places))


def _imputed(task: Task, answered: Answers) -> pl.Series:
    rows, columns = answered.missing.nonzero()
    numbers = pl.Series(answered.values[answered.missing])
    texts = numbers.cast(pl.String).str.strip_suffix(".0")
    for at, own in enumerate(task.fields):
        if own.categories and len(places := np.flatnonzero(columns == at)):
            names = pl.Series(list(own.categories))
            texts.scatter(places, names.gather(numbers.gather(places).cast(pl.Int64)))
    labels = pl.Series([f"{name}=" for name in task.field_names]).gather(columns)
    return _joined(labels + texts, rows, len(answered.values))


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


def _write(table: pl.DataFrame, out: BinaryIO) -> None:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    texts = pl.col(pl.String)
    risky = table.select(texts.str.contains(_FORMULA).any()).row(0, named=True)
    cells = pl.col([name for name, found in risky.items() if found])
    is_formula = cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)
    guarded = pl.when(~is_formula).then(cells).otherwise(pl.lit("'") + cells)
    text = io.BytesIO()  # polars would write past `out`'s own buffer, and reword its errors.
    table.with_columns(guarded).write_csv(text, include_header=False)
    out.write(text.getbuffer())
