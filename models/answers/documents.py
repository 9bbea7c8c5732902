"""Answers as the JSON documents that callers get and the audit trail keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from models.answers.route import Answers, answer
from models.errors import Fault
from models.inference.explanation import Explanation, explain
from models.review.flags import Flag
from models.scorers.centroid import Metric
from models.store.model import Model
from models.tasks.task import Task
from models.tasks.validation import Checked, Features


class Scores(TypedDict):
    metric: Metric
    distance: dict[str, float]
    similarity: dict[str, float]


# A task with a band adds `<field>_band`. The service adds the last three keys.
Answer = TypedDict(
    "Answer",
    {
        "task": str,
        "model": str,
        "model_version": str,
        "class": str,
        "probabilities": dict[str, float],
        "threshold": NotRequired[float],
        "review": list[Flag],
        "scores": Scores,
        "imputed": dict[str, float | int | str],
        "explanation": NotRequired[Explanation],
        "id": NotRequired[str],
        "reference": NotRequired[str | None],
        "latency_ms": NotRequired[float],
    },
)


@dataclass(slots=True)
class Refused:
    """Stands in place of the answer to a case that cannot be scored."""

    faults: list[Fault]


def answer_cases(
    model: Model, cases: Sequence[Features], explained: Sequence[bool] = ()
) -> list[Answer | Refused]:
    """Checks and answers cases that give their values by name."""
    checked = model.validator.read(cases)
    return as_documents(model, checked, answer(model.predictor, checked, worded=True), explained)


def as_documents(
    model: Model, checked: Checked, answers: Answers, explained: Sequence[bool] = ()
) -> list[Answer | Refused]:
    """One for each checked case. `answers` are worded, and `explained` goes by position."""
    documents: list[Answer | Refused] = [*_documents(model, answers)]
    for row in sorted(checked.faults):
        documents.insert(row, Refused(checked.faults[row]))
    for row in compress(range(len(documents)), explained):
        if not isinstance(document := documents[row], Refused):
            document["explanation"] = explain(
                model.predictor, model.file.average_case, checked.values[row], checked.given[row]
            )
    return documents


def _documents(model: Model, answers: Answers) -> list[Answer]:
    assert answers.flags is not None
    assert answers.distance is not None
    assert answers.similarity is not None
    task, metric = model.task, model.predictor.centroids.metric
    classes, task_name, model_name, version = task.classes, task.name, model.name, model.version
    by_class = np.concatenate([answers.probabilities, answers.distance, answers.similarity], axis=1)
    triples = iter(_by_class(classes, by_class.ravel().tolist()))
    documents: list[Answer] = [
        {
            "task": task_name,
            "model": model_name,
            "model_version": version,
            "class": classes[position],
            "probabilities": next(triples),
            "threshold": threshold,
            "review": flags,
            "scores": {"metric": metric, "distance": next(triples), "similarity": next(triples)},
            "imputed": filled,
        }
        for position, threshold, flags, filled in zip(
            answers.answer.tolist(),
            [0.0] * len(by_class) if answers.threshold is None else answers.threshold.tolist(),
            answers.flags,
            _imputed(task, answers),
            strict=True,
        )
    ]
    if answers.threshold is None:
        for document in documents:
            del document["threshold"]
    _add_bands(task, answers, documents)
    return documents


def _by_class(classes: list[str], numbers: list[float]) -> list[dict[str, float]]:
    """Each run of `numbers`, with one for each class, as a dictionary."""
    runs = zip(*[iter(numbers)] * len(classes), strict=True)
    if len(classes) == 2:  # A literal is several times as quick.
        first, second = classes
        return [{first: one, second: other} for one, other in runs]
    return [dict(zip(classes, run, strict=True)) for run in runs]


def _imputed(task: Task, answers: Answers) -> list[dict[str, float | int | str]]:
    """Each case's missing fields, with the values that were used."""
    names, shown = task.field_names, task.shown
    by_case: list[dict[str, float | int | str]] = [{} for _ in range(len(answers.values))]
    rows, columns = answers.missing.nonzero()
    numbers = answers.values[rows, columns].tolist()
    for row, column, number in zip(rows.tolist(), columns.tolist(), numbers, strict=True):
        by_case[row][names[column]] = shown[column](number)
    return by_case


def _add_bands(task: Task, answers: Answers, documents: list[Answer]) -> None:
    if not (band := task.band) or band.field not in task.field_names:
        return
    column = task.field_names.index(band.field)
    values, missing = answers.values[:, column].tolist(), answers.missing[:, column].tolist()
    for document, value, absent in zip(documents, values, missing, strict=True):
        if not absent and document["class"] == band.when_class:
            cast(dict[str, object], document)[band.key] = band.of(value)


def band_of(task: Task, document: Answer) -> str | None:
    return cast(str | None, document.get(task.band.key)) if task.band else None
