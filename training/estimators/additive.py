"""The default model: a penalised logistic regression on a line and a few ramps per column."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtri

from models.record import Floats, Ints
from models.scorers.additive import AdditiveScorer
from training.estimators.base import ScorerClassifier
from training.estimators.curves.constrained import fit_constrained
from training.estimators.curves.knots import FALSE_ALARMS, Knots, Ramps
from training.estimators.curves.logistic import (
    CLOSELY,
    ROUGHLY,
    Likelihood,
    Posterior,
    Terms,
    fit_logistic,
)

# In standard deviations. Past it, one wild value in a heavy tail would outvote all other fields.
_LINE_REACH = 4.5
_INTERCEPT_SPREAD = 10.0
_EVIDENCE_ROUNDS = 6
_SETTLED = 0.05
_STARTING_SPREAD = 0.5
_SPREAD_LIMITS = (0.05, 3.0)
_STRONG_SPREAD = 1.0
_STEP_ROUNDS = 4
_STEP_SPREAD = 2.0  # Times the step that the errors show, which the curve has already blurred.
_SEARCHED_ROWS = 10_000
_MOST_DOUBLES = 200_000
_LINE, _BEND, _OTHER = range(3)


class AdditiveClassifier(ScorerClassifier):
    """Log-odds are a sum of one piecewise-linear curve per column.

    A curve is a line plus ramps between the column's quantiles. The lines' slopes have a normal
    prior with standard deviation `line_spread`, and the ramps' rises one with `bend_spread`. Left
    as None, both are set from the training rows by MacKay's evidence updates, so weak data gets
    a flat, straight model with no cross-validation. A line that clearly outgrows its prior then
    gets a wider one, and more ramps are added wherever the errors clearly show a step. So the
    curves grow as fine as the rows can bear out.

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
        self.spreads_ = self._likeliest_spreads(x, labels, patients)
        curves = _Curves(x, labels, patients, self.row_weights_, self.segments)
        curves.fit(self.spreads_)
        curves.refine()
        if any(self.monotonic_cst or []) or self.category_order:
            rules = self._rules(x, curves.ramps)
            curves.weights = fit_constrained(
                curves.data, curves.priors, curves.weights, rules, self.healthy_class
            )
        else:
            curves.fit(self.spreads_, CLOSELY)
        self.priors_ = curves.priors
        return curves.scorer()

    def _likeliest_spreads(self, x: Floats, labels: Ints, patients: Ints) -> list[float]:
        given = [self.line_spread, self.bend_spread]
        spreads = [spread or _STARTING_SPREAD for spread in given]
        if None not in given:
            return spreads
        rows = _some_of_each_class(labels, _SEARCHED_ROWS)
        curves = _Curves(
            x[rows], labels[rows], patients[rows], self.row_weights_[rows], self.segments
        )
        spreads = curves.settle(spreads, given)
        # One steep column would otherwise loosen the prior of every other.
        return curves.settle(spreads, given) if curves.refine() else spreads

    def _rules(self, x: Floats, ramps: Ramps) -> csr_array:
        """(rules, 1 + ramps): sums of one class's weights that must be above 0."""
        rules: list[dict[int, float]] = []
        for column, direction in enumerate(self.monotonic_cst or []):
            own = np.flatnonzero(ramps.column == column) if direction else np.zeros(0, np.intp)
            start, end = ramps.start[own], ramps.end[own]
            # From each knot to the next, the slope is the sum of the ramps that span them.
            spanning = {tuple(own[(start <= k) & (k < end)]) for k in np.r_[start, end]}
            rules += [dict.fromkeys(some, direction) for some in sorted(spanning) if some]
        # Standardising leaves a one-hot column two values; one that never varies keeps its 0 to 1.
        low, high = x.min(axis=0), x.max(axis=0)
        high = np.where(high > low, high, low + 1)
        rise = np.subtract(*(np.clip(v[ramps.column], ramps.start, ramps.end) for v in (high, low)))
        for pair in self.category_order or []:
            better, worse = (np.flatnonzero(ramps.column == column).tolist() for column in pair)
            rules.append({at: -rise[at] for at in better} | {at: rise[at] for at in worse})
        places = [(row, 1 + at) for row, rule in enumerate(rules) for at in rule]
        entries = [float(entry) for rule in rules for entry in rule.values()]
        return csr_array((entries, np.transpose(places)), shape=(len(rules), 1 + len(ramps)))


