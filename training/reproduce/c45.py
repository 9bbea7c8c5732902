"""Fits C4.5 to numeric columns: a gain-ratio tree with Quinlan's error-based pruning."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv
from sklearn.base import BaseEstimator, ClassifierMixin

from models.record import Floats, Ints
from models.scorers.trees import Trees
from training.estimators.parts.gain_ratio import grow_tree
from training.estimators.parts.trees import Split, lay_out

# C4.5 prefers the simpler tree unless it expects this many more errors.
_SLACK = 0.1


@dataclass(frozen=True)
class Branch:
    """A leaf is None."""

    column: int
    threshold: float
    left: "Branch | None"
    right: "Branch | None"

    def divide(self, x: Floats, rows: Ints) -> tuple[Ints, Ints]:
        goes_left = x[rows, self.column] <= self.threshold
        return rows[goes_left], rows[~goes_left]


def pessimistic_errors(rows: int, errors: int, confidence: float) -> float:
    """rows × the error rate at which this few errors would have a probability of `confidence`."""
    return float(rows * betaincinv(errors + 1, rows - errors, 1 - confidence))


@dataclass(frozen=True)
class Pruner:
    x: Floats
    labels: Ints
    confidence: float

    def errors(self, node: Branch | None, rows: Ints) -> float:
        if node is None:
            wrong = len(rows) - np.bincount(self.labels[rows]).max()
            return pessimistic_errors(len(rows), wrong, self.confidence)
        left, right = node.divide(self.x, rows)
        return self.errors(node.left, left) + self.errors(node.right, right)

    def prune(self, node: Branch | None, rows: Ints) -> Branch | None:
        """From the bottom up, a leaf or the larger branch takes a node's place if no worse."""
        if node is None:
            return None
        left, right = node.divide(self.x, rows)
        kept = Branch(
            node.column, node.threshold, self.prune(node.left, left), self.prune(node.right, right)
        )
        larger = kept.left if len(left) >= len(right) else kept.right
        as_kept, as_larger, as_leaf = (self.errors(tree, rows) for tree in (kept, larger, None))
        if as_leaf <= min(as_kept, as_larger) + _SLACK:
            return None
        return self.prune(larger, rows) if as_larger <= as_kept + _SLACK else kept


class C45Classifier(ClassifierMixin, BaseEstimator):
    """Takes complete columns, and labels from 0. With no `confidence`, it does not prune."""

    def __init__(self, min_leaf: int = 2, confidence: float | None = 0.25) -> None:
        self.min_leaf = min_leaf
        self.confidence = confidence

    def fit(self, x: Floats, labels: Ints) -> Self:
        rows = np.arange(len(x))
        self.tree_, _ = grow_tree(x, labels, rows, self.min_leaf, max_depth=len(x))
        if self.confidence:
            root = Pruner(x, labels, self.confidence).prune(_nested(self.tree_, 0), rows)
            self.tree_, _ = lay_out([root], _as_split, max_depth=len(x))
        self.counts_ = np.zeros((len(self.tree_.left), labels.max() + 1))
        np.add.at(self.counts_, (self.tree_.leaves(x)[:, 0], labels), 1)
        return self

    def predict_proba(self, x: Floats) -> Floats:
        counts = self.counts_[self.tree_.leaves(x)[:, 0]]
        shares: Floats = counts / counts.sum(axis=1, keepdims=True)
        return shares

    def predict(self, x: Floats) -> Ints:
        answers: Ints = self.predict_proba(x).argmax(axis=1)
        return answers


def _as_split(node: Branch | None) -> Split[Branch | None] | None:
    return (node.column, node.threshold, node.left, node.right) if node else None


def _nested(tree: Trees, node: int) -> Branch | None:
    if tree.is_leaf[node]:
        return None
    left = tree.left[node]
    return Branch(
        tree.column[node], tree.threshold[node], _nested(tree, left), _nested(tree, left + 1)
    )
