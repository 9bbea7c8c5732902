"""H-SVM (Yu, Fan, Zhu and Xiong): an SVM on a case's memberships of each class's patterns."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from models.inference.encoding import Legend
from models.record import Floats, Record, StoredFloats, StoredInts
from models.scorers.base import Scorer

# Memberships take cases × patterns × columns of memory, and are quickest while that is in cache.
_CELLS_AT_ONCE = 16_000


class Patterns(Record):
    label: StoredInts
    """(patterns,), ascending: the class that each is a cluster of."""
    centres: StoredFloats
    low: StoredFloats
    high: StoredFloats
    """(patterns, columns), with low < centre < high."""

    @cached_property
    def _flat(self) -> tuple[Floats, Floats, Floats, Floats]:
        reach = np.maximum(self.high - self.centres, self.centres - self.low)
        return self.centres.ravel(), self.low.ravel(), self.high.ravel(), reach.ravel()

    @cached_property
    def _weights(self) -> Floats:
        weights: Floats = 1 / (self._flat[3].reshape(self.centres.shape) * self.centres.shape[1])
        return weights

    def memberships(self, x: Floats) -> Floats:
        """(cases, patterns): the mean over columns of 1 - |x - centre| / reach, or of 0 where x is
        outside low to high. The reach is from the centre to the farther of those."""
        centres, low, high, reach = self._flat
        memberships = np.empty((len(x), len(self.label)))
        block = _CELLS_AT_ONCE // len(centres) + 1
        for start in range(0, len(x), block):
            cells = x[start : start + block, None].repeat(len(self.label), axis=1)
            flat = cells.reshape(len(cells), -1)
            inside = (flat >= low) & (flat <= high)
            flat -= centres
            np.subtract(reach, np.abs(flat, out=flat), out=flat)
            flat *= inside
            np.vecdot(cells, self._weights, out=memberships[start : start + block])
        return memberships


class HSvmScorer(Scorer):
    """margin = intercept + Σ weight × exp(-gamma × |memberships - landmark|²)"""

    kind: Literal["h-svm"] = "h-svm"
    patterns: Patterns
    landmarks: StoredFloats
    """(landmarks, patterns): groups' mean memberships. A support vector would be one patient's."""
    gamma: float
    weights: StoredFloats
    """(classes, landmarks)."""
    intercept: StoredFloats
    """(classes,)."""

    @cached_property
    def _squared_lengths(self) -> Floats:
        lengths: Floats = np.vecdot(self.landmarks, self.landmarks)
        return lengths

    def _margins(self, memberships: Floats) -> Floats:
        lengths = np.vecdot(memberships, memberships)[:, None] + self._squared_lengths
        kernel = np.exp((2 * np.matvec(self.landmarks, memberships) - lengths) * self.gamma)
        margins: Floats = np.matvec(self.weights, kernel) + self.intercept
        return margins

    def scores(self, x: Floats) -> Floats:
        return self._margins(self.patterns.memberships(x))

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        memberships, labels = self.patterns.memberships(x[None]), self.patterns.label.tolist()
        names = [
            f"{legend.classes[label]} pattern {place - labels.index(label) + 1}"
            for place, label in enumerate(labels)
        ]
        margins = self._margins(memberships)[0].tolist()
        return {
            "similarity": dict(zip(names, memberships[0].tolist(), strict=True)),
            "margin": dict(zip(legend.classes, margins, strict=True)),
        }
