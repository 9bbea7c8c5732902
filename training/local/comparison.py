"""Sets a new model beside the one in service, on the same held-out patients."""

from dataclasses import dataclass, replace

import numpy as np

from models.measures.intervals import mean_of
from models.measures.labelled import LabelledAnswers
from models.measures.rates import measure, squared_errors
from models.store.card import Estimate, Measures
from models.store.model import Model
from models.tasks.task import Task
from training.data.dataset import Dataset
from training.evaluation.answering import answer_rows
from training.local.overlap import LearntRows, Overlap, fitted_on, learnt_rows


@dataclass(frozen=True)
class Comparison:
    new: Measures
    current: Measures
    brier_change: Estimate
    """New less current, paired by patient. Below 0, the new model is better."""
    overlap: Overlap
    """Rows that the current model was fitted on are not held out from it, and favour it."""


def compare(
    current: Model, data: Dataset, held_out: LabelledAnswers, learnt: LearntRows | None = None
) -> Comparison | None:
    """None when `current` cannot answer these cases: the site has changed the task too much."""
    if current.task.classes != data.task.classes or _meaning(current.task) - _meaning(data.task):
        return None
    if current.task.horizon_months not in (None, data.task.horizon_months):
        return None
    as_current = data.for_task(current.task)
    # A model from before its task had a horizon answered the same question.
    old = replace(answer_rows(current.predictor, as_current), horizon=held_out.horizon)
    old = old.where(np.isin(old.case, held_out.case))
    if not len(old):
        return None
    new = held_out.where(np.isin(held_out.case, old.case))
    change = squared_errors(new) - squared_errors(old)[old.case.searchsorted(new.case)]
    return Comparison(
        new=measure(data.task, new),
        current=measure(data.task, old),
        brier_change=mean_of(new.pseudo_values(change), new.patient),
        overlap=fitted_on(current, as_current, learnt or learnt_rows(current)),
    )


def _meaning(task: Task) -> set[tuple[str, str | None, tuple[str, ...]]]:
    return {(field.name, field.unit, tuple(field.categories)) for field in task.inputs}
