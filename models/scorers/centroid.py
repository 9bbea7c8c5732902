"""Nearest centroid (Takcı 2016)."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from models.inference.encoding import Legend
from models.record import Floats, StoredFloats, as_rows
from models.scorers.base import Scorer

Metric = Literal["euclidean", "manhattan", "cosine"]
_TINY, _OPPOSITE, _PARALLEL = as_rows(1e-300, -1, 1)


class CentroidScorer(Scorer):
    kind: Literal["centroid"] = "centroid"
    metric: Metric
    centroids: StoredFloats
    """(classes, columns): the mean of each class's rows, for every metric."""

    @cached_property
    def _directions(self) -> Floats:
        lengths = np.linalg.norm(self.centroids, axis=1, keepdims=True)
        directions: Floats = self.centroids / (lengths + _TINY)
        return directions

    def similarity(self, x: Floats) -> Floats:
        """(cases, classes): x·c / |x||c|, and 0 where either has no direction."""
        cosine = np.matvec(self._directions, x) / (np.sqrt(np.vecdot(x, x)) + _TINY)[:, None]
        bounded: Floats = np.minimum(np.maximum(cosine, _OPPOSITE), _PARALLEL)
        return bounded

    def distance(self, x: Floats) -> Floats:
        """(cases, classes). The cosine distance is 1 - similarity."""
        if self.metric == "cosine":
            return 1 - self.similarity(x)
        offsets = x[:, None, :] - self.centroids
        distance: Floats = (
            np.abs(offsets).sum(axis=2)
            if self.metric == "manhattan"
            else np.sqrt(np.vecdot(offsets, offsets))
        )
        return distance

    def scores(self, x: Floats) -> Floats:
        return -self.distance(x)

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        distance = self.distance(x[None])[0].tolist()
        return {"metric": self.metric, "distance": dict(zip(legend.classes, distance, strict=True))}
