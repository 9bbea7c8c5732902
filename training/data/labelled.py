"""A labelled table as a data set. No row is left out without a word."""

import hashlib
import io
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from models.errors import Fault, InputError
from models.record import Ints
from models.store.model import Model
from models.tables.cases import CaseReader, CaseRows
from models.tables.cells.codes import LEFT_OUT, NO_CLASS
from models.tables.columns.roles import PATIENT
from models.tables.options import ReadOptions
from models.tables.plan import Purpose
from models.tasks.task import Task
from models.tasks.validation import FaultsByRow, Validator
from training.data.dataset import Dataset, Origin
from training.data.grouping import Grouping
from training.data.origins import ORIGINS

MAX_ROWS_NAMED = 20
LOCAL = Origin("Local cases", "a labelled file of this site's")
HORIZON_MONTHS = 24
_CENSORED = -3
_NO_VALUES = Fault(None, "too_few_features", "Has no value for any field.")


def read_labelled(
    task: Task,
    path: Path,
    options: ReadOptions | None = None,
    model: Model | None = None,
    by: str | None = None,
) -> Dataset:
    """Rows too sparse to score are kept, since training can learn from them.

    `by` names a column that sorts the rows into groups.
    """
    options = options or ReadOptions()
    content = path.read_bytes()
    reader = CaseReader(
        task, io.BytesIO(content), options, Purpose.LABELLED, model=model, extra=[by] if by else []
    )
    recognised = reader.plan.recognised
    is_public = bool(recognised and recognised.is_whole)
    given, classes, notes = [], [], []
    patients: list[str] = []
    group_cells: list[pl.Series] = []
    faults: FaultsByRow = {}
    named: list[Fault] = []
    for cases in reader:
        if is_public:
            notes = _impossible_values(task, cases.checked.faults)
        classes.append(_classes(reader, cases, is_public))
        for at, case_faults in sorted(cases.checked.faults.items()):
            faults[len(patients) + at] = case_faults
            if len(named) < MAX_ROWS_NAMED:
                named.append(Fault(None, case_faults[0].code, reader.describe(cases, at)))
        if reader.plan.matching.role(PATIENT):
            patients += [_patient(whose.patient) for whose in cases.subjects.identities or []]
        else:
            patients += map(str, cases.rows.numbers.tolist())
        given.append(cases.checked.given)
        if by:
            group_cells.append(cases.rows.cells[:, reader.plan.extra[by]])
    labels = np.concatenate(classes)
    if faults and (not options.skip_bad_rows or len(faults) == len(labels)):
        raise _bad_rows(named, len(faults), len(labels))
    if censored := int((labels == _CENSORED).sum()):
        note = f"followed for {HORIZON_MONTHS} months or less without recurrence"
        notes.insert(0, f"{censored} patients {note}.")
    if left_out := int((labels == LEFT_OUT).sum()):
        notes.append(f"{left_out} row(s) of a class that was left out on purpose.")
    kept = labels >= 0
    notes += _reasons(faults)
    if reader.plan.absent:
        notes.append(f"The file has no column for: {', '.join(reader.plan.absent)}.")
    origin = ORIGINS[task.name] if is_public else LOCAL
    numbered = _numbered(reader, patients).compress(kept)
    numbered = np.unique(numbered, return_inverse=True)[1]
    checksum = hashlib.sha256(content).hexdigest()
    checked = Validator(task).check(np.concatenate(given)[kept], {}, require_enough=False)
    says_more = not np.array_equal(checked.given, task.as_given(checked.values), equal_nan=True)
    as_read = checked.given if says_more else None
    grouping = Grouping.of(by, pl.concat(group_cells).filter(kept)) if by else None
    return Dataset(
        task, checked.values, labels[kept], numbered, origin, checksum, notes, as_read, grouping
    )


def _classes(reader: CaseReader, cases: CaseRows, is_public: bool) -> Ints:
    """Each case's class, or a negative number for one that is not to be used."""
    faults, labels, months = cases.checked.faults, cases.subjects.labels, cases.subjects.months
    assert labels is not None
    if is_public:  # Its impossible values are gaps.
        for row in [row for row in faults if labels[row] != NO_CLASS]:
            del faults[row]
    is_empty = np.isnan(cases.checked.values).all(axis=1) & (labels != LEFT_OUT)
    for row in np.flatnonzero(is_empty).tolist():
        faults.setdefault(row, [_NO_VALUES])
    if reader.plan.recognised and months is not None:
        # WPBC gives the time to recurrence, or to the last follow-up.
        in_time = np.where(labels == 0, _CENSORED, labels)
        labels = np.where(labels < 0, labels, np.where(months > HORIZON_MONTHS, 0, in_time))
    labels[list(faults)] = NO_CLASS
    return labels


def _patient(text: str | None) -> str:
    """A spreadsheet drops leading zeros from some of a patient's rows, and not from others."""
    return (text or "").strip().casefold().lstrip("0")


def _numbered(reader: CaseReader, patients: list[str]) -> Ints:
    if reader.plan.recognised and reader.plan.recognised.public.patients_are_runs:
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


def _bad_rows(named: list[Fault], bad: int, rows: int) -> InputError:
    summary = f"{bad:,} of {rows:,} rows have faults. Mend them"
    summary += ", or leave them out with --skip-bad-rows." if bad < rows else "."
    return InputError([Fault(None, "bad_rows", summary), *named])
