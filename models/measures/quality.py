"""Assembles the measured part of a card or a validation: overall, by subgroup, and as curves."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from models.measures.curves import curves_of
from models.measures.intervals import mean_of
from models.measures.labelled import LabelledAnswers, count_distinct
from models.measures.rates import mean_share, measure, rounded, squared_errors
from models.record import Floats, Ints
from models.store.card import Estimate, Measures, PredictiveValues, Quality, Subgroup
from models.tasks.task import Task

AS_RECORDED = "as recorded"
FEWEST_IN_SUBGROUP = 10
_AGE_BANDS = (0, 40, 50, 60, 70, np.inf)
_LOWER_PREVALENCES = (0.2, 0.1, 0.05, 0.02)


def assess(
    task: Task,
    answers: LabelledAnswers,
    protocol: str,
    ages: Floats | None = None,
    with_gaps: dict[str, LabelledAnswers] | None = None,
) -> Quality:
    """`ages` is by case. `with_gaps` has the answers with fields hidden, by scenario."""
    overall = measure(task, answers)
    by_missing = {AS_RECORDED: overall}
    by_missing |= {name: measure(task, hidden) for name, hidden in (with_gaps or {}).items()}
    return Quality(
        protocol=protocol,
        overall=overall,
        baseline=measure(task, _without_a_model(answers)),
        curves=curves_of(task, answers),
        by_age=None if ages is None else _by_age(task, answers, ages[answers.case]),
        by_missing=[Subgroup(name=name, measures=m) for name, m in by_missing.items() if m.rows],
        at_lower_prevalence=_at_lower_prevalence(task, answers),
    )


def by_group(task: Task, answers: LabelledAnswers, names: list[str], group: Ints) -> list[Subgroup]:
    """`group` is each answer's position in `names`. A small group gets its size and no more."""
    subgroups = []
    for position, name in enumerate(names):
        members = answers.where(np.flatnonzero(group == position))
        if members.known_patients() >= FEWEST_IN_SUBGROUP:
            measures = measure(task, members)
        else:
            measures = Measures(rows=count_distinct(members.case))
        subgroups.append(Subgroup(name=name, measures=measures))
    return subgroups


def brier_over_baseline(answers: LabelledAnswers) -> Estimate:
    """The Brier score less that of giving everyone the classes' shares. Below 0 is better."""
    change = squared_errors(answers) - squared_errors(_without_a_model(answers))
    return mean_of(answers.pseudo_values(change), answers.patient)


def _without_a_model(answers: LabelledAnswers) -> LabelledAnswers:
    """Everyone gets the commonest class, with the classes' shares as probabilities."""
    counts = np.bincount(answers.truth, answers.weights, minlength=answers.probabilities.shape[1])
    return replace(
        answers,
        probabilities=np.broadcast_to(counts / max(len(answers), 1), answers.probabilities.shape),
        answer=np.full_like(answers.answer, counts.argmax()),
        raised=np.zeros_like(answers.raised),
        warned=np.zeros_like(answers.warned),
    )


def _by_age(task: Task, answers: LabelledAnswers, age: Floats) -> list[Subgroup]:
    names = [
        f"{low} and over" if np.isinf(high) else f"{low} to {high - 1}" if low else f"under {high}"
        for low, high in pairwise(_AGE_BANDS)
    ]
    return by_group(task, answers, names, age_bands(age))


def age_bands(age: Floats) -> Ints:
    """Positions in `Quality.by_age`. An unknown age sorts last, past every band."""
    return np.searchsorted(_AGE_BANDS, age, "right") - 1


def _at_lower_prevalence(task: Task, answers: LabelledAnswers) -> list[PredictiveValues]:
    """Bayes' rule, for any disease against none, if sensitivity and specificity stayed the same."""
    if task.healthy_index is None or not answers.reaches_horizon:
        return []
    diseased, positive = answers.truth != task.healthy_index, answers.answer != task.healthy_index
    sensitivity = mean_share(answers, [(positive, diseased)])
    specificity = mean_share(answers, [(~positive, ~diseased)])
    known = positive[answers.weights > 0]
    if not (sensitivity and specificity) or known.all() or not known.any():
        return []
    return [
        PredictiveValues(
            prevalence=prevalence,
            ppv=_predictive_value(prevalence, sensitivity, specificity),
            npv=_predictive_value(1 - prevalence, specificity, sensitivity),
        )
        for prevalence in _LOWER_PREVALENCES
        if prevalence < np.average(diseased, weights=answers.weights)
    ]


def _predictive_value(share: float, right_within: Estimate, right_outside: Estimate) -> Estimate:
    """Of the cases given a class, those that have it, where that `share` of all cases do."""
    ends = {}
    for (end, within), (_, outside) in zip(right_within, right_outside, strict=True):
        ends[end] = share * within / (share * within + (1 - share) * (1 - outside))
    return rounded(Estimate(**ends))
