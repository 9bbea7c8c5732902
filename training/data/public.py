"""Loads the public cohorts that models are trained on. `models.tables.published` has layouts."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

from models.errors import TrainingError
from models.record import Floats
from models.tables.files.table import open_table
from models.tables.options import ReadOptions
from models.tasks.task import Task, find_task
from training.data import downloads
from training.data.cohort import PublicCohort, operated_women
from training.data.dataset import Dataset
from training.data.labelled import read_labelled
from training.data.origins import ORIGINS

PUBLIC = {
    "breast-cytology": downloads.CYTOLOGY,
    "breast-nuclei": downloads.WDBC,
    "breast-recurrence": downloads.WPBC,
    "breast-prognosis": downloads.ROTTERDAM,
    "mammographic-mass": downloads.MAMMOGRAPHY,
    "glaucoma": downloads.KIM,
}


def load_public(task: Task | str, folder: Path | None = None) -> Dataset:
    task = find_task(task) if isinstance(task, str) else task
    if task.name not in PUBLIC:
        raise TrainingError(f"{task.name} has no public data. Give a labelled file with --data.")
    file = PUBLIC[task.name]
    if file is downloads.ROTTERDAM:
        return PublicCohort(task.name, file, ORIGINS[task.name], _rotterdam).load(task, folder)
    if file is not downloads.WDBC:
        return read_labelled(task, downloads.fetch(file, folder))
    if not downloads.local_copy(file, folder):
        return _bundled_wdbc(task)
    # The bundled copy has no ids. Each row is one patient, and both must give the same folds.
    data = read_labelled(task, downloads.fetch(file, folder))
    return replace(data, patients=np.arange(len(data.labels)))


def _rotterdam(path: Path) -> pl.DataFrame:
    """The event is recurrence or death, whichever came first."""
    recurred, died = pl.col("recur") == 1, pl.col("death") == 1
    days = pl.when(died & ~recurred).then("dtime").otherwise("rtime")
    return operated_women(pl.read_csv(path), recurred | died, days)


def _bundled_wdbc(task: Task) -> Dataset:
    bundled = load_breast_cancer()
    malignant = (1 - bundled.target).astype(np.intp)
    table = np.column_stack([bundled.target, malignant, bundled.data])
    values = bundled.data[:, find_task(task.name).positions(task.field_names)]
    checksum = hashlib.sha256(table.tobytes()).hexdigest()
    return Dataset(task, values, malignant, np.arange(len(values)), ORIGINS[task.name], checksum)


def read_table(path: Path) -> Floats:
    """A published file's cells as they stand. Letters count from 0, in alphabetical order."""
    with path.open("rb") as file:
        cells = pl.concat(rows.cells for rows in open_table(file, ReadOptions()))
    letters = pl.when(pl.all().str.contains("^[A-Z]+$")).then(pl.all().rank("dense") - 1)
    return cells.select(letters.otherwise(pl.all().cast(float, strict=False))).to_numpy(order="c")
