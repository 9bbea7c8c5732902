"""A tree that predicts a k-means cluster (Yücebaş and Kınacı 2016), with a class for each leaf."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from models.inference.encoding import Legend
from models.record import Floats, Ints, StoredFloats, StoredInts
from models.scorers.base import Scorer
from models.scorers.trees import Trees, log_votes


class KMeansTreeScorer(Scorer):
    kind: Literal["kmeans-tree"] = "kmeans-tree"
    centres: StoredFloats
    """(clusters, columns)."""
    weights: StoredFloats
    """(columns,): what each counts for in a distance."""
    tree: Trees
    cluster: StoredInts
    """(nodes,): the commonest cluster among a node's training rows."""
    diagnoses: StoredInts
    """(nodes, classes): how many of those rows are of each class."""

    @cached_property
    def _node_scores(self) -> Floats:
        return log_votes(self.diagnoses.astype(float))

    def scores(self, x: Floats) -> Floats:
        return self._node_scores.take(self.tree.leaves(x)[:, 0], axis=0)

    def clusters(self, x: Floats) -> Ints:
        """(cases,): the cluster that the tree predicts, which need not be the nearest."""
        return self.cluster.take(self.tree.leaves(x)[:, 0])

    def rule(self, node: int, goes_left: bool, legend: Legend, labelled: bool = False) -> str:
        """What a case that leaves `node` on that side is like, in clinical units."""
        column = int(self.tree.column[node])
        field = legend.field(column)
        subject = field.label if labelled else field.name
        if category := legend.category(column):
            named = field.labels.get(category, category) if labelled else category
            return f"{subject} {'is not' if goes_left else 'is'} {named}"
        decimals = 6 - math.floor(math.log10(legend.scaler.scale[column]))
        limit = round(legend.in_units(column, self.tree.threshold[node]), decimals) + 0.0
        shown = math.floor(limit) if field.whole else limit
        return f"{subject} {'≤' if goes_left else '>'} {shown:.12g} {field.unit or ''}".strip()

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        nodes = list(dict.fromkeys(level.item() for level in self.tree.descend(x[None])))
        names = [f"cluster {number + 1}" for number in range(len(self.centres))]
        distances = np.linalg.norm((x - self.centres) * self.weights, axis=1).tolist()
        diagnoses = self.diagnoses[nodes[-1]].tolist()
        turns = [(node, child == self.tree.left[node]) for node, child in pairwise(nodes)]
        return {
            "cluster": names[self.cluster[nodes[-1]]],
            "distance": dict(zip(names, distances, strict=True)),
            "path": [self.rule(*turn, legend) for turn in turns],
            "path_display": [self.rule(*turn, legend, labelled=True) for turn in turns],
            "diagnoses_in_leaf": dict(zip(legend.classes, diagnoses, strict=True)),
        }
