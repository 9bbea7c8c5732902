"""The default model: a penalised logistic regression on a line and a few ramps per column."""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.record import Floats, Ints, Mask
from models.scorers.additive import AdditiveScorer, basis
from training.estimators.base import ScorerClassifier
from training.estimators.parts.constrained import fit_constrained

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

    `monotonic_cst` has 1 for a column whose curve may only rise, -1 for one that may only fall,
    and 0 for the rest. `category_order` lists pairs of one field's one-hot columns, the less risky
    first. Both hold for every other class's log-odds over `healthy_class`.
    """

    weighs_rows = True

    def __init__(
        self,
        segments: int = 5,
        line_spread: float | None = None,
        bend_spread: float | None = None,
        monotonic_cst: list[int] | None = None,
        category_order: list[tuple[int, int]] | None = None,
        healthy_class: int = 0,
    ) -> None:
        self.segments = segments
        self.line_spread = line_spread
        self.bend_spread = bend_spread
        self.monotonic_cst = monotonic_cst
        self.category_order = category_order
        self.healthy_class = healthy_class

    def chosen(self) -> dict[str, Any]:
        return dict(zip(("line_spread", "bend_spread"), self.spreads_, strict=True))

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> AdditiveScorer:
        column, start, end = self._ramps(x)
        is_line = end == _UNBOUNDED
        ramps = basis(x, column, start, end)
        centre = ramps.mean(axis=0)
        ramps -= centre
        unit = np.where(is_line, 1, end - start)
        self.spreads_ = self._spreads(ramps, unit, is_line, labels)
        prior = np.where(is_line, *self.spreads_) / unit
        ramps *= prior
        rules = self._rules(x, column, is_line) * prior
        if len(rules):
            constraints = self._for_each_class(rules, labels.max() + 1)
            weights, intercept = fit_constrained(ramps, labels, constraints, self.row_weights_)
        else:
            regression = _regression(ramps, labels, self.row_weights_)
            weights, intercept = regression.coef_, regression.intercept_
        weights = weights * prior
        intercept = intercept - weights @ centre
        if len(weights) == 1:
            weights, intercept = np.vstack([np.zeros_like(weights), weights]), np.r_[0, intercept]
        return AdditiveScorer(
            column=column, start=start, end=end, weights=weights, intercept=intercept
        )

    def _rules(self, x: Floats, column: Ints, is_line: Mask) -> Floats:
        """(rules, ramps): sums of one class's weights that must be above 0."""
        ramps = np.eye(len(column))
        lines = ramps[is_line]
        # A curve's slope is its line's outside the quantiles, and its line's plus a ramp's inside.
        slopes = np.maximum(ramps, lines[column])
        direction = np.array(self.monotonic_cst or [0] * x.shape[1])[column]
        # Standardising leaves a one-hot column two values; one that never varies keeps its 0 to 1.
        spans = np.ptp(x, axis=0)
        effects = lines * np.where(spans > 0, spans, 1)[:, None]
        steps = [effects[worse] - effects[better] for better, worse in self.category_order or []]
        return np.vstack([(slopes * direction[:, None])[direction != 0], *steps])

    def _for_each_class(self, rules: Floats, classes: int) -> Floats:
        if classes == 2:
            return rules[:, None, :]
        contrasts = np.eye(classes) - np.eye(classes)[self.healthy_class]
        contrasts = np.delete(contrasts, self.healthy_class, axis=0)
        return np.concatenate([rules[:, None, :] * contrast[:, None] for contrast in contrasts])

    def _spreads(self, ramps: Floats, unit: Floats, is_line: Mask, labels: Ints) -> list[float]:
        given = (self.line_spread, self.bend_spread)
        spreads = [spread or _STARTING_SPREAD for spread in given]
        for _ in range(_EVIDENCE_ROUNDS if None in given else 0):
            design = ramps * (np.where(is_line, *spreads) / unit)
            fitted = _regression(design, labels, self.row_weights_)
            likelier = _likelier_spreads(fitted, design, self.row_weights_, is_line, spreads)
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


def _regression(design: Floats, labels: Ints, row_weights: Floats) -> LogisticRegression:
    return LogisticRegression(solver="newton-cholesky", tol=1e-5).fit(design, labels, row_weights)


def _likelier_spreads(
    fitted: LogisticRegression,
    design: Floats,
    row_weights: Floats,
    is_line: Mask,
    spreads: list[float],
) -> list[float]:
    """spread² ← Σ weight² / (how many of the weights the data determines), for lines and bends."""
    determined = np.zeros(design.shape[1])
    for p in fitted.predict_proba(design).T[-len(fitted.coef_) :]:
        curvature = (design.T * (row_weights * p * (1 - p))) @ design + np.eye(design.shape[1])
        determined += 1 - np.linalg.inv(curvature).diagonal()
    squares = (fitted.coef_**2).sum(axis=0)
    growth = [np.sqrt(squares[k].sum() / (determined[k].sum() + 1e-9)) for k in (is_line, ~is_line)]
    return [float(spread) for spread in np.clip(np.multiply(spreads, growth), *_SPREAD_LIMITS)]
