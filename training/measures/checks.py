"""The checks that a verdict rests on. Each sets a 95% interval against two ranges.

A check fails when the whole interval lies outside the `tolerated` range. Otherwise it passes when
the whole interval lies inside the wider `limits`, and is left open when it does not. So it takes
evidence to fail and evidence to pass, and a small file does neither.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from models.review.flags import ATYPICAL, any_raised
from models.store.card import Estimate, Measures
from models.store.model import Model
from training.data.dataset import Dataset
from training.measures.intervals import odds_factor, share_of, surplus
from training.measures.outcomes import Outcomes
from training.measures.rates import assessed_classes
from training.methods import find_method

# Each as (tolerated, limit).
_AUC_LOSS = (0.02, 0.07)
_SENSITIVITY_LOSS = (0.02, 0.15)
_EXCESS_MISSES = (0.01, 0.08)
_ATYPICAL_SHARE = (0.15, 0.30)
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


def run_checks(model: Model, data: Dataset, outcomes: Outcomes, local: Measures) -> list[Check]:
    """`outcomes` has an answer for each row of `data`, which holds every class."""
    return [*_against_card(model, local), *_calibration(data, outcomes), *_flags(data, outcomes)]


def _against_card(model: Model, local: Measures) -> Iterator[Check]:
    """Losses count from the low end of the card's interval, since its figure is uncertain too."""
    card = model.card.quality.overall
    if local.auc and card.auc:
        fault = "It tells the classes apart less well than its card says."
        ranges = [(max(card.auc.low - loss, 0.5), 1.0) for loss in _AUC_LOSS]
        yield Check("AUC", "number", local.auc, "retraining", fault, *ranges)
    if local.sensitivity and card.sensitivity:
        # Other models answer with their method's own decision, which recalibrating leaves alone.
        movable = len(model.task.classes) == 2 and find_method(model.method).aims_at_sensitivity
        remedy: Remedy = "recalibrating" if movable else "retraining"
        fault = "It finds fewer cases than its card says."
        ranges = [(max(card.sensitivity.low - loss, 0), 1) for loss in _SENSITIVITY_LOSS]
        yield Check("Sensitivity", "share", local.sensitivity, remedy, fault, *ranges)


def _calibration(data: Dataset, outcomes: Outcomes) -> Iterator[Check]:
    classes, probabilities = data.task.classes, outcomes.probabilities
    gaps = [(-gap, gap) for gap in _SURPLUS]
    # With more than two classes, calibration can temper probabilities but cannot favour a class.
    remedy: Remedy = "recalibrating" if len(classes) == 2 else "retraining"
    for label in assessed_classes(len(classes)):
        evidence = (data.labels == label, probabilities[:, label], data.patients)
        gap, of_class = surplus(*evidence), classes[label]
        fault = f"It {'understates' if gap.value > 0 else 'overstates'} the risk of {of_class}."
        name = f"Share with {of_class}, observed less predicted"
        yield Check(name, "difference", gap, remedy, fault, *gaps)
        # A sharp model's mean risk barely moves with prevalence, though its doubtful cases' do.
        if len(classes) == 2:
            name = f"Odds of {of_class}, observed over predicted"
            factors = [(1 / factor, factor) for factor in _ODDS_FACTOR]
            yield Check(name, "factor", odds_factor(*evidence), remedy, fault, *factors)
    right = probabilities.argmax(axis=1) == data.labels
    gap = surplus(right, probabilities.max(axis=1), data.patients)
    fault = f"Its probabilities are too {'cautious' if gap.value > 0 else 'confident'}."
    name = "Likeliest class right, observed less predicted"
    yield Check(name, "difference", gap, "recalibrating", fault, *gaps)


def _flags(data: Dataset, outcomes: Outcomes) -> Iterator[Check]:
    if (healthy := data.task.healthy_index) is not None:
        diseased = data.labels != healthy
        missed = (outcomes.answer == healthy) & ~any_raised(outcomes.flags, about="case")
        share = share_of(missed[diseased], data.patients[diseased])
        rate = max(rate for label, rate in enumerate(data.task.miss_rates) if label != healthy)
        fault = "It misses too much disease with no flag."
        ranges = [(0.0, round(rate + excess, 9)) for excess in _EXCESS_MISSES]
        yield Check("Disease missed with no flag", "share", share, "recalibrating", fault, *ranges)
    share = share_of(any_raised(outcomes.flags, ATYPICAL), data.patients)
    fault = "Too many cases are unlike those that it was trained on."
    ranges = [(0, most) for most in _ATYPICAL_SHARE]
    yield Check("Atypical cases", "share", share, "retraining", fault, *ranges)
