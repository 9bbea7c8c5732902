"""Keeps a model's scores, and refits its probabilities and review thresholds on local cases."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from models.errors import TrainingError
from models.inference.calibration import patients_needed
from models.inference.predictor import Predictor
from models.measures.checks import FEWEST_TO_CHECK
from models.measures.rates import measure
from models.measures.verdict import classes_short_of
from models.store.card import Card, Estimate
from models.store.model import Model
from training.data.dataset import Dataset
from training.evaluation.answering import answer_rows
from training.evaluation.cross_validation import Protocol, cross_validate
from training.evaluation.model_card import auc_in_words, beats_chance, build_card, provenance
from training.fitting.calibration import calibrate, earns_ruling_out
from training.local.overlap import LearntRows, learnt_rows, trained_on
from training.local.validation import SWAPPED_LABELS, often_missing, scorable_rows, validate
from training.packaging import package
from training.train import Trained

_INHERITED = "Original cohort: "


def calibration_rows(model: Model, data: Dataset, learnt: LearntRows | None = None) -> Dataset:
    """The rows to recalibrate on. It refuses those that would give an unsafe model."""
    overlap = trained_on(model, data, learnt or learnt_rows(model))
    if overlap.is_recognised:
        raise TrainingError(
            f"{overlap.warning} Thresholds fitted on it would flag too little: recalibrate on "
            "other patients, or use `clinfer train --data`."
        )
    data = scorable_rows(model, data)
    data.require_follow_up()
    patients = dict(zip(data.task.classes, data.patients_by_class(), strict=True))
    if scarce := classes_short_of(FEWEST_TO_CHECK, patients):
        raise TrainingError(
            f"Recalibrating needs at least {FEWEST_TO_CHECK} patients of each class. "
            f"The file has {scarce}."
        )
    _require_better_than_chance(measure(data.task, answer_rows(model.predictor, data)).auc)
    return data


def _require_better_than_chance(auc: Estimate | None) -> None:
    """Recalibrating keeps the order of the cases, so it cannot mend a model that has none."""
    if auc and not beats_chance(auc):
        advice = SWAPPED_LABELS if auc.high < 0.5 else "Check the file's labels and units."
        raise TrainingError(
            f"On these cases the model is no better than chance: {auc_in_words(auc)}. "
            f"Recalibrating cannot mend that, so nothing was written. {advice} If the file is "
            "right, gather more patients, or use `clinfer train --data`."
        )


def recalibrate(
    model: Model,
    data: Dataset,
    seed: int = 0,
    protocol: Protocol | None = None,
    jobs: int = -1,
    on_fold: Callable[[], None] = lambda: None,
    learnt: LearntRows | None = None,
) -> Trained:
    data = calibration_rows(model, data, learnt)
    data = replace(data, task=data.task.unassessed_on(data.lacking_fields))
    protocol = protocol or Protocol.suited_to(data)
    refit = partial(_refitted, model.predictor, model.predictor.calibration.aims_at_sensitivity)
    predictor = refit(data, seed)
    held_out = cross_validate(data, refit, protocol, seed, jobs, on_fold)
    measured_by = f"{protocol}, on the local cases; the scores stayed fixed"
    source = model.card.provenance
    made = provenance(data, seed, source.settings).model_copy(
        update={
            "recalibrated_from": source.recalibrated_from or model.version,
            "choice": source.choice,
        }
    )
    card = build_card(_lineage(model.card), predictor, data, held_out, measured_by, made)
    _require_better_than_chance(card.quality.overall.auc)
    card = card.model_copy(
        update={
            "warnings": [*card.warnings, *_warnings(model, predictor, data)],
            "cohort": card.cohort.model_copy(
                update={"faults": [*card.cohort.faults, *_inherited_faults(model.card)]}
            ),
        }
    )
    return Trained(
        package(model.name, model.method, predictor, model.file.average_case, card), held_out
    )


def _refitted(predictor: Predictor, aims: bool, data: Dataset, seed: int) -> Predictor:
    """What is atypical stays as it was: the scorer has still seen only its training cases."""
    pipeline, every_row = predictor.pipeline, np.arange(len(data.labels))
    calibration, _ = calibrate(pipeline, [(pipeline, every_row)], data, aims, seed)
    # Not model_copy, which would carry over what was cached of the old calibration.
    kept = {name: getattr(predictor, name) for name in Predictor.model_fields}
    refitted = {"task": data.task, "calibration": calibration, "rules_out": earns_ruling_out(data)}
    return Predictor(**kept | refitted)


def _lineage(source: Card) -> str:
    if source.provenance.recalibrated_from:
        return source.method
    cohort = source.cohort
    return (
        f"{source.method} Its scores were learnt from {cohort.patients} patients of {cohort.name} "
        f"({cohort.source}; credit: {cohort.credit}; licence: {cohort.licence}). Only its "
        "probabilities and review thresholds were refitted on local cases."
    )


def _inherited_faults(source: Card) -> list[str]:
    if source.provenance.recalibrated_from:
        return [fault for fault in source.cohort.faults if fault.startswith(_INHERITED)]
    return [_INHERITED + fault for fault in source.cohort.faults]


def _warnings(source: Model, predictor: Predictor, data: Dataset) -> list[str]:
    task, warnings = data.task, []
    needed = patients_needed(task.miss_rates)
    if predictor.scarce_classes:
        wanted = [f"at least {needed[c]} with {task.classes[c]}" for c in predictor.scarce_classes]
        warnings.append(f"Unflagged answers need more local patients: {', '.join(wanted)}.")
    if absent := [name for name in often_missing(data) if name not in task.review.unassessed]:
        warnings.append(
            f"Most local cases lack {', '.join(absent)}, so it is not assessed on cases that have "
            "them."
        )
    before = validate(source, data)
    if before.verdict == "needs retraining":
        warnings.append(f"On these cases, the original model needs retraining. {before.reason}")
    return warnings
