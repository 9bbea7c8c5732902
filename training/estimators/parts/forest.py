"""Grows a random forest that can be stored: no split or leaf singles a patient out."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier

from models.record import Floats, Ints
from models.scorers.fish_forest import FishForestScorer
from training.estimators.parts.smote import Resampler
from training.estimators.parts.trees import Split, lay_out

_IN_BAG = 0.632  # The share of the rows that a bootstrap sample holds.
_STEPS_PER_DEVIATION = 16
_SHARE_DECIMALS = 4


@dataclass(frozen=True)
class ForestGrower:
    kept: Ints
    """The columns to use."""
    resampler: Resampler
    min_patients: int
    seed: int

    def grow(
        self, x: Floats, labels: Ints, patients: Ints, trees: int, depth: int
    ) -> tuple[FishForestScorer, RandomForestClassifier]:
        rows, classes = self.resampler(x, labels, np.random.default_rng(self.seed))
        forest = RandomForestClassifier(
            trees,
            criterion="entropy",
            max_depth=depth,
            min_samples_leaf=max(round(_IN_BAG * self.min_patients), 1),
            random_state=self.seed,
        )
        forest.fit(_on_grid(rows[:, self.kept]), classes)
        real = np.ascontiguousarray(x[:, self.kept], dtype=np.float32)
        owners = csr_array((np.ones(len(x)), (patients, np.arange(len(x)))))
        reached_by = [
            np.bincount((owners @ tree.decision_path(real)).indices, minlength=tree.node_count)
            for tree in (estimator.tree_ for estimator in forest.estimators_)
        ]
        return self._scorer(forest, np.concatenate(reached_by).tolist()), forest

    def _scorer(self, forest: RandomForestClassifier, reached_by: list[int]) -> FishForestScorer:
        """A split that leaves too few real patients on one side gives way to its other side."""
        grown = [tree.tree_ for tree in forest.estimators_]
        roots = [0, *accumulate(tree.node_count for tree in grown[:-1])]
        splits = {
            root + node: (self.kept[column], threshold, root + left, root + right)
            for root, tree in zip(roots, grown, strict=True)
            for node, (column, threshold, left, right) in enumerate(
                zip(
                    tree.feature,
                    tree.threshold,
                    tree.children_left,
                    tree.children_right,
                    strict=True,
                )
            )
            if left > 0
        }

        def split(node: int) -> Split[int] | None:
            while branch := splits.get(node):
                large = [child for child in branch[2:] if reached_by[child] >= self.min_patients]
                if len(large) != 1:
                    return branch if large else None
                node = large[0]
            return None

        trees, nodes = lay_out(roots, split, forest.max_depth)
        shares = np.concatenate([tree.value[:, 0] for tree in grown])[nodes].T
        return FishForestScorer(kept=self.kept, trees=trees, shares=shares.round(_SHARE_DECIMALS))


def _on_grid(x: Floats) -> Floats:
    """Thresholds lie halfway between values. Between patients' own, many would give those away."""
    deviation = np.where(np.ptp(x, axis=0), x.std(axis=0), 1)
    step = 2 ** np.rint(np.log2(deviation / _STEPS_PER_DEVIATION))
    snapped: Floats = np.rint(x / step) * step
    return snapped
