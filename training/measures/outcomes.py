"""What a predictor answered for labelled rows, complete and with fields hidden."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from models.answers.route import answer
from models.inference.predictor import Predictor
from models.record import Floats, Ints, Mask
from models.tasks.task import Task
from models.tasks.validation import Validator

AS_RECORDED = "as recorded"
_HIDDEN_SHARES = (0.3, 0.5)


@dataclass(frozen=True)
class Outcomes:
    row: Ints
    """(answers,): the row of the data set that each answer is for. A row can recur."""
    probabilities: Floats
    answer: Ints
    plausible: Mask
    flags: Mask
    """(answers, flags.KINDS)."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def where(self, which: Mask) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))


def outcomes_of(predictor: Predictor, given: Floats, rows: Ints) -> Outcomes:
    """The answers for those of `rows` of (cases, task.inputs) that the server would answer."""
    checked = Validator(predictor.task).check(given[rows], {})
    answers = answer(predictor, checked)
    return Outcomes(
        rows[checked.valid],
        answers.probabilities,
        answers.answer,
        answers.plausible,
        answers.raised,
    )


def gap_scenarios(task: Task, rows: int, seed: int) -> dict[str, Mask]:
    """Ways for fields to go missing, each as a (rows, fields) mask of what to hide."""
    shape = (rows, len(task.fields))
    generator = np.random.default_rng(seed)
    scenarios = {AS_RECORDED: np.zeros(shape, dtype=bool)}
    for share in _HIDDEN_SHARES:
        # Each row loses that share of its fields, rounded up or down at random.
        count = np.floor(share * shape[1] + generator.random((rows, 1)))
        scenarios[f"{share:.0%} hidden"] = generator.random(shape).argsort().argsort() < count
    for group, names in task.groups.items():
        in_group = np.broadcast_to(np.isin(task.field_names, names), shape)
        scenarios[f"without {group}"] = in_group
        if len(task.groups) > 2:
            scenarios[f"only {group}"] = ~in_group
    return scenarios
