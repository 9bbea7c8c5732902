"""Adds rows by weighted SMOTE: more around those that lie far from the rest of their class."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from models.record import Floats, Ints

Resampler = Callable[[Floats, Ints, np.random.Generator], tuple[Floats, Ints]]

_NEIGHBOURS = 5
_WORKING_MEGABYTES = 32


def weighted_smote(x: Floats, labels: Ints, generator: np.random.Generator) -> tuple[Floats, Ints]:
    """The rows, followed by enough new ones to make every class as large as the largest.

    new = row + random × (neighbour - row), with distances on standardised columns.
    """
    scaled, counts = StandardScaler().fit_transform(x), np.bincount(labels)
    lacking, parts = counts.max() - counts, [x]
    for label in np.flatnonzero(lacking):
        in_class = labels == label
        parents = np.repeat(np.arange(counts[label]), quotas(scaled[in_class], lacking[label]))
        nearest = _neighbours(scaled[in_class])
        partners = nearest[parents, generator.integers(nearest.shape[1], size=len(parents))]
        start, end = x[in_class][parents], x[in_class][partners]
        parts.append(start + generator.random((len(parents), 1)) * (end - start))
    return np.vstack(parts), np.r_[labels, np.repeat(np.arange(len(counts)), lacking)]


def quotas(x: Floats, total: int) -> Ints:
    """Shares `total` among rows by their summed distance to the others, by largest remainder."""
    chunks = pairwise_distances_chunked(x, working_memory=_WORKING_MEGABYTES)
    summed = np.concatenate([chunk.sum(axis=1) for chunk in chunks]) + 1e-12
    whole, remainder = np.divmod(total * summed / summed.sum(), 1)
    shares: Ints = whole.astype(np.intp)
    shares[np.argsort(-remainder, kind="stable")[: total - shares.sum()]] += 1
    return shares


def _neighbours(x: Floats) -> Ints:
    if len(x) == 1:
        return np.zeros((1, 1), dtype=np.intp)
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(x) - 1)).fit(x)
    nearest: Ints = search.kneighbors(return_distance=False)
    return nearest
