"""Assembles a model's card, with the warnings that its own figures call for."""

import platform
from importlib.metadata import version
from typing import Any

from models.inference.calibration import conformal_rank
from models.inference.predictor import Predictor
from models.store.card import Card, Provenance, Quality
from training.data.dataset import Dataset

_LIBRARIES = ("clinfer", "numpy", "scipy", "scikit-learn")
_WEAK_AUC = 0.75


def provenance(data: Dataset, seed: int, settings: dict[str, Any]) -> Provenance:
    return Provenance(
        data_sha256=data.sha256,
        seed=seed,
        libraries={"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        settings={k: v if isinstance(v, int | float) else str(v) for k, v in settings.items()},
    )


def build_card(
    method: str, predictor: Predictor, data: Dataset, quality: Quality, made: Provenance
) -> Card:
    return Card(
        method=method,
        warnings=_warnings(predictor, quality),
        cohort=data.cohort(),
        quality=quality,
        provenance=made,
    )


def _warnings(predictor: Predictor, quality: Quality) -> list[str]:
    task, overall, baseline = predictor.task, quality.overall, quality.baseline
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
    if overall.auc and overall.auc.value < _WEAK_AUC:
        warnings.append(
            f"It separates the classes only weakly: AUC {overall.auc.value:.2f} "
            f"({overall.auc.low:.2f} to {overall.auc.high:.2f}), where 0.5 is chance."
        )
    if overall.accuracy and baseline.accuracy and overall.accuracy.low <= baseline.accuracy.value:
        warnings.append("It is not clearly more accurate than always giving the commonest class.")
    return warnings


def _scarce_in_folds(predictor: Predictor) -> bool:
    """A fold holds out a tenth of the patients, or a fifth in a large data set."""
    in_a_fold = [patients * 4 // 5 for patients in predictor.calibration.patients]
    return not all(map(conformal_rank, predictor.task.miss_rates, in_a_fold, in_a_fold))
