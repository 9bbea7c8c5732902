"""Assembles a model's card, with the warnings that its own figures call for."""

import platform
from importlib.metadata import version
from typing import Any

from models.inference.calibration import scarce_classes
from models.inference.predictor import Predictor
from models.measures.labelled import LabelledAnswers
from models.measures.quality import brier_over_baseline
from models.store.card import Card, Estimate, Provenance, Quality
from models.tasks.task import Task
from training.data.dataset import Dataset
from training.evaluation.cross_validation import HeldOutAnswers

_LIBRARIES = ("clinfer", "numpy", "scipy", "scikit-learn")
_WEAK_AUC = 0.75
_UNUSED = (
    "It was trained without these, and does not use them: {}. A case that has one is accepted, "
    "checked for warning signs, and flagged."
)
_UNASSESSED = (
    "It was calibrated on cases without these: {}. A case that has one is scored with it, and "
    "flagged as not assessed."
)


def provenance(data: Dataset, seed: int, settings: dict[str, Any]) -> Provenance:
    return Provenance(
        data_sha256=data.sha256,
        seed=seed,
        libraries={"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        settings={k: v if isinstance(v, int | float) else str(v) for k, v in settings.items()},
    )


def build_card(
    method: str,
    predictor: Predictor,
    data: Dataset,
    held_out: HeldOutAnswers,
    protocol: str,
    made: Provenance,
) -> Card:
    quality = held_out.quality(data, protocol)
    return Card(
        method=method,
        warnings=[*data.origin.warnings, *_warnings(predictor, quality, held_out.as_recorded)],
        cohort=data.cohort(),
        quality=quality,
        provenance=made,
    )


def beats_chance(auc: Estimate) -> bool:
    return auc.low > 0.5


def auc_in_words(auc: Estimate) -> str:
    return f"AUC {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f}), where 0.5 is chance"


def _warnings(predictor: Predictor, quality: Quality, held_out: LabelledAnswers) -> list[str]:
    task, auc = predictor.task, quality.overall.auc
    warnings = [
        f"It rests on only {predictor.calibration.patients[index]} patients with "
        f"{task.classes[index]}, too few to hold a miss rate of {task.miss_rates[index]:.0%}. "
        "Every answer is flagged as ambiguous."
        for index in predictor.scarce_classes
    ]
    if not warnings and _scarce_in_folds(predictor):
        warnings.append(
            "It has only just enough patients to give unflagged answers. Its folds can have too "
            "few and flag every case, so it may flag less, and miss more, than this card shows."
        )
    warnings += _about_lacking_fields(task)
    if auc and not beats_chance(auc):
        warnings.append(f"It is no better than chance: {auc_in_words(auc)}. Do not use it.")
    elif auc and auc.value < _WEAK_AUC:
        warnings.append(f"It separates the classes only weakly: {auc_in_words(auc)}.")
    # Not by accuracy, which a cut at a high sensitivity gives up on purpose.
    if len(held_out) and brier_over_baseline(held_out).high >= 0:
        warnings.append(
            "By Brier score, its probabilities are not clearly better than giving everyone the "
            "cohort's average risk."
        )
    return warnings


def _about_lacking_fields(task: Task) -> list[str]:
    warnings = [
        text.format("; ".join(field.label for field in fields))
        for fields, text in (
            (task.unused, _UNUSED),
            ([*map(task.field, task.review.unassessed)], _UNASSESSED),
        )
        if fields
    ]
    needs = zip(task.review.ruling_out_needs, task.examinations, strict=True)
    if lacking := [examination for examination, names in needs if not names]:
        warnings.append(f"It never rules disease out, since that needs {' and '.join(lacking)}.")
    return warnings


def _scarce_in_folds(predictor: Predictor) -> bool:
    """A fold holds out a tenth of the patients, or a fifth in a large data set."""
    in_a_fold = [patients * 4 // 5 for patients in predictor.calibration.patients]
    return bool(scarce_classes(predictor.task.miss_rates, in_a_fold))
