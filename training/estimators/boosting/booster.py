"""Adds scikit-learn's histogram trees to a model, a round at a time.

`HistGradientBoostingClassifier` runs the same loop, and a test holds this one to its scores. But it
cannot count a leaf's patients, and it refuses directions of risk with more than two classes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble._hist_gradient_boosting.grower import TreeGrower, TreeNode

from models.measures.rates import brier_terms
from models.record import Floats, Ints


@dataclass(frozen=True, slots=True)
class Branch:
    """A leaf if it has no `sides`. Otherwise a row goes left if its bin is at most `last_bin`."""

    step: float = 0.0
    column: int = 0
    last_bin: int = 0
    sides: "tuple[Branch, Branch] | None" = None


Round = list[Branch]
"""A tree for each class that has them."""


@dataclass(frozen=True)
class BinnedRows:
    bins: NDArray[np.uint8]
    """(rows, columns)."""
    labels: Ints
    weights: Floats
    patients: Ints

    def where(self, rows: Ints) -> "BinnedRows":
        bins = np.asfortranarray(self.bins[rows])
        return BinnedRows(bins, self.labels[rows], self.weights[rows], self.patients[rows])


class RunningScores:
    """Some rows' scores, as trees are added."""

    def __init__(self, rows: BinnedRows, intercept: Floats) -> None:
        self._rows = rows
        self._scores = intercept[:, None].repeat(len(rows.labels), axis=1)

    def add(self, tree: Branch, of_class: int, to_rows: Ints) -> None:
        pending = [(tree, to_rows)]
        for branch, rows in pending:  # It grows as branches split.
            if branch.sides is None:
                self._scores[of_class][rows] += branch.step
            else:
                goes_left = self._rows.bins[:, branch.column].take(rows) <= branch.last_bin
                sides = (rows.compress(goes_left), rows.compress(~goes_left))
                pending += zip(branch.sides, sides, strict=True)

    def probabilities(self) -> Floats:
        """(classes, rows)."""
        odds = np.exp(self._scores - self._scores.max(axis=0))
        probabilities: Floats = odds / odds.sum(axis=0)
        return probabilities

    def brier_score(self) -> float:
        terms = brier_terms(self.probabilities().T, self._rows.labels)
        return float(np.average(terms, weights=self._rows.weights))


class Booster:
    """Each round grows a tree for each `scored` class, by a Newton step on the log loss."""

    def __init__(
        self,
        rows: BinnedRows,
        scored: list[int],
        learning_rate: float,
        min_patients: int,
        growing: dict[str, Any],
    ) -> None:
        """`growing` holds the settings of scikit-learn's TreeGrower."""
        self._rows, self._scored, self._growing = rows, scored, growing
        self._learning_rate, self._min_patients = learning_rate, min_patients
        self._rows_that_suffice = min_patients * np.bincount(rows.patients).max()
        self.intercept: Floats = np.log(np.bincount(rows.labels, rows.weights) / rows.weights.sum())
        self._scores = RunningScores(rows, self.intercept)

    def next_round(self) -> Round:
        rows, probabilities, trees = self._rows, self._scores.probabilities(), []
        for label in self._scored:
            chance = probabilities[label]
            grower = TreeGrower(
                X_binned=rows.bins,
                gradients=((chance - (rows.labels == label)) * rows.weights).astype(np.float32),
                hessians=(chance * (1 - chance) * rows.weights).astype(np.float32),
                n_threads=1,  # Folds already run side by side.
                **self._growing,
            )
            grower.grow()
            trees.append(self._keep(grower.root, label))
        return trees

    def _keep(self, node: TreeNode, label: int) -> Branch:
        """Gives what may be stored of a grown node, and adds that to its rows' scores.

        A split that leaves too few patients on one side gives way to its other side. Whatever lies
        below a node is within the node's bounds, so directions still hold.
        """
        sides = [] if node.is_leaf else [node.left_child, node.right_child]
        large = [side for side in sides if self._has_enough_patients(side)]
        if len(large) == 2:
            split, (left, right) = node.split_info, (self._keep(side, label) for side in sides)
            return Branch(column=split.feature_idx, last_bin=split.bin_idx, sides=(left, right))
        if large:
            rest = node.right_child if large[0] is node.left_child else node.left_child
            branch = self._keep(large[0], label)
        else:
            branch, rest = Branch(step=node.value * self._learning_rate), node
        self._scores.add(branch, label, np.asarray(rest.sample_indices, dtype=np.intp))
        return branch

    def _has_enough_patients(self, node: TreeNode) -> bool:
        if node.n_samples >= self._rows_that_suffice:
            return True
        return len(set(self._rows.patients[node.sample_indices].tolist())) >= self._min_patients
