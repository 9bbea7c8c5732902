"""The public cohorts as data sets, with their faults handled."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer

from models.errors import TrainingError
from models.record import Floats
from models.task import Task, find_task
from training import downloads
from training.dataset import Dataset
from training.origins import ORIGINS

Parsed = tuple[Floats, Floats, Floats, list[str]]
_LETTERS = {"B": 0, "M": 1, "N": 0, "R": 1, "OD": 0, "OS": 1, "?": np.nan}
_HORIZON_MONTHS = 24


def read_table(path: Path) -> Floats:
    """A published file's cells as numbers."""
    rows = [line.split(",") for line in path.read_text().split() if not line.startswith("RL")]
    return np.array([[float(_LETTERS.get(cell, cell)) for cell in row] for row in rows])


def _cytology(table: Floats) -> Parsed:
    return table[:, 1:10], table[:, 10] / 2 - 1, table[:, 0], []


def _nuclei(table: Floats) -> Parsed:
    return table[:, 2:], table[:, 1], np.arange(len(table), dtype=float), []


def _recurrence(table: Floats) -> Parsed:
    known = (table[:, 1] == 1) | (table[:, 2] > _HORIZON_MONTHS)
    note = f"{(~known).sum()} patients followed for 24 months or less without recurrence."
    table = table[known]
    return table[:, 3:], (table[:, 2] <= _HORIZON_MONTHS).astype(float), table[:, 0], [note]


def _mammography(table: Floats) -> Parsed:
    return table[:, :5] - [0, 0, 1, 1, 1], table[:, 5], np.arange(len(table), dtype=float), []


def _glaucoma(table: Floats) -> Parsed:
    return table[:, 2:], table[:, 1], np.cumsum(np.diff(table[:, 2], prepend=0) != 0), []


PUBLIC: dict[str, tuple[downloads.PublicFile, Callable[[Floats], Parsed]]] = {
    "breast-cytology": (downloads.CYTOLOGY, _cytology),
    "breast-nuclei": (downloads.WDBC, _nuclei),
    "breast-recurrence": (downloads.WPBC, _recurrence),
    "mammographic-mass": (downloads.MAMMOGRAPHY, _mammography),
    "glaucoma": (downloads.KIM, _glaucoma),
}


def load_public(task: Task | str, folder: Path | None = None) -> Dataset:
    task = find_task(task) if isinstance(task, str) else task
    if task.name not in PUBLIC:
        raise TrainingError(f"{task.name} has no public data. Give a labelled file with --data.")
    file, parse = PUBLIC[task.name]
    if file is downloads.WDBC and not downloads.local_copy(file, folder):
        bundled = load_breast_cancer()
        table = np.column_stack([bundled.target, 1 - bundled.target, bundled.data])
        checksum = hashlib.sha256(table.tobytes()).hexdigest()
    else:
        table, checksum = read_table(downloads.fetch(file, folder)), file.sha256
    values, labels, patients, notes = parse(table)
    low, high = np.array([field.limits for field in task.fields]).T
    impossible = (values < low) | (values > high)
    for name, count in zip(task.field_names, impossible.sum(axis=0), strict=True):
        if count:
            notes.append(f"{count} value(s) of {name} past its limits, treated as gaps.")
    return Dataset(
        task,
        np.where(impossible, np.nan, values),
        labels.astype(np.intp),
        np.unique(patients, return_inverse=True)[1],
        ORIGINS[task.name],
        checksum,
        notes,
    )
