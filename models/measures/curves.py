"""Computes the points of the ROC, calibration and decision curves."""

import math

import numpy as np

from models.measures.labelled import LabelledAnswers, count_distinct
from models.measures.rates import assessed_classes, risk_bands
from models.record import Floats, Mask
from models.store.card import Curves
from models.tasks.task import Task

_FALSE_ALARM_RATES = np.r_[0:0.1:0.005, 0.1:1.001:0.025]
_DECISION_THRESHOLDS = np.r_[0.01, 0.02, 0.05:0.951:0.05]


def curves_of(task: Task, answers: LabelledAnswers) -> list[Curves]:
    """For each assessed class that some cases have and some do not."""
    curves = []
    for label in assessed_classes(len(task.classes)):
        risk, has = answers.probabilities[:, label], answers.truth == label
        if has.any() and not has.all():
            repeats = len(answers) / count_distinct(answers.case)
            curves.append(
                Curves(
                    of_class=task.classes[label],
                    roc=[(0, 0), *_roc(risk, has).round(4).tolist()],
                    calibration=_calibration(risk, has, repeats),
                    decision=_net_benefit(risk, has).round(4).tolist(),
                )
            )
    return curves


def _share_reaching(cuts: Floats, risks: Floats) -> Floats:
    return 1 - np.sort(risks).searchsorted(cuts) / len(risks)


def _roc(risk: Floats, has: Mask) -> Floats:
    cuts = np.r_[np.inf, np.unique(risk)[::-1]]
    false_alarms, detected = _share_reaching(cuts, risk[~has]), _share_reaching(cuts, risk[has])
    # Rounded, so that a rate which falls on a step of the curve is read at the step's top.
    sensitivity = np.interp(_FALSE_ALARM_RATES.round(9), false_alarms.round(9), detected)
    return np.column_stack([_FALSE_ALARM_RATES, sensitivity])


def _calibration(risk: Floats, has: Mask, repeats: float) -> list[tuple[float, float, int]]:
    band = risk_bands(risk)
    totals = zip(np.bincount(band, risk), np.bincount(band, has), np.bincount(band), strict=True)
    return [
        (round(predicted / size, 4), round(observed / size, 4), math.ceil(size / repeats))
        for predicted, observed, size in totals
        if size
    ]


def _net_benefit(risk: Floats, has: Mask) -> Floats:
    """Vickers and Elkin's: true positives, less false ones weighed by the threshold's odds."""
    cuts = _DECISION_THRESHOLDS
    gain, cost = has.mean(), (~has).mean() * cuts / (1 - cuts)
    by_model = gain * _share_reaching(cuts, risk[has]) - cost * _share_reaching(cuts, risk[~has])
    return np.column_stack([cuts, by_model, gain - cost])
