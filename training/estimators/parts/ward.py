"""Finds H-SVM's patterns: Ward clusters of each class, with their number chosen by θ."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.preprocessing import minmax_scale

from models.record import Floats, Ints
from models.scorers.h_svm import Patterns
from training.data.dataset import MIN_PATIENTS
from training.estimators.parts.clusters import UNASSIGNED, centres_of, without_small_clusters
from training.estimators.parts.search import sample_rows

_MOST_PATTERNS = 30
_BOUNDS_STEP = 0.5  # In standard deviations.


def theta(x: Floats, cluster: Ints) -> float:
    """(mean distance of a row to its cluster's centre) / (least distance between two centres)"""
    centres = centres_of(x, cluster)
    apart = pdist(centres).min() if len(centres) > 1 else 0
    return float(np.linalg.norm(x - centres[cluster], axis=1).mean() / apart) if apart else np.inf


class WardTree:
    """One class's rows, clustered. Ward needs memory by rows², so a large class is sampled."""

    def __init__(self, x: Floats, patients: Ints, seed: int) -> None:
        self._x, self._patients = x, patients
        self._sample = sample_rows(np.zeros_like(patients), patients, seed)
        self.linkage = linkage(x[self._sample], "ward") if len(x) > 1 else None
        # No more clusters than could each be large enough to store.
        self.most = max(min(_MOST_PATTERNS, len(np.unique(patients)) // MIN_PATIENTS), 1)

    @cached_property
    def thetas(self) -> dict[int, float]:
        """By K, from 2 up to `most`."""
        return {k: theta(self._x[self._sample], self._cut(k)) for k in range(2, self.most + 1)}

    def best_count(self) -> int:
        return min(self.thetas, key=self.thetas.__getitem__, default=1)

    def clusters(self, count: int) -> Ints:
        """Each row's cluster, of at most `count`."""
        cluster = np.full(len(self._x), UNASSIGNED)
        if self.linkage is not None:
            cluster[self._sample] = self._cut(min(count, self.most))
        return without_small_clusters(self._x, cluster, self._patients)

    def _cut(self, count: int) -> Ints:
        cluster: Ints = fcluster(self.linkage, count, "maxclust").astype(np.intp) - 1
        return cluster


class ClassTrees:
    """A Ward tree for each class, on columns scaled to 0-1."""

    def __init__(self, x: Floats, labels: Ints, patients: Ints, seed: int = 0) -> None:
        self.x, self.labels = x, labels
        scaled = minmax_scale(x)
        self._rows = [labels == label for label in range(labels.max() + 1)]
        self.trees = [WardTree(scaled[rows], patients[rows], seed) for rows in self._rows]

    def best_counts(self) -> tuple[int, ...]:
        return tuple(tree.best_count() for tree in self.trees)

    def clusters(self, counts: Sequence[int]) -> Ints:
        """Each row's cluster, numbered on from one class to the next."""
        cluster = np.full(len(self.x), UNASSIGNED)
        for tree, rows, count in zip(self.trees, self._rows, counts, strict=True):
            cluster[rows] = tree.clusters(count) + cluster.max() + 1
        return cluster

    def patterns(self, counts: Sequence[int]) -> Patterns:
        """A cluster's least and greatest values are patients', so each moves out to a grid."""
        x, cluster = self.x, self.clusters(counts)
        origin, step = x.mean(axis=0), _BOUNDS_STEP * np.where(np.ptp(x, axis=0), x.std(axis=0), 1)
        members = [(x[cluster == index] - origin) / step for index in range(cluster.max() + 1)]
        return Patterns(
            label=self.labels[np.unique(cluster, return_index=True)[1]],
            centres=centres_of(x, cluster),
            low=origin + step * np.array([np.floor(rows.min(axis=0) - 1e-6) for rows in members]),
            high=origin + step * np.array([np.ceil(rows.max(axis=0) + 1e-6) for rows in members]),
        )
