"""For each estimator: fit it, and give (its scorer's result, a library's) for new rows."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid

from training.estimators.additive import AdditiveClassifier
from training.estimators.boosted import LEAVES, PENALTY, ROWS_IN_A_LEAF, BoostedClassifier
from training.estimators.boosting.thresholds import binned
from training.estimators.centroid import CentroidClassifier
from training.estimators.fish_forest import FishForestClassifier
from training.estimators.h_svm import HSvmClassifier
from training.estimators.kmeans_knn_svm import KMeansKnnSvmClassifier
from training.estimators.kmeans_tree import KMeansTreeClassifier


def _additive(estimator, x, labels, new):
    scorer = estimator.fit(x, labels).scorer_
    seen, unseen = (np.clip(rows[:, scorer.column], scorer.start, scorer.end) for rows in (x, new))
    seen, unseen = (
        np.c_[np.ones(len(ramps)), ramps - seen.mean(axis=0)] * estimator.priors_
        for ramps in (seen, unseen)
    )
    regression = LogisticRegression(solver="newton-cholesky", tol=1e-8, fit_intercept=False)
    return softmax(scorer.scores(new), axis=1), regression.fit(seen, labels).predict_proba(unseen)


def _boosted(estimator, x, labels, new, weights=None):
    """With every column open to each split, the two loops grow the same trees on the same bins."""
    estimator.set_params(rounds=20, column_share=1.0).fit(x, labels, weights=weights)
    seen, unseen = (binned(rows, estimator.thresholds_) for rows in (x, new))
    library = HistGradientBoostingClassifier(
        learning_rate=estimator.learning_rate_,
        max_iter=20,
        max_leaf_nodes=LEAVES,
        min_samples_leaf=ROWS_IN_A_LEAF,
        l2_regularization=PENALTY,
        monotonic_cst=estimator.monotonic_cst,
        early_stopping=False,
    ).fit(seen, labels, weights)
    ours, theirs = estimator.decision_function(new), library.decision_function(unseen)
    if ours.ndim == 1:
        return ours, theirs
    return ours - ours[:, :1], theirs - theirs[:, :1]


def _centroid(estimator, x, labels, new):
    # It fits more than centroids, and warns of a column that is constant within a class.
    jitter = np.random.default_rng(0).normal(0, 1e-12, x.shape)
    centroids = NearestCentroid().fit(x + jitter, labels).centroids_
    metric = estimator.metric.replace("manhattan", "cityblock")
    return estimator.fit(x, labels).scorer_.distance(new), cdist(new, centroids, metric)


def _margins(svm, features):
    margins = svm.fitted.decision_function(features - svm.centre)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


def _h_svm(estimator, x, labels, new):
    scorer = estimator.fit(x, labels).scorer_
    features = estimator.kernel_.transform(scorer.patterns.memberships(new))
    return scorer.scores(new), _margins(estimator.svm_, features)


def _kmeans_knn_svm(estimator, x, labels, new):
    return estimator.fit(x, labels).scorer_.scores(new), _margins(estimator.svm_, new)


def _kmeans_tree(estimator, x, labels, new):
    """No library grows it, so it is held to k-means: unlimited, it must repeat every cluster."""
    estimator.set_params(min_patients=1, max_depth=len(x)).fit(x, labels)
    return estimator.scorer_.clusters(x), estimator.labels_


def _fish_forest(estimator, x, labels, new):
    """With no least size, no split is taken out of scikit-learn's trees."""
    scorer = estimator.set_params(trees=18, depth=9, min_patients=0).fit(x, labels).scorer_
    return scorer.votes(new) / 18, estimator.forest_.predict_proba(new[:, scorer.kept])


ORACLES = {
    AdditiveClassifier: _additive,
    BoostedClassifier: _boosted,
    CentroidClassifier: _centroid,
    HSvmClassifier: _h_svm,
    KMeansKnnSvmClassifier: _kmeans_knn_svm,
    KMeansTreeClassifier: _kmeans_tree,
    FishForestClassifier: _fish_forest,
}
