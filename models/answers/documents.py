"""Answers as the JSON documents that callers get and the audit trail keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NotRequired, cast
from weakref import WeakKeyDictionary

import numpy as np
import orjson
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
    texts = as_json(model, checked, answer(model.predictor, checked, worded=True), explained)
    return [text if isinstance(text, Refused) else orjson.loads(text) for text in texts]


def as_json(
    model: Model, checked: Checked, answers: Answers, explained: Sequence[bool] = ()
) -> list[bytes | Refused]:
    """An `Answer` for each checked case. `answers` are worded, and `explained` goes by position."""
    texts = _written(model, answers)
    _add_bands(model.task, answers, texts)
    results = cast(list[bytes | Refused], texts)
    for row in sorted(checked.faults):
        results.insert(row, Refused(checked.faults[row]))
    for row in compress(range(len(results)), explained):
        if isinstance(text := results[row], bytes):
            explanation = explain(
                model.predictor, model.file.average_case, checked.values[row], checked.given[row]
            )
            results[row] = _extended(text, {"explanation": explanation})
    return results


def _extended(text: bytes, members: dict[str, object]) -> bytes:
    """A JSON object, with more members at its end."""
    return b"%b,%b" % (text[:-1], orjson.dumps(members)[1:])


class _Form:
    """What all of a model's answers share, written once, with a hole for each thing that varies.

    To fill one in is quicker than to build each answer's dictionaries and write those.
    """

    def __init__(self, model: Model) -> None:
        hole = orjson.Fragment(b"\0")  # Anywhere else in JSON, it would be escaped.
        by_class = dict.fromkeys(model.task.classes, hole)
        has_threshold = model.predictor.calibration.threshold is not None
        metric = model.predictor.centroids.metric
        blank = {
            "task": model.task.name,
            "model": model.name,
            "model_version": model.version,
            "class": hole,
            "probabilities": by_class,
            **({"threshold": hole} if has_threshold else {}),
            "review": hole,
            "scores": {"metric": metric, "distance": by_class, "similarity": by_class},
            "imputed": hole,
        }
        self.fill = orjson.dumps(blank).replace(b"%", b"%%").replace(b"\0", b"%b").__mod__
        self.classes = [orjson.dumps(name) for name in model.task.classes]


_FORMS: WeakKeyDictionary[Model, _Form] = WeakKeyDictionary()


def _written(model: Model, answers: Answers) -> list[bytes]:
    assert answers.flags is not None
    assert answers.distance is not None
    assert answers.similarity is not None
    form = _FORMS.get(model) or _FORMS.setdefault(model, _Form(model))
    threshold = [] if answers.threshold is None else [answers.threshold[:, None]]
    numbers = np.concatenate(
        [answers.probabilities, *threshold, answers.distance, answers.similarity], axis=1
    )
    cells = iter(orjson.dumps(numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b","))
    holes = zip(
        map(form.classes.__getitem__, answers.answer.tolist()),
        *[cells] * (len(form.classes) + len(threshold)),  # Each takes the next cell.
        map(orjson.dumps, answers.flags),
        *[cells] * (2 * len(form.classes)),
        map(orjson.dumps, _imputed(model.task, answers)),
        strict=False,
    )
    return list(map(form.fill, holes))


def _imputed(task: Task, answers: Answers) -> list[dict[str, float | int | str]]:
    """Each case's missing fields, with the values that were used."""
    names, shown = task.field_names, task.shown
    by_case: list[dict[str, float | int | str]] = [{} for _ in range(len(answers.values))]
    rows, columns = answers.missing.nonzero()
    numbers = answers.values[rows, columns].tolist()
    for row, column, number in zip(rows.tolist(), columns.tolist(), numbers, strict=True):
        by_case[row][names[column]] = shown[column](number)
    return by_case


def _add_bands(task: Task, answers: Answers, texts: list[bytes]) -> None:
    if not (band := task.band) or band.field not in task.field_names:
        return
    column, banded = task.field_names.index(band.field), task.classes.index(band.when_class)
    values, missing = answers.values[:, column].tolist(), answers.missing[:, column].tolist()
    for row, position in enumerate(answers.answer.tolist()):
        if position == banded and not missing[row]:
            texts[row] = _extended(texts[row], {band.key: band.of(values[row])})


def band_of(task: Task, document: Answer) -> str | None:
    return cast(str | None, document.get(task.band.key)) if task.band else None
