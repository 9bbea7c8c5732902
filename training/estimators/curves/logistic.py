"""Logistic regression with a normal prior on each weight, by Newton's method.

scikit-learn's has one penalty for all weights, no inequalities, and a Hessian that grows with
(classes × terms)². Here each step is found by conjugate gradients, which only multiply by the
Hessian. Two classes have one output, and more have one each.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, get_lapack_funcs
from scipy.sparse import csc_array, csr_array

from models.record import Floats, Ints

Terms = NDArray[np.floating[Any]]
"""(terms, rows). A large one is kept in single precision, which halves its time and memory."""

_MOST_STEPS = 100
# A fit ends with a step that expects to gain less log-likelihood than this, for each output.
ROUGHLY, CLOSELY = 0.5, 0.003
_STEP_ERROR = 0.1
_MOST_PRODUCTS = 100
_CHEAP = 10
_SAMPLED_ROWS = 4000


@dataclass(frozen=True)
class Springs:
    """Adds stiffness / 2 × (how far a rule falls short of its goal)² to the loss."""

    contrasts: Floats
    """(contrasts, outputs)."""
    rules: csr_array
    """(rules, terms)."""
    stiffness: Floats
    goals: Floats
    """(contrasts, rules)."""

    @cached_property
    def _by_term(self) -> csc_array:
        return self.rules.T

    def measure(self, weights: Floats) -> Floats:
        measured: Floats = (self.rules @ (self.contrasts @ weights).T).T
        return measured

    def shortfall(self, weights: Floats) -> Floats:
        return np.maximum(self.goals - self.measure(weights), 0)

    def pull(self, stretch: Floats) -> Floats:
        """(outputs, terms): the force on the weights of springs that are stretched so far."""
        force: Floats = self.contrasts.T @ (self._by_term @ (self.stiffness * stretch).T).T
        return force


class Likelihood:
    """The rows that a regression learns from."""

    def __init__(self, terms: Terms, labels: Ints, row_weights: Floats) -> None:
        self.terms, self.row_weights = terms, row_weights
        classes = int(labels.max()) + 1
        self.targets = labels == (np.arange(classes) if classes > 2 else np.ones(1))[:, None]

    def scores(self, weights: Floats) -> Floats:
        """(outputs, terms) to (outputs, rows)."""
        return (weights.astype(self.terms.dtype) @ self.terms).astype(float, copy=False)

    def summed(self, by_row: Floats) -> Floats:
        """(outputs, rows) to (outputs, terms)."""
        weighted = (by_row * self.row_weights).astype(self.terms.dtype, copy=False)
        return (weighted @ self.terms.T).astype(float, copy=False)

    def judge(self, scores: Floats) -> tuple[float, Floats]:
        """The cross-entropy, and the outputs' probabilities."""
        is_binary = len(scores) == 1
        greatest = np.maximum(scores[0], 0) if is_binary else scores.max(axis=0)
        odds = np.exp(scores - greatest)
        total = odds[0] + np.exp(-greatest) if is_binary else odds.sum(axis=0)
        losses = np.log(total) + greatest - (self.targets * scores).sum(axis=0)
        return float(losses @ self.row_weights), odds / total

    def information(self, p: Floats) -> Floats:
        """(outputs, rows): each row's part in the curvature."""
        return p * (1 - p) * self.row_weights


class Posterior:
    """About each output's uncertain weights, in units of the prior, as if the others were known.

    It works among the terms or among the rows, whichever are fewer.
    """

    def __init__(
        self, data: Likelihood, spreads: Floats, p: Floats, taut: list[Floats] | None = None
    ) -> None:
        """`taut` has, for each output, (springs, terms) that count as more rows."""
        self._spreads = spreads
        self._factors = []
        most = _rows_sampled(data)
        for output, information in enumerate(data.information(p)):
            rows, information = _telling_rows(information, most)
            root = data.terms.take(rows, axis=1)
            root *= np.sqrt(information).astype(root.dtype)
            if taut:
                root = np.hstack([root, taut[output].T], dtype=root.dtype)
            root *= spreads.astype(root.dtype)[:, None]
            self._factors.append(_factor(root))

    def solve(self, gradient: Floats) -> Floats:
        """Roughly, the inverse of the Hessian times (outputs, terms)."""
        solved = gradient * self._spreads
        for own, (factor, by_rows) in zip(solved, self._factors, strict=True):
            product = (factor @ own.astype(factor.dtype)) @ factor
            own[:] = own - product if by_rows else product
        return solved * self._spreads

    def determined(self) -> Floats:
        """(terms,): how many of a term's weights are set by the rows, and not by the prior."""
        count = np.zeros(len(self._spreads))
        for factor, by_rows in self._factors:
            squares = np.einsum("ij,ij->j", factor, factor)
            count += squares if by_rows else 1 - squares
        return count


