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

    def rule(self, node: int, goes_left: bool, legend: Legend) -> str:
        """What a case that leaves `node` on that side is like, in clinical units."""
        column = int(self.tree.column[node])
        field = legend.field(column)
        if category := legend.category(column):
            return f"{field.name} {'is not' if goes_left else 'is'} {category}"
        decimals = 6 - math.floor(math.log10(legend.scaler.scale[column]))
        limit = round(legend.in_units(column, self.tree.threshold[node]), decimals) + 0.0
        shown = math.floor(limit) if field.whole else limit
        return f"{field.name} {'≤' if goes_left else '>'} {shown:.12g} {field.unit or ''}".strip()

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        nodes = list(dict.fromkeys(level.item() for level in self.tree.descend(x[None])))
        names = [f"cluster {number + 1}" for number in range(len(self.centres))]
        distances = np.linalg.norm((x - self.centres) * self.weights, axis=1).tolist()
        diagnoses = self.diagnoses[nodes[-1]].tolist()
        return {
            "cluster": names[self.cluster[nodes[-1]]],
            "distance": dict(zip(names, distances, strict=True)),
            "path": [
                self.rule(node, child == self.tree.left[node], legend)
                for node, child in pairwise(nodes)
            ],
            "diagnoses_in_leaf": dict(zip(legend.classes, diagnoses, strict=True)),
        }
