"""A model's answers to named cases, in the shape that the contract gives."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from models.errors import Fault
from models.inference.explanation import explain as explanation_of
from models.inference.predictor import CHUNK_ROWS, Predictions
from models.inference.review import review
from models.store.model import Model
from models.tasks.task import Task
from models.tasks.validation import Features

Answer = dict[str, Any]


def answer_cases(
    model: Model, cases: Sequence[Features], explain: Sequence[bool] = ()
) -> list[Answer | list[Fault]]:
    """Each case's answer, or its faults. `explain` says, by position, which to explain."""
    checked = model.validator.read(cases)
    results: list[Any] = []
    for values, parts in checked.valid_chunks(CHUNK_ROWS):
        results += _answers(model, model.predictor.predict(values, parts))
    if checked.faults:
        answers = iter(results)
        results = [checked.faults.get(row) or next(answers) for row in range(len(cases))]
    for row, wanted in enumerate(explain):
        if wanted and row not in checked.faults:
            results[row]["explanation"] = explanation_of(
                model.predictor, model.file.reference, checked.values[row]
            )
    return results


def _answers(model: Model, found: Predictions) -> list[Answer]:
    task, centroids = model.task, model.predictor.centroids
    classes = task.classes
    name, method, version, metric = task.name, model.name, model.version, centroids.metric
    by_class = np.concatenate(
        [found.probabilities, centroids.distance(found.x), centroids.similarity(found.x)], axis=1
    )
    triples = iter(_by_class(classes, by_class.ravel().tolist()))
    answers = [
        {
            "task": name,
            "model": method,
            "model_version": version,
            "class": classes[answer],
            "probabilities": next(triples),
            "threshold": threshold,
            "review": flags,
            "scores": {"metric": metric, "distance": next(triples), "similarity": next(triples)},
            "imputed": filled,
        }
        for answer, threshold, flags, filled in zip(
            found.answer.tolist(),
            repeat(None) if found.threshold is None else found.threshold.tolist(),
            review(model.predictor, found),
            _imputed(task, found),
            strict=False,
        )
    ]
    if found.threshold is None:
        for answer in answers:
            del answer["threshold"]
    _add_bands(task, found, answers)
    return answers


def _by_class(classes: list[str], numbers: list[float]) -> list[dict[str, float]]:
    """Each run of `numbers`, with one for each class, as a dictionary."""
    runs = zip(*[iter(numbers)] * len(classes), strict=True)
    if len(classes) == 2:  # A literal is several times as quick.
        first, second = classes
        return [{first: one, second: other} for one, other in runs]
    return [dict(zip(classes, run, strict=True)) for run in runs]


def _imputed(task: Task, found: Predictions) -> list[dict[str, float | int | str]]:
    """Each case's missing fields, with the values that were used."""
    filling, names, shown = found.filling, task.field_names, task.shown
    by_case: list[dict[str, float | int | str]] = [{} for _ in range(len(filling.values))]
    rows, columns = filling.missing.nonzero()
    numbers = filling.values[rows, columns].tolist()
    for row, column, number in zip(rows.tolist(), columns.tolist(), numbers, strict=True):
        by_case[row][names[column]] = shown[column](number)
    return by_case


def _add_bands(task: Task, found: Predictions, answers: list[Answer]) -> None:
    if not (band := task.band):
        return
    column = task.field_names.index(band.field)
    values, missing = found.filling.values[:, column], found.filling.missing[:, column]
    for answer, value, absent in zip(answers, values.tolist(), missing.tolist(), strict=True):
        if not absent and answer["class"] == band.when_class:
            answer[f"{band.field}_band"] = band.of(value)


def same_answer(first: object, second: object, tolerance: float = 1e-9) -> bool:
    """Whether two answers differ by no more than rounding does between machines."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(
            same_answer(value, second[key], tolerance) for key, value in first.items()
        )
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same_answer, first, second, repeat(tolerance)))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return abs(first - second) <= tolerance * max(1, abs(first))
    return first == second
