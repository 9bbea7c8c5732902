"""Turns a fitted predictor into a model file, and writes it safely."""

from pathlib import Path
from typing import Any

import numpy as np

from models.inference.explanation import AverageCase
from models.inference.predictor import Predictor
from models.output import replacing
from models.store.artifact import dump_model, load_model
from models.store.card import Card
from models.store.model import Model, ModelFile
from models.tasks.field import as_features


def package(
    name: str, method: str, predictor: Predictor, average_case: AverageCase, card: Card
) -> Model:
    """The model as a server would load it."""
    cases = _made_up_cases(predictor)
    task = predictor.task
    if not task.example:
        task = task.model_copy(update={"example": cases[0]})
    predictor = predictor.model_copy(update={"task": task})
    file = ModelFile(
        name=name,
        method=method,
        predictor=predictor,
        average_case=average_case,
        card=card,
        self_tests=[],
    )
    return load_model(dump_model(file, [task.example, *cases]), f"The new {name} model")


def amended(model: Model, *, name: str | None = None, card: Card | None = None) -> Model:
    """The same predictor under another name or card, and so with another version."""
    file = model.file.model_copy(update={"name": name or model.name, "card": card or model.card})
    cases = [self_test.features for self_test in file.self_tests]
    return load_model(dump_model(file, cases), f"The new {file.name} model")


def _made_up_cases(predictor: Predictor) -> list[dict[str, Any]]:
    """Draws from the imputer's distribution, complete and with gaps. None is a patient."""
    task, imputer = predictor.task, predictor.pipeline.imputer
    generator = np.random.default_rng(0)
    nothing = imputer.fill(np.full((1, len(task.fields)), np.nan))
    drawn = imputer.draw(nothing, generator.standard_normal((3, len(imputer.knee))))
    cases = [as_features(task.fields, row) for row in drawn.tolist()]
    by_need = sorted(task.field_names, key=lambda name: name not in task.needs_one_of)
    for case, kept in zip(cases[1:], (len(by_need) - 1, len(by_need) // 2), strict=True):
        for name in by_need[max(kept, task.min_fields) :]:
            del case[name]
    return cases


def write_model(model: Model, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(model.content)
