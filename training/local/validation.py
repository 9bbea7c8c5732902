"""Measures a served model on a site's own labelled cases."""

from dataclasses import replace
from typing import Literal

import numpy as np

from models.errors import TrainingError
from models.measures.checks import Check
from models.measures.shift import FieldShift, field_shifts
from models.measures.verdict import judge
from models.record import Record
from models.store.card import Cohort, Measures, Quality, Verdict
from models.store.model import Model
from training.data.dataset import Dataset
from training.evaluation.answering import answer_rows
from training.evaluation.overlap import fitted_on

SEEN_BEFORE = (
    "This file is the model's own training data, so the model does better on it than it will on "
    "new patients."
)
_OFTEN_MISSING = 0.5


class Validation(Record):
    """What `clinfer evaluate --json` prints."""

    format: Literal[1] = 1
    task: str
    model: str
    model_version: str
    verdict: Verdict
    reason: str
    warnings: list[str]
    own_training_data: bool
    data_sha256: str
    cohort: Cohort
    local: Quality
    card: Measures
    checks: list[Check]
    fields: list[FieldShift]


def validate(model: Model, data: Dataset) -> Validation:
    already_seen = fitted_on(model, data)
    data = scorable_rows(model, data)
    answers = answer_rows(model.predictor, data)
    protocol = "the served model, unchanged, on local cases"
    judged = judge(model, answers, protocol, data.ages, already_seen)
    warnings = [SEEN_BEFORE] if already_seen else []
    if (auc := judged.local.overall.auc) and auc.high < 0.5:
        warnings.append("The model does worse than chance. Are the file's labels swapped?")
    if absent := often_missing(data):
        warnings.append(
            f"Most cases lack {', '.join(absent)}. Compare with the card's results with fields "
            "missing: retraining does not make up for what is not measured."
        )
    return Validation(
        task=model.task.name,
        model=model.name,
        model_version=model.version,
        verdict=judged.verdict,
        reason=judged.reason,
        warnings=[*warnings, *(f"From the model's card: {line}" for line in model.card.warnings)],
        own_training_data=already_seen,
        data_sha256=data.sha256,
        cohort=data.cohort(),
        local=judged.local,
        card=model.card.quality.overall,
        checks=judged.checks,
        fields=field_shifts(model, data.values, data.labels, data.patients),
    )


def scorable_rows(model: Model, data: Dataset) -> Dataset:
    """The rows that the server would answer, with a note of those that it would refuse."""
    scorable = model.validator.scorable(~np.isnan(data.values))
    if scorable.all():
        return data
    if not scorable.any():
        raise TrainingError("No row has enough of this task's fields to be scored.")
    note = f"{(~scorable).sum()} row(s) with too few fields to be scored."
    return replace(data.rows(scorable), set_aside=[*data.set_aside, note])


def often_missing(data: Dataset) -> list[str]:
    shares = zip(data.task.field_names, np.isnan(data.values).mean(axis=0), strict=True)
    return [name for name, share in shares if share > _OFTEN_MISSING]
