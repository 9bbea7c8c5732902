"""A task's live cases as plain columns, each with the answer that it was given and its outcome."""

import datetime
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from models.measures.labelled import LabelledAnswers, fully_examined
from models.monitoring.cusum import Arrivals
from models.record import Floats, Ints, Mask
from models.tasks.task import Task

NO_OUTCOME = NO_FEEDBACK = -1
ACCEPTED, OVERRIDDEN = 0, 1
_EPOCH = datetime.date(1970, 1, 1)
_SEQUENCE_BITS = 40


@dataclass(frozen=True)
class Cases:
    """In order of examination, and within a day in the order in which they were answered."""

    sequence: Ints
    """The number of the record that holds the answer."""
    day: Ints
    """Of the examination, from 1970."""
    time_us: Ints
    """When it was answered, or else the nearest time on the day of the examination."""
    patient: Ints
    """Numbers the patients from 0. A case that names nobody has a number of its own."""
    named: Mask
    groups: Ints
    version: Ints
    """Positions in lists that the reader keeps: of sets of labels, and of models' versions."""
    values: Floats
    """(cases, fields), in single precision, with NaN for a gap."""
    probabilities: Floats
    """(cases, classes)."""
    answer: Ints
    raised: Mask
    warned: Mask
    """As in `LabelledAnswers`."""
    truth: Ints
    """The position of the outcome's label, however late it came about, or NO_OUTCOME."""
    months: Floats
    """The outcome's follow-up, or NaN."""
    presumed_months: Floats
    """With a horizon: the follow-up, if no news of a patient means no event so far."""
    counted: Mask
    """Is among the cases that the measures stand for."""
    feedback: Ints
    """ACCEPTED, OVERRIDDEN or NO_FEEDBACK."""

    def __len__(self) -> int:
        return len(self.sequence)

    def where(self, which: Mask | Ints | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def between(self, since_us: int | None, until_us: int | None) -> Self:
        inside = within(self.time_us, since_us, until_us)
        positions = np.flatnonzero(inside)
        if len(positions) and positions[-1] - positions[0] + 1 == len(positions):
            return self.where(slice(positions[0], positions[-1] + 1))  # No copy.
        return self.where(positions)

    @property
    def has_outcome(self) -> Mask:
        known: Mask = self.truth != NO_OUTCOME
        return known

    @property
    def arrivals(self) -> Arrivals:
        return Arrivals(self.patient, self.named, self.day)

    @property
    def places(self) -> Ints:
        """Rising numbers that, unlike positions, stay the same as other cases come and go."""
        return (self.day << _SEQUENCE_BITS) + self.sequence

    def date(self, position: int) -> datetime.date:
        return _EPOCH + datetime.timedelta(days=int(self.day[position]))

    def labelled(self, task: Task, among: Mask | None = None) -> LabelledAnswers:
        """Those with an outcome, by default among the `counted`. `case` is the position here."""
        among = self.counted if among is None else among
        return self._answers(task, np.flatnonzero(among & self.has_outcome), self.months)

    def presumed(self, task: Task, among: Mask | None = None) -> LabelledAnswers:
        """For a task with a horizon: with or without an outcome, where no news is good news."""
        among = self.counted if among is None else among
        return self._answers(task, np.flatnonzero(among), self.presumed_months)

    def awaits_news(self, task: Task) -> bool:
        """Whether `presumed` reads the outcomes otherwise than `labelled` does."""
        if not task.horizon_months:
            return False
        stale = task.censored(self.truth, self.months) & (self.presumed_months > self.months)
        return bool((self.counted & (stale | ~self.has_outcome)).any())

    def _answers(self, task: Task, at: Ints, months: Floats) -> LabelledAnswers:
        return LabelledAnswers(
            case=at,
            patient=self.patient[at],
            truth=task.by_horizon(self.truth[at].clip(0), months[at]),
            answer=self.answer[at],
            probabilities=self.probabilities[at],
            raised=self.raised[at],
            warned=self.warned[at],
            examined=fully_examined(task, np.isnan(self.values)[at]),
            months=months[at] if task.horizon_months else None,
            horizon=task.horizon_months,
        )

    def follow_up(self, task: Task) -> tuple[Ints, Ints]:
        """By answered class: the cases, and those with an outcome."""
        answered = (self.answer, self.answer[self.has_outcome])
        cases, known = (np.bincount(some, minlength=len(task.classes)) for some in answered)
        return cases, known


def within(time_us: Ints, since_us: int | None, until_us: int | None) -> Mask:
    inside = np.ones(len(time_us), dtype=bool)
    if since_us is not None:
        inside &= time_us >= since_us
    if until_us is not None:
        inside &= time_us < until_us
    return inside
