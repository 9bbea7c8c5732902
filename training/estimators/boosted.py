"""Fits gradient-boosted trees, for tables with sharp steps or with fields that act together."""

from typing import Any

import numpy as np

from models.record import Floats, Ints, Mask
from models.scorers.boosted import BoostedScorer, with_ranks
from training.data.dataset import MIN_PATIENTS
from training.data.folds import grouped_folds
from training.estimators.base import ScorerClassifier
from training.estimators.boosting.booster import BinnedRows, Booster, Branch, Round, RunningScores
from training.estimators.boosting.thresholds import binned, fit_thresholds
from training.estimators.parts.trees import Split, lay_out

LEAVES = 16  # The scorer then holds a set of a tree's leaves in two bytes.
ROWS_IN_A_LEAF = 10
PENALTY = 2.0
_MOST_ROUNDS, _MOST_TREES = 200, 600  # Serving time grows with the trees.
_FEWEST_ROUNDS = 10
_SLOWEST_RATE, _FASTEST_RATE, _TOTAL_RATE = 0.1, 0.4, 15
_ROWS_AT_SLOWEST_RATE = 5000
_MANY_ROWS = 25_000
_PATIENCE = 15
_LEAST_GAIN = 0.00005  # Of the Brier score. The log loss would go on rewarding mere certainty.
_STEP_DECIMALS = 6


class BoostedClassifier(ScorerClassifier):
    """Log-odds are a sum of small trees, each grown on what the earlier ones got wrong.

    Unless `rounds` is given, it is found by holding out some of the patients and stopping when they
    gain no more. Each split may use a random `column_share` of the columns.

    `monotonic_cst`, `category_order` and `healthy_class` are as for `AdditiveClassifier`.
    """

    weighs_rows = True

    def __init__(
        self,
        rounds: int | None = None,
        column_share: float = 0.3,
        min_patients: int = MIN_PATIENTS,
        monotonic_cst: list[int] | None = None,
        category_order: list[tuple[int, int]] | None = None,
        healthy_class: int = 0,
        random_state: int = 0,
    ) -> None:
        self.rounds = rounds
        self.column_share = column_share
        self.min_patients = min_patients
        self.monotonic_cst = monotonic_cst
        self.category_order = category_order
        self.healthy_class = healthy_class
        self.random_state = random_state

    def chosen(self) -> dict[str, Any]:
        return {"rounds": self.rounds_}

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> BoostedScorer:
        levels, is_ranked = self._levels(x.shape[1])
        inputs = with_ranks(x, levels)
        self.thresholds_ = fit_thresholds(inputs, labels, patients, self.min_patients)
        for column in np.flatnonzero(is_ranked):  # Its field is tested only by its rank.
            self.thresholds_[column] = np.empty(0)
        self.directions_ = np.r_[self.monotonic_cst or [0] * x.shape[1], [1] * len(levels)]
        self.scored_ = self._scored_classes()
        rows = BinnedRows(binned(inputs, self.thresholds_), labels, self.row_weights_, patients)
        self.learning_rate_ = self._learning_rate(len(x))
        intercept, rounds = self._grow(rows)
        self.rounds_ = len(rounds)
        roots = [tree for of_class in zip(*rounds, strict=True) for tree in of_class]
        trees, nodes = lay_out(roots, self._split, max_depth=LEAVES)
        return BoostedScorer(
            levels=levels,
            trees=trees,
            steps=np.round([node.step for node in nodes], _STEP_DECIMALS),
            scored=np.array(self.scored_),
            intercept=intercept,
        )

    def _levels(self, columns: int) -> tuple[Ints, Mask]:
        """(ordered fields, columns), each category's rank; and which columns those fields have."""
        better, worse = np.array(self.category_order or [], dtype=np.intp).reshape(-1, 2).T
        rank = np.zeros(columns, dtype=np.intp)
        while (rank[worse] <= rank[better]).any():
            np.maximum.at(rank, worse, rank[better] + 1)
        members = np.unique(self.fields_[worse])[:, None] == self.fields_
        return members * rank, members.any(axis=0)

    def _scored_classes(self) -> list[int]:
        """A direction is of the log-odds over the healthy class, so that one's score stays put."""
        classes = list(range(len(self.classes_)))
        if len(classes) == 2 or self.directions_.any():
            classes.remove(self.healthy_class)
        return classes

    @property
    def _most_rounds(self) -> int:
        return max(min(_MOST_ROUNDS, _MOST_TREES // len(self.scored_)), _FEWEST_ROUNDS)

    def _learning_rate(self, rows: int) -> float:
        """Many rows can bear longer steps, and many classes, with few rounds each, need them."""
        borne = _SLOWEST_RATE * max(rows / _ROWS_AT_SLOWEST_RATE, 1) ** (1 / 3)
        return round(min(max(borne, _TOTAL_RATE / self._most_rounds), _FASTEST_RATE), 2)

    def _booster(self, rows: BinnedRows) -> Booster:
        bins = np.array([len(thresholds) + 1 for thresholds in self.thresholds_])
        # A patient's rows are alike, though not the same, so it takes more to make evidence.
        repetition = np.sqrt(len(rows.patients) / len(np.unique(rows.patients)))
        growing = {
            "n_bins": bins.max() + 1,
            "n_bins_non_missing": bins,
            "monotonic_cst": self.directions_,
            "max_leaf_nodes": LEAVES,
            "min_samples_leaf": round(ROWS_IN_A_LEAF * repetition),
            "l2_regularization": PENALTY * repetition,
            "feature_fraction_per_split": self.column_share,
            "rng": np.random.default_rng(self.random_state),
        }
        return Booster(rows, self.scored_, self.learning_rate_, self.min_patients, growing)

    def _grow(self, rows: BinnedRows) -> tuple[Floats, list[Round]]:
        """The intercept and the trees."""
        count = self.rounds or _FEWEST_ROUNDS
        if not self.rounds:
            is_large = len(rows.labels) > _MANY_ROWS
            folds = 20 if is_large else 5
            split = next(grouped_folds(rows.labels, rows.patients, folds, self.random_state))
            seen, unseen = map(rows.where, split)
            if len(np.unique(seen.labels)) == len(self.classes_):
                intercept, rounds = self._grow_while_gaining(seen, unseen)
                if is_large:  # The last few rows are not worth growing everything again.
                    return intercept, rounds
                # All of the patients can bear more rounds than those that were seen.
                count = min(len(rounds) * folds // (folds - 1), self._most_rounds)
        booster = self._booster(rows)
        return booster.intercept, [booster.next_round() for _ in range(count)]

    def _grow_while_gaining(
        self, seen: BinnedRows, unseen: BinnedRows
    ) -> tuple[Floats, list[Round]]:
        booster, every_row = self._booster(seen), np.arange(len(unseen.labels))
        held_out = RunningScores(unseen, booster.intercept)
        rounds: list[Round] = []
        best_count, best_score = 0, np.inf
        while len(rounds) < min(best_count + _PATIENCE, self._most_rounds):
            rounds.append(booster.next_round())
            for label, tree in zip(self.scored_, rounds[-1], strict=True):
                held_out.add(tree, label, every_row)
            if (score := held_out.brier_score()) < best_score - _LEAST_GAIN:
                best_count, best_score = len(rounds), score
        return booster.intercept, rounds[: max(best_count, _FEWEST_ROUNDS)]

    def _split(self, branch: Branch) -> Split[Branch] | None:
        if branch.sides is None:
            return None
        return (branch.column, self.thresholds_[branch.column][branch.last_bin], *branch.sides)
