"""Trains one model, with its full evaluation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from models.inference.explanation import AverageCase
from models.inference.predictor import Predictor
from models.store.model import Model
from training.data.dataset import Dataset
from training.evaluation.cross_validation import (
    HeldOutAnswers,
    Protocol,
    cross_validate_beside,
    fit_by,
)
from training.evaluation.model_card import build_card, provenance
from training.fitting.predictor import fit_average_case, fit_predictor
from training.methods import find_method
from training.packaging import package


@dataclass(frozen=True)
class Trained:
    model: Model
    held_out: HeldOutAnswers


def train(
    data: Dataset,
    name: str,
    seed: int = 0,
    protocol: Protocol | None = None,
    jobs: int = -1,
    on_fold: Callable[[], None] = lambda: None,
) -> Trained:
    method = find_method(name, len(data.labels))
    data.require_trainable()
    protocol = protocol or Protocol.suited_to(data)

    def fit_whole() -> tuple[Predictor, AverageCase, dict[str, Any]]:
        predictor, estimator = fit_predictor(data, method, seed)
        return predictor, fit_average_case(predictor.pipeline, data, seed), estimator.chosen()

    (predictor, average_case, chosen), held_out = cross_validate_beside(
        fit_whole, data, fit_by(name), protocol, seed, jobs, on_fold
    )
    made = provenance(data, seed, chosen)
    card = build_card(method.description, predictor, data, held_out, str(protocol), made)
    return Trained(package(name, name, predictor, average_case, card), held_out)
