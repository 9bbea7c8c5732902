"""Gives a method scikit-learn's interface: `fit` builds the scorer that is served."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from models.errors import TrainingError
from models.record import Floats, Ints
from models.scorers import AnyScorer


class ScorerClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Takes complete numeric columns, (rows, columns). `DiagnosticClassifier` takes whole cases."""

    weighs_rows: ClassVar[bool] = False
    """Whether `_learn` heeds `row_weights_`. If not, it is given rows drawn by their weights."""

    @abstractmethod
    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> AnyScorer:
        """`labels` run from 0, and every one occurs."""

    def chosen(self) -> dict[str, Any]:
        """What `fit` searched for, as parameters with which it would not search again."""
        return {}

    def settled(self) -> Self:
        """An unfitted copy that keeps those choices."""
        copy: Self = clone(self).set_params(**self.chosen())
        return copy

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        fields: ArrayLike | None = None,
        weights: Floats | None = None,
    ) -> Self:
        """`groups` gives each row's patient, and `fields` the field that each column is from.

        `weights` says how much of a row each one is: see `training.fitting.censoring`.
        """
        x, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise TrainingError("The rows hold only one class.")
        patients = (
            np.arange(len(x)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )
        self.fields_ = np.arange(x.shape[1]) if fields is None else np.asarray(fields)
        if weights is not None and not self.weighs_rows:
            drawn = _drawn_by_weight(weights)
            x, labels, patients, weights = x[drawn], labels[drawn], patients[drawn], None
        self.row_weights_ = np.ones(len(x)) if weights is None else weights
        self.scorer_ = self._learn(x, labels, patients)
        return self

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.scorer_.scores(validate_data(self, X, reset=False, dtype=np.float64, order="C"))

    def decision_function(self, X: ArrayLike) -> Floats:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        classes: NDArray[Any] = self.classes_[best]
        return classes


def _drawn_by_weight(weights: Floats) -> Ints:
    """A row for each unit of weight: every whole row, and one of two that share a unit."""
    ends = weights.cumsum()
    units = round(ends[-1])
    points = np.arange(units) + np.random.default_rng(0).random(units)
    drawn: Ints = np.minimum(ends.searchsorted(points), len(weights) - 1)
    return drawn
