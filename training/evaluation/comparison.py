"""Sets a new model beside the one in service, on the same held-out patients."""

from dataclasses import dataclass

import numpy as np

from models.record import Floats
from models.store.card import Estimate, Measures
from models.store.model import Model
from models.tasks.task import Task
from training.data.dataset import Dataset
from training.measures.intervals import mean_of
from training.measures.outcomes import Outcomes, outcomes_of
from training.measures.rates import measure
from training.measures.shift import fitted_on


@dataclass(frozen=True)
class Comparison:
    new: Measures
    current: Measures
    brier_change: Estimate
    """New less current, paired by patient. Below 0, the new model is better."""
    favours_current: bool
    """The current model was fitted on these rows, so they are not held out from it."""


def compare(current: Model, data: Dataset, held_out: Outcomes) -> Comparison | None:
    """None when `current` cannot answer these cases: the site has changed the task too much."""
    if current.task.classes != data.task.classes or _meaning(current.task) - _meaning(data.task):
        return None
    as_current = data.for_task(current.task)
    old = outcomes_of(current.predictor, as_current.given, np.unique(held_out.row))
    if not len(old.row):
        return None
    new = held_out.where(np.isin(held_out.row, old.row))
    change = _brier(data, new) - _brier(data, old)[old.row.searchsorted(new.row)]
    return Comparison(
        new=measure(data, new),
        current=measure(data, old),
        brier_change=mean_of(change, data.patients[new.row]),
        favours_current=fitted_on(current, as_current),
    )


def _meaning(task: Task) -> set[tuple[str, str | None, tuple[str, ...]]]:
    return {(field.name, field.unit, tuple(field.categories)) for field in task.fields}


def _brier(data: Dataset, outcomes: Outcomes) -> Floats:
    truth = np.eye(len(data.task.classes))[data.labels[outcomes.row]]
    scores: Floats = ((outcomes.probabilities - truth) ** 2).sum(axis=1) / 2
    return scores
