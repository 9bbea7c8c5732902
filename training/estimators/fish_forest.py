"""Fits the fish-swarm forest (Wang, Qu, Liu and Zhu): select, resample, then size a forest."""

from typing import Any

import numpy as np

from models.record import Floats, Ints
from models.scorers.fish_forest import FishForestScorer
from training.data.dataset import MIN_PATIENTS
from training.estimators.base import ScorerClassifier
from training.estimators.parts.forest import ForestGrower
from training.estimators.parts.search import inner_folds, sample_rows
from training.estimators.parts.selection import select_columns
from training.estimators.parts.smote import Resampler, weighted_smote
from training.estimators.parts.swarm import Swarm

# (trees, depth). Serving time grows with both.
BOUNDS = ((5, 50), (2, 10))
_FOLDS = 5


class ForestTrials:
    """The swarm's food: 1 - the cross-validated Brier score of a forest of (trees, depth).

    Each fold grows the largest forest once. A smaller one is its first trees, cut at that depth.
    """

    def __init__(self, grower: ForestGrower, x: Floats, labels: Ints, patients: Ints) -> None:
        (_, trees), (_, depth) = BOUNDS
        self._errors = np.zeros((depth + 1, trees))
        folds = inner_folds(labels, patients, _FOLDS, grower.seed)
        held_out = sum(len(unseen) for _, unseen in folds)
        for seen, unseen in folds:
            forest, _ = grower.grow(x[seen], labels[seen], patients[seen], trees, depth)
            truth = np.eye(len(forest.shares))[:, labels[unseen], None]
            levels = list(forest.trees.descend(x[unseen]))
            for level in range(depth + 1):
                votes = forest.shares[:, levels[min(level, len(levels) - 1)]].cumsum(axis=2)
                errors = (votes / np.arange(1, trees + 1) - truth) ** 2
                self._errors[level] += errors.sum(axis=(0, 1)) / 2 / held_out

    def __call__(self, trees: int, depth: int) -> float:
        return float(1 - self._errors[depth, trees - 1])


class FishForestClassifier(ScorerClassifier):
    """Resampling, a choice of `keep` columns, and a random forest whose number of `trees` and
    `depth` a fish swarm chooses, unless both are given. `fits_` counts the sizes that it tried."""

    def __init__(
        self,
        trees: int | None = None,
        depth: int | None = None,
        keep: int = 10,
        resampler: Resampler = weighted_smote,
        min_patients: int = MIN_PATIENTS,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.depth = depth
        self.keep = keep
        self.resampler = resampler
        self.min_patients = min_patients
        self.random_state = random_state

    def chosen(self) -> dict[str, Any]:
        # Not the columns: calibration would flatter a choice that had seen its held-out rows.
        return {"trees": self.trees_, "depth": self.depth_}

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> FishForestScorer:
        seed = self.random_state
        rows = sample_rows(labels, patients, seed)
        balanced = self.resampler(x[rows], labels[rows], np.random.default_rng(seed))
        kept = select_columns(*balanced, self.keep, seed)
        self.grower_ = ForestGrower(kept, self.resampler, self.min_patients, seed)
        if self.trees and self.depth:
            self.trees_, self.depth_, self.fits_ = self.trees, self.depth, 0
        else:
            board = Swarm(ForestTrials(self.grower_, x, labels, patients), BOUNDS, seed).search()
            (self.trees_, self.depth_), self.fits_ = board.best, board.fits
        scorer, self.forest_ = self.grower_.grow(x, labels, patients, self.trees_, self.depth_)
        return scorer
