"""Fits gradient-boosted trees, for tables with sharp steps or with fields that act together."""

from typing import Any, NamedTuple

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
_USUAL_SHARE, _PATIENCE = 0.3, 15
# Where a few columns act only together, trees that see them all gain again after a long pause.
_WHOLE_SHARE, _WHOLE_SHARES_PATIENCE, _WHOLE_SHARES_LEAST_GAIN = 1.0, 40, 0.03
# Fewer rows cannot tell the shares apart, and among more columns most are noise.
_LEAST_ROWS_TO_TRY_BOTH, _MOST_COLUMNS_TO_TRY_BOTH = 2000, 100
_LEAST_GAIN = 0.00005  # Of the Brier score. The log loss would go on rewarding mere certainty.
_STEP_DECIMALS = 6


class _Trial(NamedTuple):
    error: float
    """The Brier score on the held-out patients."""
    column_share: float
    intercept: Floats
    rounds: list[Round]


class BoostedClassifier(ScorerClassifier):
    """Log-odds are a sum of small trees, each grown on what the earlier ones got wrong.

    Unless `rounds` is given, it is found by holding out some of the patients and stopping when they
    gain no more. Each split may use a random `column_share` of the columns. Unless that is given,
    it is 30%, or all of them if the same patients clearly gain more by that.

    `monotonic_cst`, `category_order` and `healthy_class` are as for `AdditiveClassifier`.
    """

    weighs_rows = True

    def __init__(
        self,
        rounds: int | None = None,
        column_share: float | None = None,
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
        return {"rounds": self.rounds_, "column_share": self.column_share_}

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

    def _booster(self, rows: BinnedRows, column_share: float) -> Booster:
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
            "feature_fraction_per_split": column_share,
            "rng": np.random.default_rng(self.random_state),
        }
        return Booster(rows, self.scored_, self.learning_rate_, self.min_patients, growing)

    def _grow(self, rows: BinnedRows) -> tuple[Floats, list[Round]]:
        """The intercept and the trees."""
        count, self.column_share_ = self.rounds or _FEWEST_ROUNDS, self.column_share or _USUAL_SHARE
        if not self.rounds:
            is_large = len(rows.labels) > _MANY_ROWS
            folds = 20 if is_large else 5
            split = next(grouped_folds(rows.labels, rows.patients, folds, self.random_state))
            seen, unseen = map(rows.where, split)
            if len(np.unique(seen.labels)) == len(self.classes_):
                _, self.column_share_, intercept, rounds = self._best_trial(seen, unseen)
                if is_large:  # The last few rows are not worth growing everything again.
                    return intercept, rounds
                # All of the patients can bear more rounds than those that were seen.
                count = min(len(rounds) * folds // (folds - 1), self._most_rounds)
        booster = self._booster(rows, self.column_share_)
        return booster.intercept, [booster.next_round() for _ in range(count)]

    def _best_trial(self, seen: BinnedRows, unseen: BinnedRows) -> _Trial:
        usual = self._grow_while_gaining(seen, unseen, self.column_share_, _PATIENCE)
        rows, width = len(seen.bins) + len(unseen.bins), seen.bins.shape[1]
        if self.column_share or rows < _LEAST_ROWS_TO_TRY_BOTH or width > _MOST_COLUMNS_TO_TRY_BOTH:
            return usual
        whole = self._grow_while_gaining(seen, unseen, _WHOLE_SHARE, _WHOLE_SHARES_PATIENCE)
        is_better = whole.error < usual.error * (1 - _WHOLE_SHARES_LEAST_GAIN)
        # One that stopped sooner may have won by luck, and ranks the low risks worse.
        return whole if is_better and len(whole.rounds) >= len(usual.rounds) else usual

    def _grow_while_gaining(
        self, seen: BinnedRows, unseen: BinnedRows, share: float, patience: int
    ) -> _Trial:
        booster, every_row = self._booster(seen, share), np.arange(len(unseen.labels))
        held_out = RunningScores(unseen, booster.intercept)
        rounds: list[Round] = []
        best_count, best_score = 0, np.inf
        while len(rounds) < min(best_count + patience, self._most_rounds):
            rounds.append(booster.next_round())
            for label, tree in zip(self.scored_, rounds[-1], strict=True):
                held_out.add(tree, label, every_row)
            if (score := held_out.brier_score()) < best_score - _LEAST_GAIN:
                best_count, best_score = len(rounds), score
        kept = rounds[: max(best_count, _FEWEST_ROUNDS)]
        return _Trial(best_score, share, booster.intercept, kept)

    def _split(self, branch: Branch) -> Split[Branch] | None:
        if branch.sides is None:
            return None
        return (branch.column, self.thresholds_[branch.column][branch.last_bin], *branch.sides)
