"""A labelled table as a data set. No row is left out without a word."""

import hashlib
import io
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from models.errors import Fault, InputError
from models.record import Floats, Ints
from models.tables.cases import CaseReader
from models.tables.headings import LABEL, PATIENT
from models.tables.numbers import is_missing, tidy
from models.tables.options import ReadOptions, pairs, refusal
from models.tables.published import CENSORED
from models.tasks.field import fold, folded_index
from models.tasks.task import Task
from models.tasks.validation import FaultsByRow, Validator
from training.data.dataset import Dataset, Origin
from training.data.origins import ORIGINS

MAX_ROWS_NAMED = 20
LOCAL = Origin("Local cases", "a labelled file of this site's")
_UNKNOWN, _CENSORED = -1, -2
_NO_VALUES = Fault(None, "too_few_features", "Has no value for any field.")
_NOT_PUBLISHED = Fault(LABEL, "unknown_class", "Is not written as in the public data set.")
_NO_PATIENT = Fault(PATIENT, "no_patient", "Is empty, so the row's patient is not known.")


def read_labelled(task: Task, path: Path, options: ReadOptions | None = None) -> Dataset:
    """Rows too sparse to score are kept, since training can learn from them."""
    options = options or ReadOptions()
    content = path.read_bytes()
    reader = CaseReader(task, io.BytesIO(content), options, labelled=True)
    if reader.matching.label is None:
        raise refusal("no_label", "The file has no `label` column. Name it: --map COLUMN=label.")
    given, labels, patients, faults, notes = _read_rows(reader, options)
    if faults and (not options.skip_bad_rows or len(faults) == len(labels)):
        raise _bad_rows(reader, faults, len(labels))
    if censored := int((labels == _CENSORED).sum()):
        notes.insert(0, f"{censored} patients {CENSORED}.")
    kept = labels >= 0
    notes += _reasons(faults)
    if reader.absent:
        notes.append(f"The file has no column for: {', '.join(reader.absent)}.")
    origin = ORIGINS[task.name] if reader.is_published else LOCAL
    numbered = _numbered(reader, patients).compress(kept)
    numbered = np.unique(numbered, return_inverse=True)[1]
    checksum = hashlib.sha256(content).hexdigest()
    checked = Validator(task).check(given[kept], {}, require_enough=False)
    says_more = not np.array_equal(checked.given, task.as_given(checked.values), equal_nan=True)
    as_read = checked.given if says_more else None
    return Dataset(task, checked.values, labels[kept], numbered, origin, checksum, notes, as_read)


def _read_rows(
    reader: CaseReader, options: ReadOptions
) -> tuple[Floats, Ints, list[str], FaultsByRow, list[str]]:
    """Every row's values, label and patient; the faults by row number; and notes for the card."""
    validator, classes = Validator(reader.task), _Classes(reader.task, options)
    matching, layout = reader.matching, reader.layout
    values, labels, notes = [], [], []
    patients: list[str] = []
    by_number: FaultsByRow = {}
    for rows, inputs, faults in reader:
        checked = validator.check(inputs, faults, require_enough=False)
        if reader.is_published:
            notes, faults = _impossible_values(reader.task, faults), {}
        for row in np.flatnonzero(np.isnan(checked.values).all(axis=1)).tolist():
            faults.setdefault(row, [_NO_VALUES])
        texts = layout.classes(rows.cells) if layout else rows.cells[:, matching.label or 0]
        found = classes.of(texts)
        for row in np.flatnonzero(found == _UNKNOWN).tolist():
            faults.setdefault(row, []).append(
                _NOT_PUBLISHED if layout else classes.fault(texts[row])
            )
        if matching.patient is None:
            patients += map(str, rows.numbers.tolist())
        else:
            for row, text in enumerate(rows.cells[:, matching.patient]):
                patients.append(_patient(text))
                if is_missing(text):
                    faults.setdefault(row, []).append(_NO_PATIENT)
        faults |= rows.faults
        found[list(faults)] = _UNKNOWN
        by_number |= {int(rows.numbers[row]): faults[row] for row in sorted(faults)}
        values.append(checked.given)
        labels.append(found)
    return np.concatenate(values), np.concatenate(labels), patients, by_number, notes


class _Classes:
    def __init__(self, task: Task, options: ReadOptions) -> None:
        self._names = task.classes
        self._index = folded_index({c: task.class_aliases.get(c, []) for c in task.classes})
        told = pairs("class", options.classes)
        if any(fold(name) not in self._index for _, name in told):
            raise refusal("bad_option", f"--class must name one of: {', '.join(task.classes)}.")
        self._index |= {fold(text): self._index[fold(name)] for text, name in told}
        self._index[fold(CENSORED)] = _CENSORED

    def of(self, texts: pl.Series) -> Ints:
        texts = texts.fill_null("")
        positions = {text: self._position(text) for text in texts.unique()}
        return np.array([positions[text] for text in texts], dtype=np.intp)

    def _position(self, text: str) -> int:
        forms = map(fold, (text, tidy(text), tidy(text).removesuffix(".0")))
        return next((self._index[form] for form in forms if form in self._index), _UNKNOWN)

    def fault(self, text: str | None) -> Fault:
        if is_missing(text):
            return Fault(LABEL, "no_label", "Is empty.")
        # A number is never guessed at: scikit-learn's WDBC has 0 for malignant, and most files 1.
        message = (
            f"Is not one of: {', '.join(self._names)}. Say what it means with --class VALUE=CLASS."
        )
        return Fault(LABEL, "unknown_class", message)


def _patient(text: str | None) -> str:
    """A spreadsheet drops leading zeros from some of a patient's rows, and not from others."""
    return (text or "").strip().casefold().lstrip("0")


def _numbered(reader: CaseReader, patients: list[str]) -> Ints:
    if reader.layout and reader.layout.patients_are_runs:
        return pl.Series(patients).rle_id().to_numpy().astype(np.intp)
    in_order = sorted(set(patients), key=lambda patient: (len(patient), patient))
    numbers = {patient: number for number, patient in enumerate(in_order)}
    return np.array([numbers[patient] for patient in patients], dtype=np.intp)


def _impossible_values(task: Task, faults: FaultsByRow) -> list[str]:
    counts = Counter(fault.field for found in faults.values() for fault in found)
    return [
        f"{counts[name]} value(s) of {name} past its limits, treated as gaps."
        for name in task.field_names
        if counts[name]
    ]


def _reasons(faults: FaultsByRow) -> list[str]:
    counts = Counter((found[0].field, found[0].code) for found in faults.values())
    return [
        f"{count} row(s) with a fault{f' in {name}' if name else ''}: {code.replace('_', ' ')}."
        for (name, code), count in counts.items()
    ]


def _bad_rows(reader: CaseReader, faults: FaultsByRow, rows: int) -> InputError:
    named = [
        Fault(None, found[0].code, reader.describe(number, found))
        for number, found in list(faults.items())[:MAX_ROWS_NAMED]
    ]
    summary = f"{len(faults):,} of {rows:,} rows have faults. Mend them"
    summary += ", or leave them out with --skip-bad-rows." if len(faults) < rows else "."
    return InputError([Fault(None, "bad_rows", summary), *named])
