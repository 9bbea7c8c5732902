"""Trains one model, with its full evaluation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from models.inference.explanation import AverageCase
from models.inference.predictor import Predictor
from models.store.card import Choice
from models.store.catalog import CHALLENGER
from models.store.model import Model
from training.data.dataset import Dataset
from training.evaluation.cross_validation import (
    HeldOutAnswers,
    Protocol,
    cross_validate_beside,
    fit_by,
)
from training.evaluation.model_card import build_card, provenance
from training.fitting.choice import fit_chosen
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
    choice: Choice | None = None,
) -> Trained:
    """`choice` is the one that was made on these same rows, if any.

    A method that won it may have been lucky on them, so each fold then makes the choice afresh.
    The usual default would have been trained anyway, and is measured as it is.
    """
    method = find_method(name, len(data.labels))
    data.require_trainable()
    protocol = protocol or Protocol.suited_to(data)
    fit, measured_by = fit_by(name), str(protocol)
    if choice and name == choice.chosen == CHALLENGER:
        fit, measured_by = fit_chosen, f"{protocol}, the choice of method too"

    def fit_whole() -> tuple[Predictor, AverageCase, dict[str, Any]]:
        predictor, estimator = fit_predictor(data, method, seed)
        return predictor, fit_average_case(predictor.pipeline, data, seed), estimator.chosen()

    (predictor, average_case, chosen), held_out = cross_validate_beside(
        fit_whole, data, fit, protocol, seed, jobs, on_fold
    )
    made = provenance(data, seed, chosen).model_copy(update={"choice": choice})
    card = build_card(method.description, predictor, data, held_out, measured_by, made)
    return Trained(package(name, name, predictor, average_case, card), held_out)
