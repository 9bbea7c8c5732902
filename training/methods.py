"""Every model that can be trained, by the name that users see."""

from collections.abc import Callable
from dataclasses import dataclass

from models.errors import TrainingError
from models.record import Floats, Ints
from models.scorers.centroid import Metric
from training.estimators.additive import AdditiveClassifier
from training.estimators.base import ScorerClassifier
from training.estimators.centroid import CentroidClassifier

PUBLIC_TASKS = (
    "breast-cytology",
    "breast-nuclei",
    "breast-recurrence",
    "mammographic-mass",
    "glaucoma",
)


@dataclass(frozen=True)
class Method:
    description: str
    estimator: Callable[[int], ScorerClassifier]
    """Makes the unfitted estimator from a seed."""
    shipped_for: tuple[str, ...] = ()
    max_rows: int | None = None
    aims_at_sensitivity: bool = False
    """With two classes, cut at the task's target sensitivity and not at the method's own point."""
    fill_training_rows: Callable[[Floats, Ints, int], Floats] | None = None
    """The method's own way to complete standardised columns, given patients and a seed.
    Prediction then fills by linear regression on the rows so completed."""


def _centroid(metric: Metric) -> Method:
    return Method(
        f"Nearest centroid by {metric} distance, on standardised fields (Takcı 2016).",
        lambda seed: CentroidClassifier(metric),
        PUBLIC_TASKS,
    )


METHODS = {
    "additive": Method(
        "Penalised logistic model whose log-odds are a sum of one curve per field.",
        lambda seed: AdditiveClassifier(),
        PUBLIC_TASKS,
        aims_at_sensitivity=True,
    ),
    "centroid-euclidean": _centroid("euclidean"),
    "centroid-manhattan": _centroid("manhattan"),
    "centroid-cosine": _centroid("cosine"),
}


def find_method(name: str, rows: int = 0) -> Method:
    if name not in METHODS:
        raise TrainingError(f"Unknown model. Use one of: {', '.join(METHODS)}.")
    method = METHODS[name]
    if method.max_rows and rows > method.max_rows:
        raise TrainingError(
            f"{name} trains on at most {method.max_rows:,} rows, and there are {rows:,}. "
            "Use --model additive, which has no such limit."
        )
    return method
