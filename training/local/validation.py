"""Measures a served model on a site's own labelled cases."""

from dataclasses import replace
from typing import Literal

import numpy as np

from models.errors import TrainingError
from models.record import Record
from models.store.card import Cohort, Measures, Quality
from models.store.model import Model
from training.data.dataset import Dataset
from training.measures.checks import Check, run_checks
from training.measures.outcomes import AS_RECORDED, outcomes_of
from training.measures.quality import assess
from training.measures.shift import FieldShift, field_shifts, fitted_on
from training.measures.verdict import FEWEST_TO_CHECK, Verdict, decide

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
    """Empty when a class has too few patients."""
    fields: list[FieldShift]


def validate(model: Model, data: Dataset) -> Validation:
    already_seen = fitted_on(model, data)
    data = scorable_rows(model, data)
    outcomes = outcomes_of(model.predictor, data.given, np.arange(len(data.labels)))
    local = assess(data, {AS_RECORDED: outcomes}, "the served model, unchanged, on local cases")
    enough = min(data.patients_by_class()) >= FEWEST_TO_CHECK
    checks = run_checks(model, data, outcomes, local.overall) if enough else []
    verdict, reason = decide(checks, data, already_seen)
    warnings = [SEEN_BEFORE] if already_seen else []
    if enough and local.overall.auc and local.overall.auc.high < 0.5:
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
        verdict=verdict,
        reason=reason,
        warnings=[*warnings, *(f"From the model's card: {own}" for own in model.card.warnings)],
        own_training_data=already_seen,
        data_sha256=data.sha256,
        cohort=data.cohort(),
        local=local,
        card=model.card.quality.overall,
        checks=checks,
        fields=field_shifts(model, data),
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
