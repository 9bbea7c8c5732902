"""Runs the checks that a verdict rests on. Each sets a 95% interval against two ranges.

A check fails when the whole interval lies outside the `tolerated` range. Otherwise it passes when
the whole interval lies inside the wider `limits`, and is left open when it does not. So it takes
evidence to fail and evidence to pass, and a small file does neither.

With a horizon the answer is a risk. How many events fall on each side of its threshold then depends
on the mix of patients, so the class is asked for no more than right risks would give with this mix.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from models.measures.calibration import odds_factor, surplus
from models.measures.intervals import share_of, spanning
from models.measures.labelled import LabelledAnswers
from models.record import Mask
from models.review.flags import ATYPICAL, any_raised
from models.store.card import Card, Estimate, Measures
from models.store.model import Model
from models.tasks.task import Task

FEWEST_TO_CHECK = 10
"""Patients of each class, for the checks whose intervals are not exact."""

# Each as (tolerated, limit).
_AUC_LOSS = (0.02, 0.07)
_SHARE_LOSS = (0.02, 0.15)
_EXCESS_MISSES = (0.01, 0.08)
_EXCESS_ATYPICAL = (0.14, 0.29)
_SURPLUS = (0.03, 0.10)
_ODDS_FACTOR = (1.5, 5.0)

Range = tuple[float, float]
Remedy = Literal["recalibrating", "retraining"]


@dataclass
class Check:
    name: str
    scale: Literal["number", "share", "difference", "factor"]
    estimate: Estimate
    remedy: Remedy
    fault: str
    """What a failure means, in plain words."""
    tolerated: Range
    limits: Range
    result: Literal["passed", "failed", "open"] = field(init=False, default="open")

    def __post_init__(self) -> None:
        low, high = self.estimate.low, self.estimate.high
        if high < self.tolerated[0] or low > self.tolerated[1]:
            self.result = "failed"
        elif self.limits[0] <= low and high <= self.limits[1]:
            self.result = "passed"


def run_checks(model: Model, answers: LabelledAnswers, local: Measures) -> list[Check]:
    """`local` is the measures of `answers`. A check that needs one class runs on one class."""
    if not len(answers):
        return []
    if answers.censoring and answers.patients_by_class()[0] < FEWEST_TO_CHECK:
        return [_atypical(model, answers)]  # The few who reach the horizon would stand for all.
    sensitivity = _sensitivity(model, answers, local)
    if min(answers.patients_by_class()) >= FEWEST_TO_CHECK:
        by_class = [*_auc(model, local), *sensitivity, *_calibration(model, answers)]
    else:  # Specificity then stands in for calibration, which would show too many false alarms.
        by_class = [*sensitivity, *_specificity(model, answers, local)]
    return [*by_class, *_misses(model, answers, local), _atypical(model, answers)]


def on_both_readings(checks: list[Check], others: list[Check]) -> list[Check]:
    """Where the truth lies between two readings of the outcomes, each interval takes in both."""
    other = {check.name: check.estimate for check in others}
    return [
        replace(check, estimate=spanning(check.estimate, other[check.name]))
        for check in checks
        if check.name in other
    ]


def _auc(model: Model, local: Measures) -> Iterator[Check]:
    """Losses count from the low end of the card's interval, since its figure is uncertain too."""
    if local.auc and (stated := model.card.quality.overall.auc):
        fault = "It tells the classes apart less well than its card says."
        ranges = [(max(stated.low - loss, 0.5), 1.0) for loss in _AUC_LOSS]
        yield Check("AUC", "number", local.auc, "retraining", fault, *ranges)


def _sensitivity(model: Model, answers: LabelledAnswers, local: Measures) -> Iterator[Check]:
    if local.sensitivity and (stated := model.card.quality.overall.sensitivity):
        fault = "It finds fewer cases than its card says."
        due = _share_due(answers, 1, stated)
        yield _loss_of_share(model, "Sensitivity", local.sensitivity, due, fault)


def _specificity(model: Model, answers: LabelledAnswers, local: Measures) -> Iterator[Check]:
    if local.specificity and (stated := model.card.quality.overall.specificity):
        fault = "It raises more false alarms than its card says."
        due = _share_due(answers, 0, stated)
        yield _loss_of_share(model, "Specificity", local.specificity, due, fault)


def _share_due(answers: LabelledAnswers, label: int, stated: Estimate) -> float:
    """Of the cases that have a class, those that should be given it."""
    if not answers.horizon:
        return stated.low
    return min(stated.low, _share_if_risks_are_right(answers, label, answers.answer == label))