class _Curves:
    """A model in the making. Its terms are the intercept, and then its ramps."""

    def __init__(
        self, x: Floats, labels: Ints, patients: Ints, row_weights: Floats, segments: int
    ) -> None:
        width = x.shape[1]
        self._knots = Knots(x, patients)
        # A patient's rows err alike, so together they are little more evidence than one.
        self._likeness = (np.bincount(patients, row_weights) ** 2).sum() / row_weights.sum()
        lines = Ramps(np.arange(width), np.full(width, -_LINE_REACH), np.full(width, _LINE_REACH))
        bends = self._knots.between_quantiles(segments)
        self.ramps = lines.joined(bends)
        self._kinds = np.repeat([_OTHER, _LINE, _BEND], [1, width, len(bends)])
        self._units = np.r_[_INTERCEPT_SPREAD, np.ones(width), 1 / (bends.end - bends.start)]
        is_large = len(x) * len(self.ramps) * labels.max() > _MOST_DOUBLES
        self._columns = np.ascontiguousarray(x.T, np.float32 if is_large else float)
        terms, self._centres = self._terms(self.ramps, spare=1)
        self.data = Likelihood(terms, labels, row_weights)
        self.weights = np.zeros((len(self.data.targets), len(terms)))

    def _terms(self, ramps: Ramps, spare: int = 0) -> tuple[Terms, Floats]:
        """The ramps' values less their means, and those means."""
        terms = self._columns.take(np.r_[np.zeros(spare, np.intp), ramps.column], axis=0)
        terms[:spare], own = 1, terms[spare:]
        np.maximum(own, ramps.start.astype(own.dtype)[:, None], out=own)
        np.minimum(own, ramps.end.astype(own.dtype)[:, None], out=own)
        centres = own.mean(axis=1)
        own -= centres[:, None]
        return terms, centres.astype(float)

    def fit(self, spreads: list[float], how: float = ROUGHLY) -> None:
        self.priors = self._units * np.r_[spreads, 1][self._kinds]
        self._spreads = spreads
        self.weights, self._p = fit_logistic(self.data, self.priors, self.weights, how)

    def settle(self, start: list[float], given: list[float | None]) -> list[float]:
        """The likeliest spreads, with the model fitted to them. Those `given` stay as they are."""
        spreads, last_move = np.array(start), np.zeros(2)
        for _ in range(_EVIDENCE_ROUNDS):
            self.fit(spreads.tolist())
            move = np.log(self._likelier() / spreads) * [spread is None for spread in given]
            if np.abs(move).max() < _SETTLED:
                break
            # The updates creep, so one that keeps its direction goes twice as far.
            spreads *= np.exp(move * np.where(move * last_move > 0, 2, 1))
            spreads, last_move = np.where(move, spreads.clip(*_SPREAD_LIMITS), spreads), move
        return self._spreads

    def _likelier(self) -> Floats:
        """spread² ← Σ weight² / (how many of the weights the rows determine), for each kind."""
        determined = np.bincount(
            self._kinds, Posterior(self.data, self.priors, self._p).determined()
        )
        squares = np.bincount(self._kinds, ((self.weights / self._units) ** 2).sum(axis=0))
        likelier: Floats = np.sqrt(squares / (determined.clip(0) + 1e-9))[:_OTHER].clip(
            *_SPREAD_LIMITS
        )
        return likelier

    def refine(self) -> bool:
        """Loosens the model where the rows clearly call for it. Whether they did."""
        data, before = self.data, len(self.ramps)
        freed = self._spreads[_LINE] < _STRONG_SPREAD / 2 and self._free_strong_lines()
        for _ in range(_STEP_ROUNDS):
            errors = (data.targets - self._p) * data.row_weights
            # With the errors' own squares, a few surprising patients never amount to a step.
            variances = (data.information(self._p) * data.row_weights + errors**2) / 2
            steps, heights = self._knots.across_steps(
                errors / self._likeness, variances / self._likeness
            )
            if not len(steps):
                break
            terms, centres = self._terms(steps)
            self.ramps, self._centres = self.ramps.joined(steps), np.r_[self._centres, centres]
            self._kinds = np.r_[self._kinds, np.full(len(steps), _OTHER)]
            self._units = np.r_[self._units, _STEP_SPREAD * heights / (steps.end - steps.start)]
            data.terms = np.vstack([data.terms, terms])
            self.weights = np.pad(self.weights, ((0, 0), (0, len(steps))))
            self.fit(self._spreads)
        return freed or len(self.ramps) > before

    def _free_strong_lines(self) -> bool:
        """Among many columns that say nothing, the shared prior holds back the few that tell."""
        outputs, is_line = len(self.weights), self._kinds == _LINE
        freedom = max(outputs - 1, 1)
        share = Posterior(self.data, self.priors, self._p).determined().clip(1e-4) / outputs
        squares = (self.weights**2).sum(axis=0)
        surprise = squares / self.priors**2 / share / self._likeness
        strong = is_line & (surprise > chdtri(freedom, FALSE_ALARMS / is_line.sum()))
        if strong.any():
            self._kinds[strong] = _OTHER
            self._units[strong] = np.minimum(np.sqrt(squares / freedom) / share, _STRONG_SPREAD)[
                strong
            ]
            self.fit(self._spreads)
        return bool(strong.any())

    def scorer(self) -> AdditiveScorer:
        weights = self.weights
        if len(weights) == 1:
            weights = np.vstack([np.zeros_like(weights), weights])
        intercept = weights[:, 0] - weights[:, 1:] @ self._centres
        return AdditiveScorer(**vars(self.ramps), weights=weights[:, 1:], intercept=intercept)


def _some_of_each_class(labels: Ints, most: int) -> Ints:
    """Evenly spaced rows, sparing rare classes. The mix of classes moves only the intercept."""
    if len(labels) <= most:
        return np.arange(len(labels))
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    return np.concatenate([rows[:: math.ceil(len(rows) * len(members) / most)] for rows in members])
