"""Completes training rows in the eight ways that the kmeans-KNN comparison crosses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer

from models.inference.imputation import Imputer
from models.record import Floats
from models.tasks.field import Field
from training.data.dataset import Dataset
from training.estimators.kmeans_knn_svm import kmeans_knn_fill
from training.fitting.imputation import fit_imputer, fit_scaler
from training.reproduce.preparation import Preparation, PreparedRows, rows_of

Fill = Callable[[Floats, int], Floats]
"""(standardised columns with gaps, seed) to the same without gaps."""


def _regression(z: Floats) -> Imputer:
    """Linear regressions of any columns on the rest; by EM, if `z` has gaps."""
    number = Field(name="z", label="A standardised column", min=-1e6, max=1e6)
    return fit_imputer([number] * z.shape[1], z, completed=z)


def _by_library(imputer: Callable[[int], Any]) -> Fill:
    return lambda z, seed: imputer(seed).fit_transform(z)


def _by_em(z: Floats, seed: int) -> Floats:
    return _regression(z).fill(z).values


def _by_complete_rows(z: Floats, seed: int) -> Floats:
    return _regression(z[~np.isnan(z).any(axis=1)]).fill(z).values


IMPUTERS: dict[str, Fill] = {
    "kmeans-KNN": kmeans_knn_fill,
    "Mean": _by_library(lambda seed: SimpleImputer(strategy="mean")),
    "EM": _by_em,
    "MICE": _by_library(lambda seed: IterativeImputer(sample_posterior=True, random_state=seed)),
    "Median": _by_library(lambda seed: SimpleImputer(strategy="median")),
    "Mode": _by_library(lambda seed: SimpleImputer(strategy="most_frequent")),
    "KNN": _by_library(lambda seed: KNNImputer()),
    "Regression": _by_complete_rows,
}


def filled_by(fill: Fill) -> Preparation:
    """`fill` completes the training rows, and regressions on those complete the held-out rows."""

    def prepare(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
        scaler = fit_scaler(seen.values)
        completed = fill(scaler.standardise(seen.values), seed)
        held_out = _regression(completed).fill(scaler.standardise(unseen.values)).values
        return rows_of(seen, completed), rows_of(unseen, held_out)

    return prepare
