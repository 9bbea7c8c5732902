"""Keeps held-out answers, and takes the papers' measures of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student
from sklearn.metrics import roc_auc_score

from models.measures.labelled import assessed_classes
from models.record import Floats, Ints, Mask


@dataclass(frozen=True)
class Trial:
    """One fit, and its answers for the rows that it did not see. Times are CPU time."""

    truth: Ints
    answers: Ints
    scores: Floats
    """(rows, classes)."""
    fit_seconds: float
    answer_seconds: float


Measure = Callable[[Trial], float]


def accuracy(trial: Trial) -> float:
    return _share(trial.answers == trial.truth)


def precision(trial: Trial) -> float:
    return _share(trial.truth[trial.answers == 1] == 1)


def recall(trial: Trial) -> float:
    return _share(trial.answers[trial.truth == 1] == 1)


def specificity(trial: Trial) -> float:
    return _share(trial.answers[trial.truth == 0] == 0)


def f1(trial: Trial) -> float:
    """2TP / (2TP + FP + FN)."""
    right = trial.answers == trial.truth
    return _share(np.r_[right[trial.truth == 1], right[trial.answers == 1]])


def auc(trial: Trial) -> float:
    """With more than two classes, the mean of each against the rest."""
    areas = [
        roc_auc_score(trial.truth == label, trial.scores[:, label])
        for label in assessed_classes(trial.scores.shape[1])
        if 0 < (trial.truth == label).mean() < 1
    ]
    return float(np.mean(areas)) if areas else np.nan


def _share(hits: Mask) -> float:
    return float(hits.mean()) if len(hits) else np.nan


@dataclass(frozen=True)
class Result:
    """One entrant's trials, a split each."""

    trials: list[Trial]

    def each(self, measure: Measure) -> Floats:
        return np.array([measure(trial) for trial in self.trials])

    def mean(self, measure: Measure) -> float:
        """Weighted by the splits' sizes, and without those for which it is undefined."""
        return self.average(self.each(measure))

    def average(self, values: Floats) -> float:
        sizes, known = self.each(lambda trial: len(trial.truth)), ~np.isnan(values)
        return float(np.average(values[known], weights=sizes[known])) if known.any() else np.nan


def margin(values: Floats, folds: int) -> float:
    """Half of a 95% interval for the mean of one value a fold, over all repeats.

    Folds share training rows, so the plain standard error is too small. This is Nadeau and
    Bengio's correction: variance × (1 / fits + held-out rows / training rows).
    """
    variance = values.var(ddof=1) * (1 / len(values) + 1 / (folds - 1))
    return float(student.ppf(0.975, len(values) - 1) * np.sqrt(variance))
