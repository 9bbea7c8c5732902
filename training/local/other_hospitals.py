"""Adds to a shipped model's card what `clinfer evaluate` finds on other hospitals' public data."""

from dataclasses import replace

import numpy as np

from models.measures.rates import measure
from models.store.card import Measures, OutsideResult, Subgroup
from models.store.model import Model
from training.data.dataset import Dataset
from training.evaluation.answering import answer_rows
from training.local.validation import validate
from training.packaging import amended

_BIOPSY_FROM = 4
_NEED_NO_PROBABILITY = {"accuracy", "sensitivity", "specificity", "ppv", "npv", "auc"}


def with_outside_results(model: Model, cohorts: list[Dataset]) -> Model:
    """The model is finished before it meets them, so nothing is fitted or tuned on them."""
    results = [outside_result(model, cohort) for cohort in cohorts]
    return amended(model, card=model.card.model_copy(update={"other_hospitals": results}))


def outside_result(model: Model, data: Dataset) -> OutsideResult:
    validation = validate(model, data)
    failed = [check.fault for check in validation.checks if check.result == "failed"]
    return OutsideResult(
        cohort=validation.cohort,
        data_sha256=validation.data_sha256,
        measures=validation.local.overall,
        verdict=validation.verdict,
        faults=list(dict.fromkeys(failed)),
        beside=_birads_alone(model, data) if "birads" in data.task.field_names else None,
    )


def _birads_alone(model: Model, data: Dataset) -> Subgroup:
    """The grade ranks the cases and calls for a biopsy, but gives no probability and no flag."""
    answers = answer_rows(model.predictor, data)
    grade = data.values[answers.case, data.task.field_names.index("birads")]
    rank = grade / grade.max()
    by_grade = replace(
        answers,
        answer=(grade >= _BIOPSY_FROM).astype(np.intp),
        probabilities=np.column_stack([1 - rank, rank]),
    )
    kept = measure(data.task, by_grade).model_dump(include={"rows", *_NEED_NO_PROBABILITY})
    return Subgroup(name="BI-RADS alone, positive from 4", measures=Measures(**kept))
