"""Chooses the rows and folds on which a method searches for its settings."""

import numpy as np

from models.record import Ints
from training.data.folds import grouped_folds

SEARCH_ROWS = 2000
_FEWEST_OF_A_CLASS = 50


def sample_rows(labels: Ints, patients: Ints, seed: int, most: int = SEARCH_ROWS) -> Ints:
    """About `most` rows, or all: in the classes' proportions, but sparing rare classes."""
    order = np.random.default_rng(seed).permutation(len(labels))
    # One row of every patient comes before anyone's second.
    is_first = np.zeros(len(order), dtype=bool)
    is_first[np.unique((patients * (labels.max() + 1) + labels)[order], return_index=True)[1]] = (
        True
    )
    order = np.r_[order[is_first], order[~is_first]]
    quotas = np.maximum(np.bincount(labels) * most // len(labels), _FEWEST_OF_A_CLASS)
    return np.sort(np.concatenate([order[labels[order] == c][:n] for c, n in enumerate(quotas)]))


def inner_folds(labels: Ints, patients: Ints, folds: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Folds of that sample, by patient, that train on every class. There may be none."""
    rows = sample_rows(labels, patients, seed)
    return [
        (rows[seen], rows[unseen])
        for seen, unseen in grouped_folds(labels[rows], patients[rows], folds, seed)
        if len(np.unique(labels[rows[seen]])) == labels.max() + 1
    ]
