"""Fits H-SVM (Yu, Fan, Zhu and Xiong): an SVM on memberships of each class's clusters."""

from collections import defaultdict
from itertools import product
from typing import Any, Literal

import numpy as np
from sklearn.kernel_approximation import Nystroem

from models.record import Floats, Ints
from models.scorers.h_svm import HSvmScorer
from training.estimators.base import ScorerClassifier
from training.estimators.parts.clusters import centres_of
from training.estimators.parts.linear_svm import fit_linear_svm
from training.estimators.parts.search import inner_folds
from training.estimators.parts.ward import ClassTrees

Counts = Literal["theta"] | int | tuple[int, ...]
Settings = tuple[Counts, float, float]
"""(patterns, gamma, C)."""

_COUNTS: tuple[Counts, ...] = ("theta", 5, 10)
_GAMMAS = (0.03, 0.2)
_PENALTIES = (3.0, 30.0)
_FOLDS = 3


class HSvmClassifier(ScorerClassifier):
    """Ward clusters of each class, memberships of those, and an RBF SVM on the memberships.

    `patterns` is K for every class, a K for each, or "theta" for the paper's rule. `gamma` is in
    units of 1 / the memberships' total variance. Whichever of those and `C` is None is chosen by
    cross-validation, for the least squared hinge loss.

    The kernel is expanded on the mean memberships of groups of patients (Nyström's method).
    """

    def __init__(
        self,
        patterns: Counts | None = None,
        gamma: float | None = None,
        C: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.patterns = patterns
        self.gamma = gamma
        self.C = C
        self.random_state = random_state

    def chosen(self) -> dict[str, Any]:
        return {"patterns": self.patterns_, "gamma": self.gamma_, "C": self.C_}

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> HSvmScorer:
        counts, self.gamma_, self.C_ = self._search(x, labels, patients)
        trees = ClassTrees(x, labels, patients, self.random_state)
        self.patterns_ = _by_class(counts, trees)
        patterns = trees.patterns(self.patterns_)
        memberships = patterns.memberships(x)
        self.kernel_ = _kernel(memberships, _landmark_groups(trees), self.gamma_)
        self.svm_ = fit_linear_svm(self.kernel_.transform(memberships), labels, self.C_)
        return HSvmScorer(
            patterns=patterns,
            landmarks=self.kernel_.components_,
            gamma=self.kernel_.gamma,
            weights=self.svm_.weights @ self.kernel_.normalization_,
            intercept=self.svm_.intercept,
        )

    def _search(self, x: Floats, labels: Ints, patients: Ints) -> Settings:
        options = (self.patterns,) if self.patterns else _COUNTS
        gammas = (self.gamma,) if self.gamma else _GAMMAS
        penalties = (self.C,) if self.C else _PENALTIES
        grid = list(product(options, gammas, penalties))
        if len(grid) == 1:
            return grid[0]
        sides = 2 * np.eye(labels.max() + 1)[labels] - 1
        loss: dict[Settings, float] = defaultdict(float)
        for seen, unseen in inner_folds(labels, patients, _FOLDS, self.random_state):
            trees = ClassTrees(x[seen], labels[seen], patients[seen], self.random_state)
            groups, both = _landmark_groups(trees), x[np.r_[seen, unseen]]
            for counts in options:
                patterns = trees.patterns(_by_class(counts, trees))
                memberships = patterns.memberships(both)
                for gamma in gammas:
                    kernel = _kernel(memberships[: len(seen)], groups, gamma)
                    known, new = np.split(kernel.transform(memberships), [len(seen)])
                    for penalty in penalties:
                        svm = fit_linear_svm(known, labels[seen], penalty)
                        margins = sides[unseen] * (new @ svm.weights.T + svm.intercept)
                        loss[counts, gamma, penalty] += (np.maximum(1 - margins, 0) ** 2).sum()
        return min(grid, key=loss.__getitem__)


def _by_class(counts: Counts, trees: ClassTrees) -> tuple[int, ...]:
    if isinstance(counts, tuple):
        return counts
    return trees.best_counts() if counts == "theta" else (counts,) * len(trees.trees)


def _landmark_groups(trees: ClassTrees) -> Ints:
    return trees.clusters([tree.most for tree in trees.trees])


def _kernel(memberships: Floats, groups: Ints, gamma: float) -> Nystroem:
    landmarks = centres_of(memberships, groups)
    width = float(gamma / max(memberships.var(axis=0).sum(), 1e-6))
    return Nystroem(gamma=width, n_components=len(landmarks), random_state=0).fit(landmarks)
