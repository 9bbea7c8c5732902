"""Computes the points of the ROC, calibration and decision curves."""

import math

import numpy as np

from models.measures.calibration import risk_bands
from models.measures.labelled import LabelledAnswers, count_distinct
from models.record import Floats
from models.store.card import Curves
from models.tasks.task import Task

_FALSE_ALARM_RATES = np.r_[0:0.1:0.005, 0.1:1.001:0.025]
_DECISION_THRESHOLDS = np.r_[0.01, 0.02, 0.05:0.951:0.05]


def curves_of(task: Task, answers: LabelledAnswers) -> list[Curves]:
    """For each assessed class that some cases have and some do not."""
    curves = []
    for label in answers.assessed if answers.reaches_horizon else []:
        risk, has = answers.probabilities[:, label], answers.truth == label
        with_it, without = answers.weights * has, answers.weights * ~has
        if with_it.any() and without.any():
            repeats = len(answers) / count_distinct(answers.case)
            curves.append(
                Curves(
                    of_class=task.classes[label],
                    roc=[(0, 0), *_roc(risk, with_it, without).round(4).tolist()],
                    calibration=_calibration(risk, with_it, answers.weights, repeats),
                    decision=_net_benefit(risk, with_it, without).round(4).tolist(),
                )
            )
    return curves


def _reaching(cuts: Floats, risk: Floats, weights: Floats) -> Floats:
    """The weight of the cases whose risk is at least each of the `cuts`, which rise."""
    by_last_cut = np.bincount(cuts.searchsorted(risk, "right"), weights, minlength=len(cuts) + 1)
    return by_last_cut[::-1].cumsum()[::-1][1:]


def _roc(risk: Floats, with_it: Floats, without: Floats) -> Floats:
    cuts = np.r_[np.unique(risk), np.inf]
    false_alarms, detected = (_reaching(cuts, risk, w)[::-1] / w.sum() for w in (without, with_it))
    # Rounded, so that a rate which falls on a step of the curve is read at the step's top.
    sensitivity = np.interp(_FALSE_ALARM_RATES.round(9), false_alarms.round(9), detected)
    return np.column_stack([_FALSE_ALARM_RATES, sensitivity])


def _calibration(
    risk: Floats, with_it: Floats, weights: Floats, repeats: float
) -> list[tuple[float, float, int]]:
    band = risk_bands(risk)
    totals = (np.bincount(band, terms) for terms in (weights * risk, with_it, weights, None))
    return [
        (round(predicted / weight, 4), round(observed / weight, 4), math.ceil(size / repeats))
        for predicted, observed, weight, size in zip(*totals, strict=True)
        if weight
    ]


def _net_benefit(risk: Floats, with_it: Floats, without: Floats) -> Floats:
    """Vickers and Elkin's: true positives, less false ones weighed by the threshold's odds."""
    cuts = _DECISION_THRESHOLDS
    odds = cuts / (1 - cuts)
    by_model = _reaching(cuts, risk, with_it) - odds * _reaching(cuts, risk, without)
    return np.column_stack([cuts, by_model / len(risk), with_it.mean() - odds * without.mean()])
