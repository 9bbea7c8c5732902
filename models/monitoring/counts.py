"""Counts cases by month and by group, with no figure, or difference of two, of a few people."""

import numpy as np

from models.measures.labelled import LabelledAnswers, count_distinct
from models.measures.quality import FEWEST_IN_SUBGROUP
from models.measures.rates import flag_counts, measure
from models.monitoring.cases import ACCEPTED, OVERRIDDEN, Cases
from models.monitoring.document import Counts, GroupResults
from models.record import Ints, Mask
from models.tasks.task import Task

NOT_STATED, POOLED = "(not stated)", "(smaller groups)"
_MOST_GROUPS = 50


def _counts(task: Task, name: str, cases: Cases) -> Counts:
    answered, with_outcome = cases.follow_up(task)
    missing = np.count_nonzero(np.isnan(cases.values), axis=0)
    return Counts(
        name=name,
        cases=len(cases),
        cases_with_outcome=with_outcome.sum(),
        answered=dict(zip(task.classes, answered.tolist(), strict=True)),
        flags=flag_counts(cases.raised, cases.warned),
        missing=dict(zip(task.field_names, missing.tolist(), strict=True)),
        accepted=np.count_nonzero(cases.feedback == ACCEPTED),
        overridden=np.count_nonzero(cases.feedback == OVERRIDDEN),
    )


def _has_enough(patients: Ints) -> bool:
    return count_distinct(patients) >= FEWEST_IN_SUBGROUP


def by_month(task: Task, cases: Cases) -> list[Counts]:
    periods = []
    for months in _runs_of_months(cases, np.ones(len(cases), dtype=bool)):
        ends = (f"{cases.date(at):%Y-%m}" for at in (months.start, months.stop - 1))
        periods.append(_counts(task, " to ".join(dict.fromkeys(ends)), cases.where(months)))
    return periods


def in_whole_months(cases: Cases, in_period: Mask) -> Mask:
    """The runs of months, each with enough patients' outcomes, whose outcomes all lie in a period.

    Measured on these, no period shows a few patients' outcomes, and no two differ by a few.
    """
    whole, known = np.zeros(len(cases), dtype=bool), cases.counted & cases.has_outcome
    for months in _runs_of_months(cases, known):
        whole[months] = in_period[months][known[months]].all()
    return whole


def _runs_of_months(cases: Cases, among: Mask) -> list[slice]:
    """A month with too few patients `among` these joins the next, and the last the one before."""
    month = cases.day.astype("datetime64[D]").astype("datetime64[M]")
    cuts = [0]
    for end in [*(np.flatnonzero(month[1:] != month[:-1]) + 1).tolist(), len(cases)]:
        if _has_enough(cases.patient[cuts[-1] : end][among[cuts[-1] : end]]):
            cuts.append(end)
    return list(map(slice, cuts[:-1], [*cuts[1:-1], len(cases)]))


def by_label(task: Task, cases: Cases, labels: list[str | None]) -> list[GroupResults]:
    """`labels` has the label of each of `cases.groups`. A rare label could name somebody."""
    if not _has_enough(cases.patient):
        return []
    names, position = np.unique([label or NOT_STATED for label in labels], return_inverse=True)
    group = position[cases.groups]
    pooled = withheld(group, cases.patient, len(names), _MOST_GROUPS)
    shown = [*names[~pooled].tolist(), POOLED]
    group = np.where(pooled, len(shown) - 1, (~pooled).cumsum() - 1)[group]
    answers = cases.labelled(task)
    known = answers.weights > 0
    unmeasured = withheld(group[answers.case[known]], answers.patient[known], len(shown))
    results = []
    for at, name in enumerate(shown):
        if len(members := cases.where(group == at)):
            measures = None if unmeasured[at] else measure(task, _of(answers, group, at))
            results.append(GroupResults(**dict(_counts(task, name, members)), measures=measures))
    return results


def _of(answers: LabelledAnswers, group: Ints, wanted: int) -> LabelledAnswers:
    return answers.where(group[answers.case] == wanted)


def withheld(group: Ints, patient: Ints, groups: int, most_shown: int | None = None) -> Mask:
    """Which groups not to show: the small ones, and then the next until those are enough together.

    Otherwise the total, less the groups that are shown, would give a small one away.
    """
    span = patient.max(initial=0) + 1
    sizes = np.bincount(np.unique(group * span + patient) // span, minlength=groups)
    hidden = sizes < FEWEST_IN_SUBGROUP
    smallest_first = sizes.argsort(kind="stable")
    hidden[smallest_first[: max(groups - (most_shown or groups), 0)]] = True
    for candidate in smallest_first[~hidden[smallest_first]]:
        left = patient[hidden[group]]
        if not len(left) or _has_enough(left):
            break
        hidden[candidate] = True
    return hidden
