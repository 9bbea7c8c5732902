"""The additive model: each class's score is a sum of one piecewise-linear curve per column."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from models.inference.encoding import Legend
from models.record import Floats, Ints, StoredFloats, StoredInts, as_rows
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

    @cached_property
    def _rows(self) -> tuple[Floats, ...]:
        return as_rows(self.start, self.end, self.intercept)

    def scores(self, x: Floats) -> Floats:
        start, end, intercept = self._rows
        scores: Floats = np.matvec(self.weights, basis(x, self.column, start, end)) + intercept
        return scores

    def shapley_values(self, start: Floats, end: Floats, field: Ints) -> Floats:
        """(fields, classes): each field's exact part in the change of scores from `start` to `end`.

        Both are (columns,), and `field` gives each column's.
        """
        before, after = basis(np.array([start, end]), self.column, self.start, self.end)
        gains = np.zeros((field.max() + 1, len(self.intercept)))
        np.add.at(gains, field[self.column], (self.weights * (after - before)).T)
        return gains

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        return {"uncalibrated_score": self.centred_scores(x, legend)}
