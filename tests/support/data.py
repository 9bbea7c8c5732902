"""Public files, read where they lie, and generated rows."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from models.tasks.field import as_features
from models.tasks.task import find_task
from training.data.dataset import Dataset, Origin
from training.data.outside import OUTSIDE_COHORTS, load_outside
from training.data.public import PUBLIC, load_public


def outside_file(variable, name):
    folder = os.environ.get(variable)
    if not folder or not (Path(folder) / name).exists():
        pytest.skip(f"needs {name} in the folder that {variable} names")
    return Path(folder) / name


def data_file(name):
    return outside_file("CLINFER_DATA_DIR", name)


@cache
def public(task):
    if task != "breast-nuclei":
        data_file(PUBLIC[task].name)
    return load_public(task)


def as_cases(task, values):
    """Rows of a matrix as the `features` that a caller would send."""
    return [as_features(task.fields, row) for row in values.tolist()]


def generated(task, rows=150, seed=0, gaps=0.0):
    """Made-up rows whose classes differ. They resemble no patients."""
    generator = np.random.default_rng(seed)
    classes, count = len(task.classes), len(task.fields)
    labels = np.arange(rows) % classes
    centres = np.random.default_rng(0).uniform(0.3, 0.7, (classes, count))
    position = np.clip(centres[labels] + generator.normal(0, 0.09, (rows, count)), 0, 1)
    low, high = np.array([field.limits for field in task.fields], dtype=float).T
    whole = [field.whole or bool(field.categories) for field in task.fields]
    values = low + position * (high - low)
    values = np.where(whole, values.round(), values.round(4))
    values[generator.random(values.shape) < gaps] = np.nan
    return Dataset(task, values, labels, np.arange(rows), Origin("Generated rows", "tests"), "0")


@cache
def outside(task):
    """The other hospitals' cohorts for a task."""
    for cohort in OUTSIDE_COHORTS:
        if cohort.task == task:
            data_file(cohort.file.name)
    return load_outside(find_task(task))
