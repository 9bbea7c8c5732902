"""Wraps a whole model as one scikit-learn estimator, for notebooks."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from models.answers.route import Answers, answer
from models.errors import Fault, InputError, TrainingError
from models.inference.predictor import Predictor
from models.record import Floats
from models.store.model import Model
from models.tasks.task import DEFAULT_MODEL, MAX_MONTHS, Task
from models.tasks.validation import Checked, Validator
from training.data.dataset import Dataset, Origin
from training.fitting.predictor import fit_predictor
from training.methods import find_method


class DiagnosticClassifier(ClassifierMixin, BaseEstimator):
    """Validates, fills, scores and calibrates as the server does.

    X is a pandas DataFrame or a list of dicts with the task's fields, and y holds class names.
    """

    def __init__(self, task: Task, model: str = DEFAULT_MODEL, seed: int = 0) -> None:
        self.task = task
        self.model = model
        self.seed = seed

    @classmethod
    def of(cls, model: Model) -> Self:
        """Fitted already, as that model is."""
        return cls(model.task, model.method, model.card.provenance.seed)._adopt(model.predictor)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        months: ArrayLike | None = None,
        followed_up: bool = False,
    ) -> Self:
        """A task with a horizon needs `months`, the time to each event or last follow-up, unless
        all were `followed_up` that long."""
        values, names = self._checked(X).values, column_or_1d(y).tolist()
        check_consistent_length(values, names, groups, months)
        if not set(names) <= set(self.task.classes):
            raise TrainingError(f"Every label must be one of: {', '.join(self.task.classes)}.")
        labels = np.array([self.task.classes.index(name) for name in names])
        patients = np.unique(range(len(labels)) if groups is None else groups, return_inverse=True)
        times = self._follow_up(months, followed_up or self.task.columns.followed_up)
        labels = labels if times is None else self.task.by_horizon(labels, times)
        data = Dataset(self.task, values, labels, patients[1], Origin("", ""), "", months=times)
        data.require_trainable()
        return self._adopt(fit_predictor(data, find_method(self.model, len(labels)), self.seed)[0])

    def _follow_up(self, months: ArrayLike | None, followed_up: bool) -> Floats | None:
        if not self.task.horizon_months:
            if months is not None:
                raise TrainingError("`months` is for a task that has `horizon_months`.")
            return None
        times = np.asarray(np.nan if months is None else column_or_1d(months), dtype=float)
        if np.isnan(times).any() and not followed_up:
            raise TrainingError(
                "Give every row's `months`, or `followed_up=True` if everyone with no event was "
                f"followed for {self.task.horizon_in_words}."
            )
        if ((times < 0) | (times > MAX_MONTHS)).any():
            raise TrainingError(f"`months` must be from 0 to {MAX_MONTHS}. Are they days?")
        return None if months is None else times

    def _adopt(self, predictor: Predictor) -> Self:
        self.predictor_ = predictor
        self.classes_ = np.unique(self.task.classes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The columns follow `classes_`, which is sorted, and not the task's order."""
        return self._answers(X).probabilities[:, np.argsort(self.task.classes)]

    def predict(self, X: Any) -> NDArray[np.str_]:
        """The class that the server would answer, which need not be the likeliest."""
        return np.array(self.task.classes)[self._answers(X).answer]

    def _answers(self, X: Any) -> Answers:
        check_is_fitted(self)
        return answer(self.predictor_, self._checked(X))

    def _checked(self, X: Any) -> Checked:
        checked = Validator(self.task).read(X.to_dict("records") if hasattr(X, "to_dict") else X)
        if checked.faults:
            raise InputError(
                Fault(f"row {row}, {fault.field}", fault.code, fault.message)
                for row, faults in sorted(checked.faults.items())
                for fault in faults
            )
        return checked
