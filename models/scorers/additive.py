"""The additive model: each class's score is a sum of one piecewise-linear curve per column."""

from typing import Any, Literal

import numpy as np

from models.inference.encoding import Legend
from models.record import Floats, Ints, StoredFloats, StoredInts
from models.scorers.base import Scorer


def basis(x: Floats, column: Ints, start: Floats, end: Floats) -> Floats:
    """(cases, ramps): a ramp follows its column from `start` to `end`, and is flat outside."""
    ramps = x.take(column, axis=1)
    return np.minimum(np.maximum(ramps, start, out=ramps), end, out=ramps)


class AdditiveScorer(Scorer):
    """score = intercept + Σ weight × clip(x[column], start, end)"""

    kind: Literal["additive"] = "additive"
    column: StoredInts
    start: StoredFloats
    end: StoredFloats
    """(ramps,)."""
    weights: StoredFloats
    """(classes, ramps)."""
    intercept: StoredFloats
    """(classes,)."""

    def scores(self, x: Floats) -> Floats:
        ramps = basis(x, self.column, self.start, self.end)
        scores: Floats = np.matvec(self.weights, ramps) + self.intercept
        return scores

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        scores = self.scores(x[None])[0]
        centred = (scores - scores.mean()).tolist()
        return {"uncalibrated_score": dict(zip(legend.classes, centred, strict=True))}
