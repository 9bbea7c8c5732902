"""Turns a split into the numbers that a classifier sees, learning from its training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.record import Floats, Ints
from training.data.dataset import Dataset
from training.estimators.centroid import CentroidClassifier
from training.fitting.imputation import fit_scaler
from training.fitting.predictor import fit_pipeline
from training.methods import find_method


@dataclass(frozen=True)
class PreparedRows:
    x: Floats
    labels: Ints
    patients: Ints
    fields: Ints | None = None
    """The field that each column is from, where a field can have several."""


Preparation = Callable[[Dataset, Dataset, int], tuple[PreparedRows, PreparedRows]]
"""(training rows, held-out rows, seed) to the same two, prepared."""


def rows_of(data: Dataset, x: Floats) -> PreparedRows:
    return PreparedRows(x, data.labels, data.patients)


def _both(
    seen: Dataset, unseen: Dataset, change: Callable[[Floats], Floats]
) -> tuple[PreparedRows, PreparedRows]:
    return rows_of(seen, change(seen.values)), rows_of(unseen, change(unseen.values))


def untouched(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
    return _both(seen, unseen, lambda values: values)


def unscaled(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
    """Gaps take the training mean, as they do in `standardised`."""
    mean = fit_scaler(seen.values).mean
    return _both(seen, unseen, lambda values: np.where(np.isnan(values), mean, values))


def standardised(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
    scaler = fit_scaler(seen.values)
    return _both(seen, unseen, lambda values: np.nan_to_num(scaler.standardise(values)))


def as_served(model: str) -> Preparation:
    """The filling, category columns and scaling of the model that `clinfer train` would make."""

    def prepare(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
        # Only the steps ahead of the scorer are kept, so the quickest scorer will do.
        pipeline, x = fit_pipeline(seen, find_method(model), CentroidClassifier(), seed)
        filled = pipeline.imputer.fill(unseen.values).values
        training = PreparedRows(x, seen.labels, seen.patients, pipeline.imputer.layout.field)
        return training, rows_of(unseen, pipeline.standardise(filled))

    return prepare
