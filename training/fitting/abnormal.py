"""Finds the fields of a case that point most strongly to disease."""

import numpy as np

from models.record import Floats, Ints, Mask
from training.data.dataset import Dataset
from training.fitting.imputation import fit_scaler


def most_abnormal_third(seen: Dataset, values: Floats) -> Mask:
    """Of the fields that each row has. Real gaps are not random, and this is their worst case."""
    present = (~np.isnan(values)).sum(axis=1, keepdims=True)
    hidden: Mask = abnormality_ranks(seen, values) < np.rint(present / 3)
    return hidden


def abnormality_ranks(seen: Dataset, values: Floats) -> Ints:
    """(rows, fields): 0 for each row's most abnormal value, and its gaps last."""
    most_abnormal_first = np.where(np.isnan(values), np.inf, -_abnormality(seen, values))
    return most_abnormal_first.argsort(kind="stable").argsort()


def _abnormality(seen: Dataset, values: Floats) -> Floats:
    """How far each value lies toward disease, in the healthy cases' standard deviations.

    With no healthy class, it is how far the value lies from the average, either way.
    """
    healthy, known = seen.task.healthy_index, seen.values.copy()
    values = values.copy()
    diseased = seen.labels != healthy
    for column, field in enumerate(seen.task.fields):
        if field.categories:  # Each counts as its share of disease, or else as its frequency.
            members = known[:, column] == np.arange(len(field.categories))[:, None]
            score = members.mean(axis=1)
            if healthy is not None:
                score = (members @ diseased.astype(float) + diseased.mean()) / (members.sum(1) + 1)
            for matrix in (known, values):
                matrix[:, column] = np.interp(matrix[:, column], np.arange(len(score)), score)
    if healthy is None:
        return np.abs(fit_scaler(known).standardise(values))
    normal = fit_scaler(known[~diseased])
    toward_disease = np.sign(fit_scaler(known[diseased]).mean - normal.mean)
    # Rounded, so that fields which tie are hidden in the same order on every processor.
    abnormality: Floats = (normal.standardise(values) * toward_disease).round(9)
    return abnormality
