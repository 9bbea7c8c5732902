"""Adds to a shipped model's card what `clinfer evaluate` finds on other hospitals' public data."""

from dataclasses import replace

import numpy as np

from models.measures.rates import measure
from models.record import Floats, Mask
from models.store.card import Measures, OutsideResult, Subgroup
from models.store.model import Model
from training.data import downloads
from training.data.dataset import Dataset
from training.data.outside import nottingham_index_of_gbsg
from training.evaluation.answering import answer_rows
from training.local.validation import validate
from training.packaging import amended

_BIOPSY_FROM = 4
_POOR_PROGNOSIS_OVER = 5.4
_NEED_NO_PROBABILITY = {
    "accuracy",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "auc",
    "harrell_c",
}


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
        beside=_what_clinicians_have(model, data),
    )


def _what_clinicians_have(model: Model, data: Dataset) -> Subgroup | None:
    if "birads" in data.task.field_names:
        grade = data.values[:, data.task.field_names.index("birads")]
        return _alone("BI-RADS alone, positive from 4", grade, grade >= _BIOPSY_FROM, model, data)
    if data.sha256 == downloads.GBSG.sha256:
        index = nottingham_index_of_gbsg()
        name = f"Nottingham Prognostic Index, positive over {_POOR_PROGNOSIS_OVER}"
        return _alone(name, index, index > _POOR_PROGNOSIS_OVER, model, data)
    return None


def _alone(name: str, score: Floats, is_positive: Mask, model: Model, data: Dataset) -> Subgroup:
    """Such a score ranks the cases and has a cut, but gives no probability and no flag."""
    answers = answer_rows(model.predictor, data)
    rank = score[answers.case] / score[answers.case].max()
    by_score = replace(
        answers,
        answer=is_positive[answers.case].astype(np.intp),
        probabilities=np.column_stack([1 - rank, rank]),
    )
    kept = measure(data.task, by_score).model_dump(include={"rows", *_NEED_NO_PROBABILITY})
    return Subgroup(name=name, measures=Measures(**kept))
