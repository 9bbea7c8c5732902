"""Fits a linear SVM for each class against the rest."""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import LinearSVC

from models.record import Floats, Ints

# At the default of 1e-4 a fit stops short of the optimum, at a point that varies by processor.
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class LinearSvm:
    fitted: LinearSVC
    centre: Floats
    """What was taken from the features first, because liblinear penalises the intercept."""
    weights: Floats
    """(classes, features), for features as they were given. Two classes mirror each other."""
    intercept: Floats


def fit_linear_svm(features: Floats, labels: Ints, penalty: float) -> LinearSvm:
    centre = features.mean(axis=0)
    fitted = LinearSVC(C=penalty, dual=False, tol=_TOLERANCE, random_state=0)
    fitted.fit(features - centre, labels)
    sides = np.array([-1, 1] if len(fitted.coef_) == 1 else [1])
    weights = fitted.coef_ * sides[:, None]
    return LinearSvm(fitted, centre, weights, fitted.intercept_ * sides - weights @ centre)
