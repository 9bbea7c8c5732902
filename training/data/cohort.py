"""Reads a public cohort whose file needs more than a user's options to become a task's cases."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from models.errors import InputError
from models.tables.columns.roles import MONTHS_IN
from models.tasks.task import Task
from models.tasks.validation import Validator
from training.data import downloads
from training.data.dataset import Dataset, Origin


@dataclass(frozen=True)
class PublicCohort:
    task: str
    file: downloads.PublicFile
    origin: Origin
    read: Callable[[Path], pl.DataFrame]
    """Gives `patient`, `label`, any `months`, and fields as a caller would send them."""

    def load(self, task: Task, folder: Path | None = None) -> Dataset:
        table = self.read(downloads.fetch(self.file, folder))
        validator = Validator(task)
        checked = validator.read(table.select(pl.exclude("patient", "label", "months")).to_dicts())
        # Rows with too few fields stay, to be counted as any labelled file's are.
        faults = [f for row in checked.faults.values() for f in row if f.code != "too_few_features"]
        if faults:
            raise InputError(faults)
        labels = np.array([task.classes.index(name) for name in table["label"]])
        patients = np.unique(table["patient"].to_numpy(), return_inverse=True)[1]
        data = Dataset(
            task, checked.values, labels, patients, self.origin, self.file.sha256, [], checked.given
        )
        if "months" not in table.columns:
            return data
        months = table["months"].to_numpy()
        return replace(data, labels=task.by_horizon(labels, months), months=months)


def operated_women(table: pl.DataFrame, had_event: pl.Expr, days: pl.Expr) -> pl.DataFrame:
    """The cases of `breast-prognosis`, from a table that is headed as in R's survival package."""
    return table.select(
        "age",
        "grade",
        patient="pid",
        label=pl.when(had_event).then(pl.lit("event")).otherwise(pl.lit("event_free")),
        months=days * MONTHS_IN["days"],
        tumor_size=pl.format("{} mm", "size"),
        positive_lymph_nodes="nodes",
        er=pl.format("{} fmol", "er"),
        pr=pl.format("{} fmol", "pgr"),
        endocrine_therapy="hormon",
    )
