"""Holds labelled cases, ready to learn from or to measure on."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from models.errors import TrainingError
from models.record import Floats, Ints, Mask
from models.store.card import Cohort
from models.tasks.task import Task
from training.data.grouping import Grouping

# A mean of fewer would be too close to one patient's values to store.
MIN_PATIENTS = 5


@dataclass(frozen=True)
class Origin:
    name: str
    source: str
    credit: str = "not stated"
    licence: str = "not stated"
    faults: list[str] = field(default_factory=list)
    is_public: bool = False


@dataclass(frozen=True)
class Dataset:
    task: Task
    values: Floats
    """(rows, fields), with NaN for a gap and a category as its position."""
    labels: Ints
    """(rows,): positions in task.classes."""
    patients: Ints
    """(rows,): equal numbers mark one patient's rows."""
    origin: Origin
    sha256: str
    set_aside: list[str] = field(default_factory=list)
    as_read: Floats | None = None
    """(rows, task.inputs), where the file gave parts or qualified values. See `Checked.given`."""
    grouping: Grouping | None = None

    @property
    def given(self) -> Floats:
        return self.task.as_given(self.values) if self.as_read is None else self.as_read

    def given_without(self, hidden: Mask) -> Floats:
        """`given`, with the fields of a (rows, fields) mask left out."""
        return np.where(self.task.with_parts(hidden), np.nan, self.given)

    @property
    def is_local(self) -> bool:
        """Whether these are a site's own patients, on whom a model can earn ruling out."""
        return not self.origin.is_public

    def rows(self, which: Ints | Mask) -> Self:
        return replace(
            self,
            values=self.values[which],
            as_read=None if self.as_read is None else self.as_read[which],
            labels=self.labels[which],
            patients=self.patients[which],
            grouping=self.grouping and replace(self.grouping, of_row=self.grouping.of_row[which]),
        )

    def for_task(self, task: Task) -> Self:
        """The same rows under another version of the task, whose fields this one all has."""
        values = self.values[:, self.task.positions(task.field_names)]
        reads_alike = [(f.name, f.qualified, f.mean_of) for f in task.inputs] == [
            (f.name, f.qualified, f.mean_of) for f in self.task.inputs
        ]
        as_read = self.as_read if reads_alike else None
        return replace(self, task=task, values=values, as_read=as_read)

    @property
    def ages(self) -> Floats | None:
        age = self.task.age_field
        return self.values[:, self.task.field_names.index(age)] if age else None

    def patients_by_class(self) -> list[int]:
        classes = range(len(self.task.classes))
        return [len(np.unique(self.patients[self.labels == label])) for label in classes]

    def cohort(self) -> Cohort:
        counts = np.bincount(self.labels, minlength=len(self.task.classes)).tolist()
        return Cohort(
            **{key: value for key, value in vars(self.origin).items() if key != "is_public"},
            set_aside=self.set_aside,
            rows=len(self.labels),
            patients=len(np.unique(self.patients)),
            classes=dict(zip(self.task.classes, counts, strict=True)),
        )

    def require_trainable(self) -> None:
        problems = [
            f"Class '{name}' has {count} patient(s), and needs at least {MIN_PATIENTS}."
            for name, count in zip(self.task.classes, self.patients_by_class(), strict=True)
            if count < MIN_PATIENTS
        ]
        present = (~np.isnan(self.values)).sum(axis=0)
        problems += [
            f"Field '{name}' has {count} value(s), and needs at least {MIN_PATIENTS}: "
            "fill it in, or remove it from a copy of the task file."
            for name, count in zip(self.task.field_names, present, strict=True)
            if count < MIN_PATIENTS
        ]
        if problems:
            raise TrainingError("\n".join(["There is too little data to train on.", *problems]))
