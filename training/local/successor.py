"""Gives the task that a model's successor is fitted under.

A model file holds its task, so that its answers never change. But a successor that only copied a
task from release 0.1.0 would never get the clinical rules that the shipped task has had since.
"""

from typing import Any

import orjson
from pydantic import ValidationError

from models.errors import TrainingError
from models.record import describe
from models.store.catalog import interchangeable, shipped_task, shipped_task_names
from models.store.model import Model
from models.tasks.field import Field
from models.tasks.task import Task

# What a task of format 1 could not say. Whatever it did say stays as the site has it.
_NEW_IN_FIELDS = {"qualified", "labels", "false_friends", "usual", "risk", "risk_order"}


def successors_task(model: Model) -> Task:
    """The model's own, with what the shipped task of that name has gained since its release."""
    task = model.task
    if orjson.loads(model.content)["format"] > 1 or task.name not in shipped_task_names():
        return task
    shipped = shipped_task(task.name)
    if not interchangeable(task, shipped):
        return task
    rules = {
        "warning_signs": shipped.review.warning_signs | task.review.warning_signs,
        "cautions": shipped.review.cautions,
        "assessment": shipped.review.assessment,
    }
    gained = {
        "fields": [_with_new_keys(field, shipped) for field in task.fields],
        "parts": [_with_new_keys(part, shipped) for part in task.parts],
        "review": task.review.model_dump() | rules,
        "outcome_window_days": shipped.outcome_window_days,
    }
    try:
        return Task.model_validate(task.model_dump() | gained)
    except ValidationError as error:
        raise TrainingError(
            "This model's task was edited in a way that today's clinical rules do not fit: "
            f"{describe(error)}. Make those edits in a copy of `clinfer task show {task.name}`, "
            "and give that file to `clinfer train`."
        ) from None


def _with_new_keys(field: Field, shipped: Task) -> dict[str, Any]:
    todays = shipped.field(field.name)
    spellings = {text: n for text, n in field.spellings.items() if text not in todays.qualified}
    return field.model_dump() | todays.model_dump(include=_NEW_IN_FIELDS) | {"spellings": spellings}
