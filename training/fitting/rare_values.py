"""Keeps the imputer from learning what goes with a value that hardly any patient has.

If one patient has a category, its covariances with the other columns are that patient's own row.
The model file would hold it, and any case with the category would have its gaps filled from it.
"""

import numpy as np

from models.record import Floats, Ints, Mask
from training.data.dataset import MIN_PATIENTS


def rare_cells(columns: Floats, field: Ints, patients: Ints) -> Mask:
    """(rows, columns): a row's whole field, if the row is one of few that vary a column of it."""
    present = ~np.isnan(columns)
    middle = np.take_along_axis(np.sort(columns, axis=0), present.sum(axis=0)[None] // 2, axis=0)
    differs, rare = present & (columns != middle), np.zeros_like(present)
    rows_that_suffice = MIN_PATIENTS * np.bincount(patients).max()
    for column in np.flatnonzero(differs.sum(axis=0) < rows_that_suffice):
        rows = np.flatnonzero(differs[:, column])
        if len(np.unique(patients[rows])) < MIN_PATIENTS:
            rare[np.ix_(rows, field == field[column])] = True
    return rare


def with_rare_cells_averaged(z: Floats, rare: Mask) -> Floats:
    """Each takes the mean of its column's other cells."""
    is_common = ~rare & ~np.isnan(z)
    return np.where(rare, z.sum(axis=0, where=is_common) / is_common.sum(axis=0).clip(1), z)
