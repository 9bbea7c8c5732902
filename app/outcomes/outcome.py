"""Checks one outcome as a caller states it, by JSON or in a table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from models.errors import Fault
from models.identity import CaseIdentity, read_identity
from models.tasks.field import fold, folded_index
from models.tasks.task import MAX_MONTHS, Task

_NAMES_NO_CASE = Fault(
    "patient", "missing", "Give the id of the `prediction`, or the `patient` with any side."
)


@dataclass(frozen=True, slots=True)
class Outcome:
    label: str | None
    """One of the task's classes, or None to withdraw the case's outcome."""
    prediction: str | None
    whose: CaseIdentity
    """Its `date` is the outcome's own, such as the day of the biopsy."""
    months: float | None = None

    def agrees_with(self, other: "Outcome") -> bool:
        return (self.label, self.months) == (other.label, other.months)


def outcome_of(
    label: str | None, prediction: str | None, whose: CaseIdentity, months: float | None
) -> Outcome | list[Fault]:
    prediction = (prediction or "").strip().lower() or None
    return (
        Outcome(label, prediction, whose, months)
        if prediction or whose.patient
        else [_NAMES_NO_CASE]
    )


class OutcomeParser:
    def __init__(self, task: Task) -> None:
        self._task, self._classes = task, task.classes
        self._no_months = Fault(
            "months",
            "missing",
            f"This task's risk is within {task.horizon_in_words}, so give the months to the "
            "event, or to the last follow-up without one.",
        )
        self._spellings = folded_index({c: task.class_aliases.get(c, []) for c in task.classes})

    def parse(self, sent: Mapping[str, object]) -> Outcome | list[Fault]:
        """`sent` has only an outcome's keys, each with its JSON type."""
        whose, faults = read_identity(sent)
        label, months, prediction = sent.get("label"), sent.get("months"), sent.get("prediction")
        position = self._spellings.get(fold(label)) if isinstance(label, str) else None
        if sent.get("withdraw"):
            if label is not None or months is not None:
                message = "A withdrawal has no label or months. To correct one, just send it again."
                faults.append(Fault("withdraw", "conflicting_fields", message))
        elif position is None:
            code = "missing" if label is None else "unknown_class"
            faults.append(Fault("label", code, f"Give one of: {', '.join(self._classes)}."))
        if months is None and self._task.needs_months and not sent.get("withdraw"):
            faults.append(self._no_months)
        followed = None
        if isinstance(months, int | float) and 0 <= months <= MAX_MONTHS:
            followed = float(months)
        elif months is not None:
            faults.append(Fault("months", "out_of_range", f"Must be from 0 to {MAX_MONTHS}."))
        if followed and position is not None:
            followed = self._task.rounded_up_to_horizon(
                np.array(position), np.array(followed)
            ).item()
        return faults or outcome_of(
            None if position is None else self._classes[position],
            prediction if isinstance(prediction, str) else None,
            whose,
            followed,
        )