def _rows_sampled(data: Likelihood) -> int:
    """For one output's curvature. Of many classes, each is in doubt in only a few of the rows."""
    terms, rows = data.terms.shape
    return min(rows, max(_SAMPLED_ROWS, 4 * terms), 10 * rows // len(data.targets) + 1)


def _telling_rows(information: Floats, most: int) -> tuple[Ints, Floats]:
    """Rows that can stand for all, taken evenly along the running total, with their shares."""
    if len(information) <= most:
        return np.arange(len(information)), information
    running = information.cumsum()
    share = running[-1] / most
    taken = running.searchsorted((np.arange(most) + 0.5) * share)
    rows, times = np.unique(taken, return_counts=True)
    return rows, times * share


def _factor(root: Terms) -> tuple[Terms, bool]:
    """F for which inv(I + root rootᵀ) is FᵀF, or, where the rows are fewer, I - FᵀF."""
    by_rows = root.shape[1] < len(root)
    gram = root.T @ root if by_rows else root @ root.T
    np.fill_diagonal(gram, gram.diagonal() * (1 + 100 * np.finfo(gram.dtype).eps) + 1)
    lower = cholesky(gram, lower=True, check_finite=False)
    inverse = get_lapack_funcs("trtri", [lower])(lower, lower=True)[0]
    return inverse @ root.T if by_rows else inverse, by_rows


def fit_logistic(
    data: Likelihood,
    spreads: Floats,
    start: Floats,
    how: float = CLOSELY,
    springs: Springs | None = None,
) -> tuple[Floats, Floats]:
    """The likeliest (outputs, terms) weights, and the (outputs, rows) probabilities that they give.

    `spreads` has the standard deviation of each term's prior.
    """

    def judge(weights: Floats, scores: Floats) -> tuple[float, Floats]:
        loss, p = data.judge(scores)
        loss += ((weights / spreads) ** 2).sum() / 2
        if springs:
            loss += (springs.stiffness * springs.shortfall(weights) ** 2).sum() / 2
        return loss, p

    weights, scores, newton = start, data.scores(start), _Newton(data, spreads, springs)
    loss, p = judge(weights, scores)
    for _ in range(_MOST_STEPS):
        step, change, gain = newton.step(weights, p)
        length = 1.0
        while (trial := judge(weights + length * step, scores + length * change))[0] > loss + 1e-6:
            length /= 2
        weights, scores, (loss, p) = weights + length * step, scores + length * change, trial
        if gain < how * len(p):
            break
    return weights, p


class _Newton:
    """Finds steps. A `Posterior` speeds that up, and is renewed when it would have paid to."""

    def __init__(self, data: Likelihood, spreads: Floats, springs: Springs | None) -> None:
        self._data, self._spreads, self._springs = data, spreads, springs
        self._posterior: Posterior | None = None
        terms, rows = data.terms.shape
        sampled = _rows_sampled(data)
        # What a new one costs, in products with the Hessian.
        self._price = min(terms, sampled) * sampled / rows / (4 if len(data.targets) == 1 else 1)
        self._spent = 0.0

    def step(self, weights: Floats, p: Floats) -> tuple[Floats, Floats, float]:
        """The change in the weights, that in the scores, and the gain that is expected."""
        data, springs = self._data, self._springs
        downhill = data.summed(data.targets - p) - weights / self._spreads**2
        taut = None
        if springs:
            shortfall = springs.shortfall(weights)
            downhill, taut = downhill + springs.pull(shortfall), shortfall > 0
        if self._spent >= self._price or (self._posterior is None and self._price < _CHEAP):
            self._posterior, self._spent = Posterior(data, self._spreads, p, self._rows(taut)), 0
        step, change, left = np.zeros_like(weights), np.zeros_like(p), downhill
        direction = self._solve(left)
        size = first_size = np.vdot(left, direction)
        for _ in range(_MOST_PRODUCTS):
            if size <= _STEP_ERROR**2 * first_size:
                break
            moved = data.scores(direction)
            mean = p * moved if len(p) == 1 else (p * moved).sum(axis=0)
            curved = data.summed(p * (moved - mean)) + direction / self._spreads**2
            if springs and taut is not None:
                curved += springs.pull(springs.measure(direction) * taut)
            length = size / np.vdot(direction, curved)
            step, change, left = (
                step + length * direction,
                change + length * moved,
                left - length * curved,
            )
            solved, before = self._solve(left), size
            size = np.vdot(left, solved)
            direction = solved + size / before * direction
            self._spent += 1
        return step, change, float(np.vdot(downhill, step)) / 2

    def _solve(self, gradient: Floats) -> Floats:
        solved = self._posterior.solve(gradient) if self._posterior else gradient * self._spreads**2
        # Adding the same to every class's weights changes no probability.
        return solved - solved.mean(axis=0) if len(solved) > 1 else solved

    def _rows(self, taut: NDArray[np.bool_] | None) -> list[Floats] | None:
        if self._springs is None or taut is None:
            return None
        by_output = self._springs.contrasts.T**2 @ (self._springs.stiffness * taut)
        return [
            self._springs.rules[own > 0].toarray() * np.sqrt(own[own > 0, None])
            for own in by_output
        ]
