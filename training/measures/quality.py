"""The measured part of a model card, from held-out answers."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from sklearn.metrics import roc_curve

from models.record import Floats, Mask
from models.store.card import Curves, Measures, Quality, Subgroup
from training.data.dataset import Dataset
from training.measures.outcomes import AS_RECORDED, Outcomes
from training.measures.rates import assessed_classes, measure, risk_bands

_AGE_BANDS = (0, 40, 50, 60, 70, np.inf)
_FEWEST_IN_SUBGROUP = 10
_FALSE_ALARM_RATES = np.r_[0:0.1:0.005, 0.1:1.001:0.025]
_DECISION_THRESHOLDS = np.r_[0.01, 0.02, 0.05:0.951:0.05]


def assess(data: Dataset, scenarios: dict[str, Outcomes], protocol: str) -> Quality:
    outcomes = scenarios[AS_RECORDED]
    labels, classes = data.labels[outcomes.row], data.task.classes
    by_missing = {name: measure(data, own) for name, own in scenarios.items() if len(own.row)}
    repeats = len(outcomes.row) / max(len(np.unique(outcomes.row)), 1)
    return Quality(
        protocol=protocol,
        overall=by_missing.get(AS_RECORDED, Measures(rows=0)),
        baseline=_baseline(data, outcomes),
        curves=[
            _curves(classes[label], outcomes.probabilities[:, label], labels == label, repeats)
            for label in assessed_classes(len(classes))
            if 0 < (labels == label).sum() < len(labels)
        ],
        by_age=_by_age(data, outcomes),
        by_missing=[Subgroup(name=name, measures=own) for name, own in by_missing.items()],
    )


def _baseline(data: Dataset, outcomes: Outcomes) -> Measures:
    shares = np.bincount(data.labels, minlength=len(data.task.classes)) / len(data.labels)
    constant = replace(
        outcomes,
        probabilities=np.broadcast_to(shares, outcomes.probabilities.shape),
        answer=np.full_like(outcomes.answer, shares.argmax()),
        flags=np.zeros_like(outcomes.flags),
    )
    return measure(data, constant)


def _by_age(data: Dataset, outcomes: Outcomes) -> list[Subgroup] | None:
    if not data.task.age_field:
        return None
    age = data.values[outcomes.row, data.task.field_names.index(data.task.age_field)]
    subgroups = []
    for low, high in pairwise(_AGE_BANDS):
        name = (
            f"{low} and over" if np.isinf(high) else f"{low} to {high - 1}" if low else "under 40"
        )
        own = outcomes.where((age >= low) & (age < high))
        enough = len(np.unique(data.patients[own.row])) >= _FEWEST_IN_SUBGROUP
        measures = measure(data, own) if enough else Measures(rows=len(np.unique(own.row)))
        subgroups.append(Subgroup(name=name, measures=measures))
    return subgroups


def _curves(name: str, risk: Floats, has: Mask, repeats: float) -> Curves:
    false_alarms, found, _ = roc_curve(has, risk)
    roc = np.column_stack([_FALSE_ALARM_RATES, np.interp(_FALSE_ALARM_RATES, false_alarms, found)])
    band = risk_bands(risk)
    bands = [band == index for index in np.unique(band)]
    # Net benefit (Vickers and Elkin): true positives, less false ones weighed by the odds.
    worth = has - ~has * (_DECISION_THRESHOLDS / (1 - _DECISION_THRESHOLDS))[:, None]
    acted = risk >= _DECISION_THRESHOLDS[:, None]
    benefit = [_DECISION_THRESHOLDS, (worth * acted).mean(axis=1), worth.mean(axis=1)]
    return Curves(
        of_class=name,
        roc=[(0, 0), *roc.round(4).tolist()],
        calibration=[
            (round(risk[own].mean(), 4), round(has[own].mean(), 4), math.ceil(own.sum() / repeats))
            for own in bands
        ],
        decision=np.column_stack(benefit).round(4).tolist(),
    )
