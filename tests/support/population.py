"""A made-up population whose true risks are known, for simulating local cohorts."""

import csv
import hashlib
import tomllib
from dataclasses import replace
from functools import cache

import numpy as np

from models.tasks.task import Task
from tests.support.data import as_cases
from training.data.dataset import Dataset, Origin
from training.evaluation.cross_validation import Protocol
from training.train import train

QUICK = Protocol(folds=3, repeats=1)
MARKERS = ("alpha", "beta", "gamma", "delta")
TOML = """
name = "markers"
title = "Blood markers"
classes = ["well", "ill"]
min_fields = 2
""" + "".join(
    f'[[fields]]\nname = "{name}"\nlabel = "Marker {name}"\nmin = -500\nmax = 500\n'
    for name in MARKERS
)
TASK = Task.model_validate(tomllib.loads(TOML))
THREE_CLASSES = Task.model_validate(
    tomllib.loads(TOML) | {"classes": ["well", "mild", "severe"], "healthy": "well"}
)


def cohort(rows, seed, mix=(0.6, 0.4), effect=1.0, offset=0.0, visits=1, task=TASK):
    """`rows` patients. Each class's markers are normal; at an `effect` of 1, the best AUC is 0.95.

    `offset` is an instrument's error, in standard deviations. A patient's `visits` are all alike.
    """
    generator = np.random.default_rng(seed)
    labels = generator.choice(len(mix), rows, p=mix)
    z = generator.normal(size=(rows, 4)) + labels[:, None] * effect * np.array([1.6, 1.3, 1, 0.4])
    patients = np.repeat(np.arange(rows), visits)
    values = (50 + 10 * (z + offset)).round(2)[patients]
    checksum = hashlib.sha256(values.tobytes()).hexdigest()
    return Dataset(task, values, labels[patients], patients, Origin("Made up", "tests"), checksum)


def together(rows, seed):
    """The ill have the first two markers both high or both low, which no sum of curves can show."""
    data = cohort(rows, seed, effect=0)
    alike = (data.values[:, 0] > 50) == (data.values[:, 1] > 50)
    exceptions = np.random.default_rng([seed, 1]).random(rows) < 0.05
    return replace(data, labels=(alike ^ exceptions).astype(np.intp))


def training_cohort():
    return cohort(600, seed=1000)


@cache
def trained(name="additive"):
    return train(training_cohort(), name, protocol=QUICK, jobs=1).model


def write_csv(data, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*data.task.field_names, "label", "patient"])
        writer.writeheader()
        for row, case in enumerate(as_cases(data.task, data.values)):
            label = data.task.classes[data.labels[row]]
            writer.writerow(case | {"label": label, "patient": f"P{data.patients[row]}"})
    return path