def _share_if_risks_are_right(answers: LabelledAnswers, label: int, which: Mask) -> float:
    """Of the cases that turn out to have a class, the share that would be among `which`."""
    chance = answers.probabilities[:, label].clip(min=np.finfo(float).eps)
    return round(float(np.average(which, weights=chance)), 5)


def _loss_of_share(model: Model, name: str, local: Estimate, due: float, fault: str) -> Check:
    # Other models answer with their method's own decision, which recalibrating leaves alone.
    movable = len(model.task.classes) == 2 and model.predictor.calibration.aims_at_sensitivity
    ranges = [(max(due - loss, 0), 1) for loss in _SHARE_LOSS]
    return Check(name, "share", local, "recalibrating" if movable else "retraining", fault, *ranges)


def _calibration(model: Model, answers: LabelledAnswers) -> Iterator[Check]:
    classes, probabilities = model.task.classes, answers.probabilities
    gaps = [(-gap, gap) for gap in _SURPLUS]
    # With more than two classes, calibration can temper probabilities but cannot favour a class.
    remedy: Remedy = "recalibrating" if len(classes) == 2 else "retraining"
    for label in answers.assessed:
        happened = answers.pseudo_values(answers.truth == label)
        evidence = (happened, probabilities[:, label], answers.patient)
        gap, of_class = surplus(*evidence), classes[label]
        fault = f"It {'understates' if gap.value > 0 else 'overstates'} the risk of {of_class}."
        name = f"Share with {of_class}, observed less predicted"
        yield Check(name, "difference", gap, remedy, fault, *gaps)
        # A sharp model's mean risk barely moves with prevalence, though its doubtful cases' do.
        if len(classes) == 2:
            name = f"Odds of {of_class}, observed over predicted"
            factors = [(1 / factor, factor) for factor in _ODDS_FACTOR]
            yield Check(name, "factor", odds_factor(*evidence), remedy, fault, *factors)
    right = answers.pseudo_values(probabilities.argmax(axis=1) == answers.truth)
    gap = surplus(right, probabilities.max(axis=1), answers.patient)
    fault = f"Its probabilities are too {'cautious' if gap.value > 0 else 'confident'}."
    name = "Likeliest class right, observed less predicted"
    yield Check(name, "difference", gap, "recalibrating", fault, *gaps)


def expected_misses(task: Task, card: Card, answers: LabelledAnswers) -> float:
    """The task's miss rate, or what the card admits of a model with too few patients to hold it.

    With a horizon, it may also be what the risks in these `answers` foretell.
    """
    rates = [rate for label, rate in enumerate(task.miss_rates) if label != task.healthy_index]
    if answers.horizon:
        reassured = (answers.answer == task.healthy_index) & ~answers.warned
        rates.append(_share_if_risks_are_right(answers, 1, reassured))
    stated = card.quality.overall.missed_unflagged
    return max(*rates, stated.value if stated else 0)


def _misses(model: Model, answers: LabelledAnswers, local: Measures) -> Iterator[Check]:
    flagged_by_rule = model.task.review.ruling_out_needs and not local.missed_among_examined
    if not local.missed_unflagged or flagged_by_rule:  # The check could not fail.
        return
    expected = expected_misses(model.task, model.card, answers)
    ranges = [(0.0, round(expected + excess, 9)) for excess in _EXCESS_MISSES]
    name, fault = "Disease missed with no flag", "It misses too much disease with no flag."
    yield Check(name, "share", local.missed_unflagged, "recalibrating", fault, *ranges)
    # Cases that lack an examination are flagged by rule, and would hide the others' misses.
    if (examined := local.missed_among_examined) and examined != local.missed_unflagged:
        name = f"{name}, of the fully examined"
        yield Check(name, "share", examined, "recalibrating", fault, *ranges)


def _atypical(model: Model, answers: LabelledAnswers) -> Check:
    share = share_of(any_raised(answers.raised, ATYPICAL), answers.patient)
    fault = "Too many cases are unlike those that it was trained on."
    # A task's cautions flag some of its own cohort too.
    stated = model.card.quality.overall.flag_rates.get(ATYPICAL, 0)
    ranges = [(0, min(round(stated + excess, 9), 1)) for excess in _EXCESS_ATYPICAL]
    return Check("Atypical cases", "share", share, "retraining", fault, *ranges)
