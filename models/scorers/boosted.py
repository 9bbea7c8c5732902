"""Gradient-boosted trees: each class's score is a sum of one leaf from each of its trees."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from models.inference.encoding import Legend
from models.record import Floats, Ints, StoredFloats, StoredInts
from models.scorers.base import Scorer
from models.scorers.trees import LeafSieve, Trees


def with_ranks(x: Floats, levels: Ints) -> Floats:
    """The columns, and then the rank in risk of each field whose categories have an order."""
    # A category's standardised column is above 0 just where the case has that category.
    return np.concatenate([x, (x > 0).astype(float) @ levels.T], axis=1) if len(levels) else x


class BoostedScorer(Scorer):
    """score = intercept + Σ the step in the leaf that the case reaches"""

    kind: Literal["boosted"] = "boosted"
    levels: StoredInts
    """(ordered fields, columns): the rank of the category that a column marks. The trees test
    such a field by its rank, so that they can keep its order."""
    trees: Trees
    steps: StoredFloats
    """(nodes,): what a leaf adds to the score."""
    scored: StoredInts
    """The classes that have trees. Each has an equal run of them, in this order."""
    intercept: StoredFloats
    """(classes,)."""

    @cached_property
    def _sieve(self) -> LeafSieve:
        return LeafSieve(self.trees)

    @cached_property
    def _leaf_steps(self) -> Floats:
        """(trees, leaves)."""
        return self.steps[self._sieve.nodes]

    @cached_property
    def _first_leaves(self) -> Ints:
        return np.arange(0, self._leaf_steps.size, self._leaf_steps.shape[1])

    def scores(self, x: Floats) -> Floats:
        x, sieve = with_ranks(x, self.levels), self._sieve
        scores = np.zeros((len(x), len(self.intercept)))
        for start in range(0, len(x), sieve.cases_at_once):
            cases = slice(start, start + sieve.cases_at_once)
            steps = self._leaf_steps.take(sieve.leaves(x[cases]) + self._first_leaves)
            scores[cases, self.scored] = steps.reshape(len(steps), len(self.scored), -1).sum(axis=2)
        scores += self.intercept
        return scores

    def shapley_values(self, start: Floats, end: Floats, field: Ints) -> Floats:
        """(fields, classes): each field's exact part in the change of scores from `start` to `end`.

        Both are (columns,), and `field` gives each column's. As the fields change one by one, a
        leaf is reached once all that only `end` can satisfy have changed, and until one that only
        `start` can satisfy does. The share of orders in which a field decides that has a formula.
        """
        sieve, fields = self._sieve, int(field.max()) + 1
        by_column = sieve.reachable(with_ranks(np.array([start, end]), self.levels))
        if len(self.levels):
            field = np.r_[field, field[self.levels.argmax(axis=1)]]
        by_field = ~np.zeros((fields, *by_column.shape[1:]), by_column.dtype)
        np.bitwise_and.at(by_field, field[sieve.columns], by_column)
        at_start, at_end = by_field.transpose(1, 0, 2)
        bits = 1 << np.arange(self._leaf_steps.shape[1], dtype=by_column.dtype)
        tree, leaf = np.nonzero(sieve.common(at_start | at_end)[:, None] & bits)
        opens, closes = (barred[:, tree] & bits[leaf] == 0 for barred in (at_start, at_end))
        opening, closing = opens.sum(axis=0), closes.sum(axis=0)
        factorial = np.r_[1.0, np.arange(1.0, self.trees.depth + 1)].cumprod()
        worth = self._leaf_steps[tree, leaf] * factorial[opening] * factorial[closing]
        worth /= factorial[opening + closing]
        parts = worth * (opens / np.maximum(opening, 1) - closes / np.maximum(closing, 1))
        of_class = self.scored[tree // (self.trees.count // len(self.scored))]
        gains: Floats = parts @ np.eye(len(self.intercept))[of_class]
        return gains

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        return {"uncalibrated_score": self.centred_scores(x, legend), "trees": self.trees.count}
