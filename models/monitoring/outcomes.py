"""Watches outcomes: for risks that are wrong, and for disease that is missed with no flag.

Both are judged against what the model says of itself, not against a baseline, since a model that
was wrong from the first day is wrong too. Each outcome is set against its own case's risk, so it
does no harm that answers decide who is followed up (Feng et al., arXiv 2211.09781).
"""

from collections.abc import Iterator

import numpy as np

from models.measures.labelled import LabelledAnswers, assessed_classes
from models.monitoring.cusum import (
    CASES_A_YEAR,
    Arrivals,
    Change,
    episodes,
    odds_evidence,
)
from models.record import Floats, Mask
from models.store.card import Card
from models.tasks.task import Task

_ODDS = 3
_CLUSTER_DAYS = 182
_SUREST = 0.002
# Each series' share of the false alarms in a year. Too low a risk does the most harm.
_UNDERSTATED, _OVERSTATED, _MISSED = 0.008, 0.0015, 0.003
_TOLERATED_MISSES = 0.01
_UNEVEN = 0.5


def well_followed(follow_up: Floats) -> Mask:
    """From each answered class's share with an outcome: those with at least half the best share.

    In the others an outcome may be known just because disease came to light.
    """
    return follow_up >= _UNEVEN * float(follow_up.max())


def outcome_changes(
    task: Task, card: Card, answers: LabelledAnswers, arrivals: Arrivals, follow_up: Floats
) -> list[Change]:
    """`answers` are one model's, in the order of their cases, whenever the outcomes came."""
    changes: list[Change] = []
    if len(usable := np.flatnonzero(well_followed(follow_up)[answers.answer])):
        wrong_risks = _calibration(task, answers.where(usable), arrivals.where(usable))
        changes += (change.among(usable) for change in wrong_risks)
    healthy = task.healthy_index
    if healthy is not None and len(diseased := np.flatnonzero(answers.truth != healthy)):
        misses = _misses(task, card, answers.where(diseased), arrivals.where(diseased))
        changes += (change.among(diseased) for change in misses)
    return changes


def _calibration(task: Task, answers: LabelledAnswers, arrivals: Arrivals) -> Iterator[Change]:
    classes, clusters = task.classes, arrivals.clusters(_CLUSTER_DAYS)
    assessed = assessed_classes(len(classes))
    for label in assessed:
        has, risk = answers.truth == label, answers.probabilities[:, label]
        risk = risk.clip(_SUREST, 1 - _SUREST)
        weights = clusters.weights(clusters.likeness(has - risk))
        for factor, budget in ((_ODDS, _UNDERSTATED), (1 / _ODDS, _OVERSTATED)):
            threshold = _threshold(risk, weights, factor, budget / len(assessed), arrivals)
            for episode in episodes(weights * odds_evidence(has, risk, factor), threshold):
                expected, observed = risk[episode.cases], has[episode.cases]
                figures = (float(expected.mean()), float(observed.mean()), len(observed))
                yield Change("calibration", episode, factor > 1, *figures, None, classes[label])


def _misses(
    task: Task, card: Card, answers: LabelledAnswers, arrivals: Arrivals
) -> Iterator[Change]:
    """Among the cases with disease. The rate is the task's, or what the card admits if more."""
    stated = card.quality.overall.missed_unflagged
    rates = [rate for label, rate in enumerate(task.miss_rates) if label != task.healthy_index]
    expected = max(*rates, stated.value if stated else 0)
    tolerated = min(max(expected + _TOLERATED_MISSES, stated.high if stated else 0), 1 - _SUREST)
    missed = (answers.answer == task.healthy_index) & ~answers.warned
    clusters = arrivals.clusters(_CLUSTER_DAYS)
    weights = clusters.weights(clusters.likeness(missed * 1.0))
    threshold = _threshold(np.full(len(missed), tolerated), weights, _ODDS, _MISSED, arrivals)
    for episode in episodes(weights * odds_evidence(missed, tolerated, _ODDS), threshold):
        during = missed[episode.cases]
        yield Change("missed", episode, True, expected, float(during.mean()), len(during))


def _threshold(
    risk: Floats, weights: Floats, factor: float, budget: float, arrivals: Arrivals
) -> Floats:
    """False alarms come at about exp(-threshold) for each unit of evidence against the change.

    A sharp model's outcomes each say little, so it gets a lower threshold for the same budget.
    """
    against = weights * (np.log1p(risk * (factor - 1)) - risk * np.log(factor))
    # From a typical figure, so that the first few cases do not set the threshold.
    usual = (0.05 * 20 + against.cumsum()) / (20 + np.arange(1, len(risk) + 1))
    threshold: Floats = np.log(CASES_A_YEAR * usual / budget) + arrivals.busyness
    return threshold
