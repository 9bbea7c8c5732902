"""A labelled table as a data set. No row is left out without a word."""

import hashlib
import io
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from models.errors import Fault
from models.record import Floats, Ints
from models.store.model import Model
from models.tables.cases import CaseReader, CaseRows
from models.tables.cells.codes import LEFT_OUT, NO_CLASS
from models.tables.columns.roles import LESION, PATIENT
from models.tables.options import ReadOptions, refusal
from models.tables.plan import Purpose
from models.tables.report import counted
from models.tasks.task import Task
from models.tasks.validation import FaultsByRow, Validator
from training.data.copies import with_copies_joined
from training.data.dataset import Dataset, Origin, beyond_values
from training.data.grouping import Grouping
from training.data.origins import ORIGINS
from training.data.skipped import FaultyRows

LOCAL = Origin("Local cases", "a labelled file of this site's")
_MOST_LESIONS_OF_A_PATIENT = 20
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
    given, classes, notes, times = [], [], [], []
    patients: list[str] = []
    group_cells: list[pl.Series] = []
    faulty = FaultyRows(reader)
    for cases in reader:
        if is_public:
            notes = _impossible_values(task, cases.checked.faults)
        classes.append(_classes(cases, is_public))
        faulty.add(cases, classes[-1])
        classes[-1][list(cases.checked.faults)] = NO_CLASS
        patients += _patients(reader, cases)
        given.append(cases.checked.given)
        if cases.subjects.months is not None:
            times.append(cases.subjects.months)
        if by:
            group_cells.append(cases.rows.cells[:, reader.plan.extra[by]])
    labels = np.concatenate(classes)
    kept = labels >= 0
    if faulty and not (options.skip_bad_rows and kept.any()):
        raise faulty.refusal(labels)
    if not kept.any():
        raise refusal("no_rows", "Every row is left out, by its class.")
    if left_out := int((labels == LEFT_OUT).sum()):
        notes.append(f"{counted(left_out, 'row')} of a class that was left out on purpose.")
    notes += faulty.notes(labels)
    if reader.plan.absent:
        absent = "; ".join(task.field(name).label for name in reader.plan.absent)
        notes.append(f"The file has no column for: {absent}.")
    checked = Validator(task).check(np.concatenate(given)[kept], {}, require_enough=False)
    months = _follow_up(task, np.concatenate(times)[kept], labels[kept]) if times else None
    if months is not None and task.needs_months and not options.followed_up:
        _require_patients_without_event(task, months, labels[kept])
    data = Dataset(
        task=task,
        values=checked.values,
        labels=labels[kept] if months is None else task.by_horizon(labels[kept], months),
        patients=np.unique(_numbered(reader, patients)[kept], return_inverse=True)[1],
        origin=ORIGINS[task.name] if is_public else LOCAL,
        sha256=hashlib.sha256(content).hexdigest(),
        set_aside=notes,
        as_read=beyond_values(task, checked),
        grouping=Grouping.of(by, pl.concat(group_cells).filter(kept)) if by else None,
        reading=reader.reading(),
        months=months,
    )
    # A public cohort is measured as its publishers gave it.
    return data if is_public else _with_copies_joined(data)


def _follow_up(task: Task, months: Floats, labels: Ints) -> Floats:
    """As stated, unless the study's own horizon was a few days short, as 1,825 days are."""
    rounded = task.rounded_up_to_horizon(labels, months)
    just_short, reached = (rounded > months).sum(), (months >= (task.horizon_months or 0)).sum()
    return rounded if just_short > reached else months


def _require_patients_without_event(task: Task, months: Floats, labels: Ints) -> None:
    """Those whose event came after the horizon would stand in for all of them, unnoticed."""
    has_late_events = (task.by_horizon(labels, months) != labels).any()
    if has_late_events and not ((labels == 0) & (months > 0)).any():
        message = (
            "No usable row is of a patient who was followed with no event. Check that the file "
            "has them, with the months to their last follow-up, and that their label is read as "
            f"{task.classes[0]}: --class VALUE={task.classes[0]}. If every patient did have the "
            "event in the end, say so with --followed-up."
        )
        raise refusal("no_event_free", message, "class", task.classes)


def _with_copies_joined(data: Dataset) -> Dataset:
    patients = with_copies_joined(data.values, data.labels, data.patients)
    if not (fewer := int(data.patients.max() - patients.max())):
        return data
    note = (
        f"{counted(fewer, 'patient')} whose rows are copies of another's. Copies count as one "
        "patient's rows."
    )
    return replace(data, patients=patients, set_aside=[*data.set_aside, note])


def _classes(cases: CaseRows, is_public: bool) -> Ints:
    """Each case's class, or a negative number for one that has none to use. Adds to the faults."""
    faults, labels = cases.checked.faults, cases.subjects.labels
    assert labels is not None
    if is_public:  # Its impossible values are gaps.
        for row in [row for row in faults if labels[row] != NO_CLASS]:
            del faults[row]
    is_empty = np.isnan(cases.checked.values).all(axis=1) & (labels != LEFT_OUT)
    for row in np.flatnonzero(is_empty).tolist():
        faults.setdefault(row, [_NO_VALUES])
    return labels


def _patients(reader: CaseReader, cases: CaseRows) -> list[str]:
    """Equal texts for one patient's cases. The two sides of a row are always one patient's."""
    identities, rows = cases.subjects.identities or [], cases.rows.numbers.tolist()
    if reader.plan.matching.role(PATIENT):
        # A spreadsheet drops leading zeros from some of a patient's rows, and not from others.
        return [(whose.patient or "").strip().casefold().lstrip("0") for whose in identities]
    if reader.plan.matching.role(LESION) and reader.plan.matching.sides == [None]:
        lesions = [whose.lesion for whose in identities]
        # Lesions 1 and 2 are numbered within each patient, and so say nothing of whose they are.
        if len(set(lesions)) > _MOST_LESIONS_OF_A_PATIENT:
            return [
                f"lesion {it}" if it else str(row) for it, row in zip(lesions, rows, strict=True)
            ]
    return list(map(str, rows))


def _numbered(reader: CaseReader, patients: list[str]) -> Ints:
    if reader.plan.recognised and reader.plan.recognised.public.patients_are_runs:
        return pl.Series(patients).rle_id().to_numpy().astype(np.intp)
    in_order = sorted(set(patients), key=lambda patient: (len(patient), patient))
    numbers = {patient: number for number, patient in enumerate(in_order)}
    return np.array([numbers[patient] for patient in patients], dtype=np.intp)


def _impossible_values(task: Task, faults: FaultsByRow) -> list[str]:
    counts = Counter(fault.field for in_row in faults.values() for fault in in_row)
    return [
        f"{counted(count, 'value')} of “{field.label}” past its limits, treated as missing."
        for field in task.fields
        if (count := counts[field.name])
    ]
