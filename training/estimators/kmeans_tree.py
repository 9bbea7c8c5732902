"""Fits the k-means tree (Yücebaş and Kınacı 2016): a tree that predicts a case's cluster."""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances, silhouette_score

from models.record import Floats, Ints
from models.scorers.kmeans_tree import KMeansTreeScorer
from training.data.dataset import MIN_PATIENTS
from training.estimators.base import ScorerClassifier
from training.estimators.parts.clusters import centres_of, kmeans, without_small_clusters
from training.estimators.parts.gain_ratio import grow_tree
from training.estimators.parts.search import sample_rows

_CLUSTER_COUNTS = range(3, 8)
# Exact centres, set against the stored class means, could leave one patient's row as the remainder.
_CENTRE_DECIMALS = 1


class KMeansTreeClassifier(ScorerClassifier):
    """k-means ignores the diagnosis, a gain-ratio tree learns the clusters, and a leaf answers with
    its training rows' commonest diagnosis. `clusters` left as None is chosen by silhouette.

    It expects standardised columns. `labels_` holds the training rows' clusters.
    """

    def __init__(
        self,
        clusters: int | None = None,
        min_patients: int = MIN_PATIENTS,
        max_depth: int = 12,
        random_state: int = 0,
    ) -> None:
        self.clusters = clusters
        self.min_patients = min_patients
        self.max_depth = max_depth
        self.random_state = random_state

    def chosen(self) -> dict[str, Any]:
        return {"clusters": self.clusters_}

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> KMeansTreeScorer:
        # A field of three categories has three columns, and would otherwise count three times.
        weights = 1 / np.sqrt(np.bincount(self.fields_)[self.fields_])
        self.clusters_ = self.clusters or self._search(x * weights, patients)
        cluster = self.labels_ = self._cluster(x * weights, patients, self.clusters_)
        tree, nodes = grow_tree(x, cluster, patients, self.min_patients, self.max_depth)
        classes = labels.max() + 1
        return KMeansTreeScorer(
            centres=centres_of(x, cluster).round(_CENTRE_DECIMALS),
            weights=weights,
            tree=tree,
            cluster=np.array([np.bincount(cluster[rows]).argmax() for rows in nodes]),
            diagnoses=np.array([np.bincount(labels[rows], minlength=classes) for rows in nodes]),
        )

    def _cluster(self, x: Floats, patients: Ints, count: int) -> Ints:
        return without_small_clusters(x, kmeans(x, count, self.random_state).labels_, patients)

    def _search(self, x: Floats, patients: Ints) -> int:
        rows = sample_rows(np.zeros_like(patients), patients, self.random_state)
        distances = pairwise_distances(x[rows])

        def silhouette(count: int) -> float:
            cluster = self._cluster(x[rows], patients[rows], count)
            return (
                silhouette_score(distances, cluster, metric="precomputed") if cluster.any() else -1
            )

        return max(_CLUSTER_COUNTS, key=silhouette)
