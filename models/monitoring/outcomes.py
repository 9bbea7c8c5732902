"""Watches outcomes: for risks that are wrong, and for disease that is missed with no flag.

Both are judged against what the model says of itself, not against a baseline, since a model that
was wrong from the first day is wrong too. Each outcome is set against its own case's risk, so it
does no harm that answers decide who is followed up (Feng et al., arXiv 2211.09781).

With a horizon, risks that are too low are looked for where no news counts as no event, and risks
that are too high among the outcomes as reported. Late news then raises neither alarm.
"""

from collections.abc import Iterator

import numpy as np

from models.measures.checks import expected_misses
from models.measures.labelled import LabelledAnswers
from models.measures.verdict import FEWEST_TO_HOLD
from models.monitoring.cases import Cases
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


def outcome_changes(task: Task, card: Card, cases: Cases, answered: Mask) -> list[Change]:
    """Of the cases that one model `answered`, in their order, whenever the outcomes came."""
    reported = cases.labelled(task, answered)
    if task.horizon_months:
        if_too_low = cases.presumed(task, answered)
        if_too_high = reported.where(cases.counted[reported.case])
    else:
        answers = (reported.answer, cases.answer[answered])
        known, given = (np.bincount(some, minlength=len(task.classes)) for some in answers)
        if_too_low = reported.where(well_followed(known / given.clip(1))[reported.answer])
        if_too_high = if_too_low
    changes = [
        *_calibration(task, if_too_low, cases.arrivals, _ODDS, _UNDERSTATED),
        *_calibration(task, if_too_high, cases.arrivals, 1 / _ODDS, _OVERSTATED),
    ]
    diseased = reported.where(reported.truth != task.healthy_index)
    if task.healthy_index is not None and len(diseased):
        expected = expected_misses(task, card, if_too_low)
        changes += _misses(task, card, diseased, cases.arrivals, expected)
    return changes


def _calibration(
    task: Task, answers: LabelledAnswers, everyone: Arrivals, factor: float, budget: float
) -> Iterator[Change]:
    """Looks for odds that are `factor` times the model's."""
    if not len(answers):
        return
    arrivals = everyone.where(answers.case)
    clusters = arrivals.clusters(_CLUSTER_DAYS)
    is_young = bool(answers.censoring) and min(answers.patients_by_class()) < FEWEST_TO_HOLD
    for label in answers.assessed:
        risk = answers.probabilities[:, label].clip(_SUREST, 1 - _SUREST)
        chance = 1.0 * (answers.truth == label)
        if censoring := answers.censoring:
            # A censored case keeps the part of its risk that lay ahead. Until the site's outcomes
            # show when events come, that is taken to be whatever speaks least for an alarm.
            so_far = censoring.hazard_so_far(risk)
            ahead = float(factor < 1) if is_young else 1 - so_far / so_far.max()
            chance = censoring.chance_of_event(risk, ahead)
        weights = clusters.weights(clusters.likeness(chance - risk))
        evidence = np.log1p(chance * (factor - 1)) - np.log1p(risk * (factor - 1))
        threshold = _threshold(risk, weights, factor, budget / len(answers.assessed), arrivals)
        for episode in episodes(weights * evidence, threshold):
            expected, observed = risk[episode.cases], chance[episode.cases]
            figures = (float(expected.mean()), float(observed.mean()), len(observed))
            # Nor can such a reading show that a change is over.
            shown = episode._replace(end=None) if is_young else episode
            change = Change("calibration", shown, factor > 1, *figures, None, task.classes[label])
            yield change.among(answers.case)
            if is_young:
                break


def _misses(
    task: Task, card: Card, diseased: LabelledAnswers, everyone: Arrivals, expected: float
) -> Iterator[Change]:
    stated = card.quality.overall.missed_unflagged
    tolerated = min(max(expected + _TOLERATED_MISSES, stated.high if stated else 0), 1 - _SUREST)
    missed = (diseased.answer == task.healthy_index) & ~diseased.warned
    arrivals = everyone.where(diseased.case)
    clusters = arrivals.clusters(_CLUSTER_DAYS)
    weights = clusters.weights(clusters.likeness(missed * 1.0))
    threshold = _threshold(np.full(len(missed), tolerated), weights, _ODDS, _MISSED, arrivals)
    for episode in episodes(weights * odds_evidence(missed, tolerated, _ODDS), threshold):
        during = missed[episode.cases]
        change = Change("missed", episode, True, expected, float(during.mean()), len(during))
        yield change.among(diseased.case)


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
