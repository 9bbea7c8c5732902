"""Fits the nearest-centroid classifier (Takcı 2016)."""

import numpy as np

from models.record import Floats, Ints
from models.scorers.centroid import CentroidScorer, Metric
from training.estimators.base import ScorerClassifier


def class_centroids(x: Floats, labels: Ints, metric: Metric) -> CentroidScorer:
    means = [x[labels == label].mean(axis=0) for label in range(labels.max() + 1)]
    return CentroidScorer(metric=metric, centroids=np.array(means))


class CentroidClassifier(ScorerClassifier):
    """The class whose mean is nearest. scikit-learn's takes the median for Manhattan."""

    def __init__(self, metric: Metric = "euclidean") -> None:
        self.metric = metric

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> CentroidScorer:
        return class_centroids(x, labels, self.metric)
