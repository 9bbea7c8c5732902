"""kmeans-KNN + SVM (Deng 2021)."""

import numpy as np
from sklearn import config_context
from sklearn.impute import KNNImputer, SimpleImputer

from models.record import Floats, Ints
from models.scorers.kmeans_knn_svm import KMeansKnnSvmScorer
from training.estimators.base import ScorerClassifier
from training.estimators.clusters import kmeans
from training.estimators.linear_svm import fit_linear_svm

_WORKING_MEGABYTES = 32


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
        # A column that nobody in the cluster has is filled with 0, which this makes its centre.
        offsets = x[cluster == index] - centres[index]
        imputer = KNNImputer(n_neighbors=neighbours, keep_empty_features=True)
        with config_context(working_memory=_WORKING_MEGABYTES):
            filled[cluster == index] = imputer.fit_transform(offsets) + centres[index]
    return np.where(np.isnan(x), filled, x)


class KMeansKnnSvmClassifier(ScorerClassifier):
    """The method's linear SVM, for rows that `kmeans_knn_fill` has completed."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> KMeansKnnSvmScorer:
        self.svm_ = fit_linear_svm(x, labels, self.C)
        return KMeansKnnSvmScorer(weights=self.svm_.weights, intercept=self.svm_.intercept)
