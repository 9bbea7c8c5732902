"""The default model: a penalised logistic regression on a line and a few ramps per column."""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.record import Floats, Ints, Mask
from models.scorers.additive import AdditiveScorer, basis
from training.estimators.base import ScorerClassifier

_UNBOUNDED = 1e12
_EVIDENCE_ROUNDS = 8
_STARTING_SPREAD = 0.5
_SPREAD_LIMITS = (0.05, 3.0)


class AdditiveClassifier(ScorerClassifier):
    """Log-odds are a sum of one piecewise-linear curve per column.

    A curve is a line plus ramps between the column's quantiles. The lines' slopes have a normal
    prior with standard deviation `line_spread`, and the ramps' rises one with `bend_spread`. Left
    as None, both are set from the training rows by MacKay's evidence updates, so weak data gets
    a flat, straight model with no cross-validation.

    With two classes, `monotonic_cst` has 1 for a column whose curve may only rise, -1 for one that
    may only fall, and 0 for the rest. A stretch that slopes the wrong way is held flat, and the
    others are fitted again.
    """

    def __init__(
        self,
        segments: int = 5,
        line_spread: float | None = None,
        bend_spread: float | None = None,
        monotonic_cst: list[int] | None = None,
    ) -> None:
        self.segments = segments
        self.line_spread = line_spread
        self.bend_spread = bend_spread
        self.monotonic_cst = monotonic_cst

    def chosen(self) -> dict[str, Any]:
        return dict(zip(("line_spread", "bend_spread"), self.spreads_, strict=True))

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> AdditiveScorer:
        column, start, end = self._ramps(x)
        is_line = end == _UNBOUNDED
        line_of = np.flatnonzero(is_line)[column]
        direction = np.array(self.monotonic_cst or [0] * x.shape[1])[column]
        ramps = basis(x, column, start, end)
        self.centre_ = ramps.mean(axis=0)
        ramps -= self.centre_
        unit = np.where(is_line, 1, end - start)
        self.spreads_ = self._spreads(ramps, unit, is_line, labels)
        flat = np.zeros(len(column), dtype=bool)
        while True:
            # From the regression's weights to the ramps'. A flat ramp cancels its column's line.
            self.mix_ = np.diag(np.where(is_line, *self.spreads_) / unit * ~flat)
            held = np.flatnonzero(flat & ~is_line)
            self.mix_[held] = -self.mix_[line_of[held]]
            self.regression_ = _regression(ramps @ self.mix_, labels)
            weights = self.regression_.coef_ @ self.mix_.T
            slope = weights[-1] + weights[-1, line_of] * ~is_line
            if not (wrong := (slope * direction < 0) & ~flat).any():
                break
            flat |= wrong
        intercept = self.regression_.intercept_ - weights @ self.centre_
        if len(weights) == 1:
            weights, intercept = np.vstack([np.zeros_like(weights), weights]), np.r_[0, intercept]
        return AdditiveScorer(
            column=column, start=start, end=end, weights=weights, intercept=intercept
        )

    def _spreads(self, ramps: Floats, unit: Floats, is_line: Mask, labels: Ints) -> list[float]:
        given = (self.line_spread, self.bend_spread)
        spreads = [spread or _STARTING_SPREAD for spread in given]
        for _ in range(_EVIDENCE_ROUNDS if None in given else 0):
            design = ramps * (np.where(is_line, *spreads) / unit)
            likelier = _likelier_spreads(_regression(design, labels), design, is_line, spreads)
            spreads = [fixed or new for fixed, new in zip(given, likelier, strict=True)]
        return spreads

    def _ramps(self, x: Floats) -> tuple[Ints, Floats, Floats]:
        levels = np.linspace(0.02, 0.98, self.segments + 1)
        ramps = []
        for column, quantiles in enumerate(np.quantile(x, levels, axis=0, method="nearest").T):
            knots = np.unique(quantiles)
            ramps.append((column, -_UNBOUNDED, _UNBOUNDED))
            if len(knots) > 2:
                ramps += [(column, start, end) for start, end in pairwise(knots)]
        columns, starts, ends = np.array(ramps).T
        return columns.astype(np.intp), starts, ends


def _regression(design: Floats, labels: Ints) -> LogisticRegression:
    return LogisticRegression(solver="newton-cholesky", tol=1e-5).fit(design, labels)


def _likelier_spreads(
    fitted: LogisticRegression, design: Floats, is_line: Mask, spreads: list[float]
) -> list[float]:
    """spread² ← Σ weight² / (how many of the weights the data determines), for lines and bends."""
    determined = np.zeros(design.shape[1])
    for p in fitted.predict_proba(design).T[-len(fitted.coef_) :]:
        curvature = (design.T * (p * (1 - p))) @ design + np.eye(design.shape[1])
        determined += 1 - np.linalg.inv(curvature).diagonal()
    squares = (fitted.coef_**2).sum(axis=0)
    growth = [np.sqrt(squares[k].sum() / (determined[k].sum() + 1e-9)) for k in (is_line, ~is_line)]
    return [float(spread) for spread in np.clip(np.multiply(spreads, growth), *_SPREAD_LIMITS)]
