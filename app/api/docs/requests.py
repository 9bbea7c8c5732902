"""Gives each route a request that works as it stands, for the tasks that this site serves.

Every case in them is marked as made up, so that trying one never reaches a report.
"""

import csv
import io
from typing import Any

from models.identity import EXAMPLE_REFERENCE
from models.store.catalog import Catalog
from models.tasks.task import Task

Json = dict[str, Any]

# swagger/start.js puts the id of a new made-up prediction in its place.
PLACEHOLDER_ID = "00000000-0000-7000-8000-000000000000"
PROFILE = 'map = ["Pressure=iop"]\ndecimal = "comma"\n'

_USUAL_TASK = "glaucoma"


def prediction(task: Task) -> Json:
    return {"task": task.name, "example": True, "features": task.example}


def batch(task: Task) -> Json:
    return {"task": task.name, "cases": [{"example": True, "features": task.example}]}


def table(task: Task) -> str:
    """A column for every field, or the reader would ask about those that have none."""
    has_parts = {field.name: task.example.keys() & field.mean_of for field in task.inputs}
    names = [f.name for f in task.fields if not has_parts[f.name]]
    row = {"reference": EXAMPLE_REFERENCE} | dict.fromkeys(names, "") | task.example
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([row, row.values()])
    return text.getvalue()


def add_request_examples(operations: dict[str, Json], catalog: Catalog) -> None:
    """`operations` are by their ids."""
    served = [task for task in catalog.tasks.values() if catalog.models[task.name]]
    shown = [task for task in served if task.example]
    shown.sort(key=lambda task: task.name != _USUAL_TASK)
    for operation_id, make in {"predict": prediction, "predict_batch": batch}.items():
        _content(operations[operation_id])["examples"] = {
            task.name: {"summary": f"{task.title} (a made-up case)", "value": make(task)}
            for task in shown
        }
    task = (shown or served)[0]
    outcome: Json = {"prediction": PLACEHOLDER_ID, "label": task.classes[-1]}
    if task.horizon_months:
        outcome["months"] = task.horizon_months / 2
    bodies = {
        "predict_file": table(task),
        "preview_file": table(task),
        "read_profile": PROFILE,
        "search_predictions": {"task": task.name, "since": "2026-01-01", "limit": 10},
        "post_outcomes": {"task": task.name, "outcomes": [outcome]},
        "acknowledge_alarm": {"alarm": "shift-iop-1234"},
    }
    for operation_id, body in bodies.items():
        content = _content(operations[operation_id])
        content["example"] = body
        if "task" in (keys := content["schema"].get("properties", {})):
            is_optional = "null" in keys["task"]["type"]
            keys["task"]["enum"] = [*catalog.tasks, *[None] * is_optional]
    choices = {
        "task": [*catalog.tasks],
        "model": [*dict.fromkeys(model.name for model in catalog.all_models())],
    }
    values = {"task": task.name, "model": catalog.default_model(task.name), "id": PLACEHOLDER_ID}
    for operation in operations.values():
        for parameter in operation.get("parameters", []):
            name = parameter["name"]
            if name in choices:
                parameter["schema"] = {"type": "string", "enum": choices[name]}
            # Named examples are a route's own choice, which the list now offers.
            if name in values and (parameter.pop("examples", None) or parameter["required"]):
                parameter["example"] = values[name]


def _content(operation: Json) -> Json:
    [content] = operation["requestBody"]["content"].values()
    described: Json = content
    return described
