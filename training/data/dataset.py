"""Holds labelled cases, ready to learn from or to measure on."""

import math
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from models.errors import TrainingError
from models.measures.labelled import count_distinct
from models.record import Floats, Ints, Mask
from models.store.card import Cohort
from models.tables.report import Reading, counted
from models.tasks.task import Task
from models.tasks.validation import Checked, Validator
from training.data.grouping import Grouping
from training.data.limits import require_within_limits

# A mean of fewer would be too close to one patient's values to store.
MIN_PATIENTS = 5
# Of the patients with no event, those who must have been followed as far as the horizon.
_FEWEST_FOLLOWED, _LEAST_SHARE_FOLLOWED = 10, 0.05


@dataclass(frozen=True)
class Origin:
    name: str
    source: str
    credit: str = "not stated"
    licence: str = "not stated"
    faults: list[str] = field(default_factory=list)
    is_public: bool = False
    warnings: list[str] = field(default_factory=list)
    """What must be said beside every answer, until a site has fitted the model to its patients."""


@dataclass(frozen=True)
class Dataset:
    task: Task
    values: Floats
    """(rows, fields), with NaN for a gap and a category as its position."""
    labels: Ints
    """(rows,): positions in task.classes. With a horizon, 1 is an event by then."""
    patients: Ints
    """(rows,): equal numbers, from 0, mark one patient's rows."""
    origin: Origin
    sha256: str
    set_aside: list[str] = field(default_factory=list)
    as_read: Floats | None = None
    """(rows, task.inputs), where the file gave parts or qualified values. See `Checked.given`."""
    grouping: Grouping | None = None
    reading: Reading | None = None
    """Of a user's file: which columns were read as what."""
    months: Floats | None = None
    """(rows,): to the event or the last follow-up. NaN, or None for all, if a class is certain."""

    @property
    def censored(self) -> Mask:
        """The rows with no event so far, whose class at the horizon is not known."""
        if self.months is None:
            return np.zeros(len(self.labels), dtype=bool)
        return self.task.censored(self.labels, self.months)

    @property
    def strata(self) -> Ints:
        """What folds must share out evenly: the classes, with the censored rows as one more."""
        return np.where(self.censored, len(self.task.classes), self.labels)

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
            months=None if self.months is None else self.months[which],
            grouping=self.grouping and replace(self.grouping, of_row=self.grouping.of_row[which]),
        )

    def for_task(self, task: Task) -> Self:
        """The same rows under another version of the task, whose fields this one all has."""
        given = np.full((len(self.labels), len(task.inputs)), np.nan)
        sent = dict(zip(self.task.input_names, self.given.T, strict=True))
        scored = dict(zip(self.task.field_names, self.values.T, strict=True))
        for at, wanted in enumerate(task.inputs):
            if wanted.name in sent:
                known = self.task.field(wanted.name)
                reads_alike = (known.qualified, known.mean_of) == (wanted.qualified, wanted.mean_of)
                given[:, at] = (sent if reads_alike else sent | scored)[wanted.name]
        checked = Validator(task).check(given, {}, require_enough=False)
        return replace(self, task=task, values=checked.values, as_read=beyond_values(task, checked))

    @property
    def lacking_fields(self) -> list[str]:
        """Those that too few patients have for anything to be learnt or measured."""
        patients = np.array(
            [count_distinct(self.patients[has]) for has in ~np.isnan(self.values.T)]
        )
        return [*compress(self.task.field_names, patients < MIN_PATIENTS)]

    def without_lacking_fields(self) -> Self:
        """Under a task that still accepts them from callers, and uses only the others."""
        if not (lacking := self.lacking_fields):
            return self
        if not Validator(self.task).scorable(~np.isin([self.task.field_names], lacking))[0]:
            raise TrainingError(
                f"Too few fields are left to train on. Under {MIN_PATIENTS} patients have these: "
                f"{', '.join(lacking)}."
            )
        return self.for_task(self.task.without([*lacking, *(f.name for f in self.task.unused)]))

    @property
    def ages(self) -> Floats | None:
        age, names = self.task.age_field, self.task.field_names
        return self.values[:, names.index(age)] if age in names else None

    def patients_by_class(self) -> list[int]:
        """Of those whose class is known."""
        classes, strata = range(len(self.task.classes)), self.strata
        return [len(np.unique(self.patients[strata == label])) for label in classes]

    def cohort(self) -> Cohort:
        *counts, censored = np.bincount(self.strata, minlength=len(self.task.classes) + 1).tolist()
        return Cohort(
            **{key: said for key, said in vars(self.origin).items() if key in Cohort.model_fields},
            set_aside=self.set_aside,
            rows=len(self.labels),
            patients=len(np.unique(self.patients)),
            classes=dict(zip(self.task.classes, counts, strict=True)),
            censored=censored,
        )

    def require_follow_up(self) -> None:
        """The risk by a horizon cannot be learnt from patients who hardly ever reached it."""
        if self.months is None or not self.censored.any():
            return
        followed, event_free = (
            self.patients_by_class()[0],
            np.unique(self.patients[self.labels == 0]),
        )
        needed = max(_FEWEST_FOLLOWED, math.ceil(_LEAST_SHARE_FOLLOWED * len(event_free)))
        if followed < needed:
            raise TrainingError(
                f"Too few patients were followed for {self.task.horizon_in_words} without an "
                f"event: {followed:,}, where {needed:,} are needed. The longest follow-up is "
                f"{np.nanmax(self.months):.3g} months. If the file's times are in years, say so "
                "with --unit COLUMN=years. Otherwise, wait for more follow-up, or train a task "
                "with a shorter `horizon_months`."
            )

    def require_trainable(self) -> None:
        categories = {field.name: len(field.categories) for field in self.task.fields}
        require_within_limits(categories, len(self.task.classes), len(self.labels))
        self.require_follow_up()
        problems = [
            f"Class '{name}' has {counted(count, 'patient')}, and needs at least {MIN_PATIENTS}."
            for name, count in zip(self.task.classes, self.patients_by_class(), strict=True)
            if count < MIN_PATIENTS
        ]
        problems += [
            f"Field '{name}' needs values from at least {MIN_PATIENTS} patients."
            for name in self.lacking_fields
        ]
        if problems:
            raise TrainingError("\n".join(["There is too little data to train on.", *problems]))


def beyond_values(task: Task, checked: Checked) -> Floats | None:
    """What `Dataset.as_read` holds: None where the values say it all."""
    says_more = not np.array_equal(checked.given, task.as_given(checked.values), equal_nan=True)
    return checked.given if says_more else None
