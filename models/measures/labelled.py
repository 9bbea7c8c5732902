"""Answers beside what turned out to be true: the plain arrays that every measure is taken of."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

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

    def __len__(self) -> int:
        return len(self.case)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def where(self, which: Mask | Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def patients_by_class(self) -> list[int]:
        classes = range(self.probabilities.shape[1])
        return [count_distinct(self.patient[self.truth == label]) for label in classes]


def fully_examined(task: Task, missing: Mask) -> Mask:
    """From (cases, fields) gaps: which cases have every examination that ruling out needs."""
    examined = np.ones(len(missing), dtype=bool)
    for names in task.examinations:
        examined &= ~missing[:, task.positions(names)].all(axis=1)
    return examined


def count_distinct(numbers: Ints) -> int:
    """Of numbers from 0, without the sort that `np.unique` would take."""
    return int(np.count_nonzero(np.bincount(numbers)))
