"""Writes the cases that have an outcome as a labelled file, with their values as they were sent."""

import csv
import io
import math
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from app.audit.chain import SEQUENCE, as_entry
from app.audit.records import Filter, moment, numbered
from app.audit.store import Store
from app.monitoring.reading import History
from app.monitoring.stored import checked_inputs
from models.monitoring.cases import Cases
from models.tables.cells.numbers import is_missing
from models.tables.columns.roles import usual_role
from models.tables.plan import field_headings
from models.tasks.task import Task
from models.tasks.validation import Validator

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_MOST_GROUP_COLUMNS = 20


def write_labelled(store: Store, task: Task, history: History, cases: Cases, out: BinaryIO) -> int:
    """Each of `cases` has an outcome. Gives the number of rows."""
    used = {name for at in set(cases.groups.tolist()) for name in history.group_labels[at]}
    groups = sorted(used)[:_MOST_GROUP_COLUMNS]
    follow_up = cases.months
    if task.needs_months:
        # These were imported with --followed-up: each label is the class at the horizon.
        follow_up = np.nan_to_num(follow_up, nan=task.horizon_months or 0)
    has_months = not np.isnan(follow_up).all()
    text = io.TextIOWrapper(out, encoding="utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(
        [
            *("patient", "side", "lesion", "date"),
            *task.input_names,
            "label",
            *["months"] * has_months,
            *(_group_heading(task, name) for name in groups),
        ]
    )
    rows = 0
    for at, whose, values in _stored(store, task, cases):
        months, labels = float(follow_up[at]), history.group_labels[cases.groups[at]]
        writer.writerow(
            [
                *whose,
                *values,
                task.classes[cases.truth[at]],
                *["" if math.isnan(months) else months] * has_months,
                *(_as_text(labels.get(name)) for name in groups),
            ]
        )
        rows += 1
    text.detach()
    return rows


def _stored(
    store: Store, task: Task, cases: Cases
) -> Iterator[tuple[int, list[str], list[float | int | str]]]:
    """Each case's position, whose it is, and its inputs."""
    position = {sequence: at for at, sequence in enumerate(cases.sequence.tolist())}
    validator = Validator(task)
    for rows in numbered(store, position, Filter(kind="prediction")):
        entries = list(map(as_entry, rows))
        given = checked_inputs(validator, [entry.input for entry in entries]).given.tolist()
        for row, entry, numbers in zip(rows, entries, given, strict=True):
            patient = _as_text(entry.patient) or f"unnamed {entry.id}"
            date = entry.date or moment(entry.time_us).date().isoformat()
            values = [
                "" if math.isnan(number) else field.as_sent(number)
                for field, number in zip(task.inputs, numbers, strict=True)
            ]
            whose = [patient, entry.side or "", _as_text(entry.lesion), date]
            yield position[row[SEQUENCE]], whose, values


def _as_text(text: str | None) -> str:
    """With an apostrophe before what a spreadsheet would run, or the reader would take as a gap."""
    if not text:
        return ""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) or is_missing(text) else text


def _group_heading(task: Task, name: str) -> str:
    """Its name, unless the reader would take that for a field or for the label."""
    is_taken = usual_role(name) or field_headings(task).field_of(name)
    return f"{name} group" if is_taken and not name.startswith(_FORMULA_STARTS) else _as_text(name)
