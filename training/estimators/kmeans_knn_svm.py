"""Fits kmeans-KNN + SVM (Deng 2021): gaps filled from near rows, then a linear SVM."""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.utils import gen_batches

from models.record import Floats, Ints
from models.scorers.kmeans_knn_svm import KMeansKnnSvmScorer
from training.estimators.base import ScorerClassifier
from training.estimators.parts.clusters import kmeans
from training.estimators.parts.linear_svm import fit_linear_svm

_ROWS_AT_ONCE = 128
_ROUNDING = 1e-9


def kmeans_knn_fill(x: Floats, seed: int = 0, clusters: int = 3, neighbours: int = 5) -> Floats:
    """Standardised (rows, columns) with each NaN filled from the nearest rows of its cluster.

    k-means clusters the complete rows, or all rows with means in their gaps if too few are
    complete. An incomplete row joins the centre nearest by Manhattan distance over its columns.
    """
    complete = ~np.isnan(x).any(axis=1)
    if complete.all():
        return x
    enough = complete.sum() >= clusters * neighbours
    basis = x[complete] if enough else SimpleImputer(keep_empty_features=True).fit_transform(x)
    fitted = kmeans(basis, clusters, seed)
    centres = fitted.cluster_centers_
    cluster = np.nansum(np.abs(x[:, None] - centres), axis=2).argmin(axis=1)
    if enough:
        cluster[complete] = fitted.labels_
    filled = x.copy()
    for index in np.unique(cluster[~complete]):
        members = cluster == index
        filled[members] = _filled_from_neighbours(x[members], centres[index], neighbours)
    return filled


def _filled_from_neighbours(x: Floats, centre: Floats, neighbours: int) -> Floats:
    """Each gap as the mean of the nearest rows that have its column, or else as the centre.

    Rows that tie with the last neighbour all count. Graded fields tie often, and scikit-learn's
    KNNImputer chooses among them by rounding error, which differs between processors.
    """
    gaps = np.isnan(x)
    filled = np.where(gaps, centre, x)
    incomplete = np.flatnonzero(gaps.any(axis=1))
    for batch in gen_batches(len(incomplete), _ROWS_AT_ONCE):
        rows = incomplete[batch]
        to_all = np.nan_to_num(nan_euclidean_distances(x[rows], x, squared=True), nan=np.inf)
        for column in np.flatnonzero(gaps[rows].any(axis=0) & ~gaps.all(axis=0)):
            lacking, donors = gaps[rows, column], ~gaps[:, column]
            distances, last = to_all[lacking][:, donors], min(neighbours, donors.sum()) - 1
            near = distances <= np.partition(distances, last)[:, [last]] + _ROUNDING
            filled[rows[lacking], column] = near @ x[donors, column] / near.sum(axis=1)
    return filled


class KMeansKnnSvmClassifier(ScorerClassifier):
    """The method's linear SVM, for rows that `kmeans_knn_fill` has completed."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> KMeansKnnSvmScorer:
        self.svm_ = fit_linear_svm(x, labels, self.C)
        return KMeansKnnSvmScorer(weights=self.svm_.weights, intercept=self.svm_.intercept)
