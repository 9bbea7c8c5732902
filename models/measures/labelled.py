"""Answers beside what turned out to be true: the plain arrays that every measure is taken of."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from models.measures.censoring import Censoring
from models.record import Floats, Ints, Mask
from models.tasks.task import Task


@dataclass(frozen=True)
class LabelledAnswers:
    """They may be held out in cross-validation, made for a labelled file, or read from a trail."""

    case: Ints
    """(answers,): numbers the cases from 0. A case recurs in each repeat of a cross-validation."""
    patient: Ints
    """(answers,): numbers the patients from 0. There may be gaps in either numbering."""
    truth: Ints
    """(answers,): with a horizon, 1 for an event by it, and 0 for any other case, even censored."""
    answer: Ints
    """(answers,): positions in the task's classes."""
    probabilities: Floats
    """(answers, classes)."""
    raised: Mask
    """(answers, flags.KINDS)."""
    warned: Mask
    """(answers,): had a flag about the case, whether the model raised it or something else did."""
    examined: Mask
    """(answers,): had every examination that ruling out needs."""
    months: Floats | None = None
    """(answers,): to the event, or of follow-up. NaN, or None for all, where `truth` is certain."""
    horizon: float | None = None
    """The task's, in months."""

    def __len__(self) -> int:
        return len(self.case)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        names = parts[0]._arrays()
        arrays: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in parts]) for n in names}
        return replace(parts[0], **arrays)

    def where(self, which: Mask | Ints) -> Self:
        return replace(self, **{name: array[which] for name, array in self._arrays().items()})

    @property
    def assessed(self) -> range:
        return assessed_classes(self.probabilities.shape[1])

    @cached_property
    def censoring(self) -> Censoring | None:
        """Estimated from these answers alone. None unless some were censored."""
        if self.months is None or self.horizon is None:
            return None
        censoring = Censoring(self.truth == 1, self.months, self.horizon)
        return None if censoring.known.all() else censoring

    @property
    def weights(self) -> Floats:
        """(answers,): how many answers each stands for in a measure that needs the truth."""
        return self.censoring.weights if self.censoring else np.ones(len(self))

    @property
    def reaches_horizon(self) -> bool:
        """Otherwise no measure that needs the class at the horizon can be taken."""
        return self.censoring is None or self.censoring.reaches_horizon

    def pseudo_values(self, terms: Floats | Mask) -> Floats:
        """Terms that need the truth, made fit for a plain mean and its error despite censoring."""
        return self.censoring.pseudo_values(terms) if self.censoring else np.asarray(terms, float)

    def patients_by_class(self) -> list[int]:
        """A censored patient is in no class."""
        classes, known = range(self.probabilities.shape[1]), self.weights > 0
        return [count_distinct(self.patient[known & (self.truth == label)]) for label in classes]

    def known_patients(self) -> int:
        return count_distinct(self.patient[self.weights > 0])

    def _arrays(self) -> dict[str, Any]:
        return {name: held for name, held in vars(self).items() if isinstance(held, np.ndarray)}


def assessed_classes(classes: int) -> range:
    """The classes that are each set against the rest: of two, only the positive one."""
    return range(1 if classes == 2 else 0, classes)


def fully_examined(task: Task, missing: Mask) -> Mask:
    """From (cases, fields) gaps: which cases have every examination that ruling out needs."""
    examined = np.ones(len(missing), dtype=bool)
    for names in task.examinations:
        examined &= ~missing[:, task.positions(names)].all(axis=1)
    return examined


def count_distinct(numbers: Ints) -> int:
    """Of numbers from 0, without the sort that `np.unique` would take."""
    return int(np.count_nonzero(np.bincount(numbers)))
