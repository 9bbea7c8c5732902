"""Chooses the fish forest's columns: by Pearson's r, then forest importance, then a vote."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import StandardScaler

from models.record import Floats, Ints

_REDUNDANT = 0.9
_SUBSETS = 5
_SUBSET_SHARE = 0.8
_TREES = 20


def select_columns(x: Floats, labels: Ints, keep: int = 10, seed: int = 0) -> Ints:
    """At most `keep` columns, best first. Each random subset of the rows votes for the most
    important of its columns that are not redundant, and summed importance settles a tie."""
    generator = np.random.default_rng(seed)
    votes, importance = np.zeros((2, x.shape[1]))
    for _ in range(_SUBSETS):
        rows = generator.permutation(len(x))[: int(np.ceil(_SUBSET_SHARE * len(x)))]
        columns = without_redundant(x[rows], labels[rows])
        forest = RandomForestClassifier(_TREES, random_state=generator.integers(2**31))
        in_subset = forest.fit(x[np.ix_(rows, columns)], labels[rows]).feature_importances_
        votes[columns[np.argsort(-in_subset, kind="stable")[:keep]]] += 1
        importance[columns] += in_subset
    ranked = np.lexsort((-importance, -votes))[:keep]
    # A subset may have preferred the other of two columns that are alike.
    return ranked[np.isin(np.arange(len(ranked)), without_redundant(x[:, ranked], labels))]


def without_redundant(x: Floats, labels: Ints) -> Ints:
    """The columns left when, of any two with |r| > 0.9, the one less related to the class goes."""
    z = StandardScaler().fit_transform(np.column_stack([x, np.eye(labels.max() + 1)[labels]]))
    width = x.shape[1]
    r = np.abs(z.T @ z[:, :width]) / len(z)
    kept: list[int] = []
    for column in np.argsort(-r[width:].max(axis=0), kind="stable"):
        if not (r[kept, column] > _REDUNDANT).any():
            kept.append(column)
    return np.array(kept)
