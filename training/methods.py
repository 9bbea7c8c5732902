"""Lists every method that a model can be trained by, under the name that users see."""

from collections.abc import Callable
from dataclasses import dataclass

from models.errors import TrainingError
from models.record import Floats, Ints
from models.scorers.centroid import Metric
from training.estimators.additive import AdditiveClassifier
from training.estimators.base import ScorerClassifier
from training.estimators.boosted import BoostedClassifier
from training.estimators.centroid import CentroidClassifier
from training.estimators.fish_forest import FishForestClassifier
from training.estimators.h_svm import HSvmClassifier
from training.estimators.kmeans_knn_svm import KMeansKnnSvmClassifier, kmeans_knn_fill
from training.estimators.kmeans_tree import KMeansTreeClassifier

PUBLIC_TASKS = (
    "breast-cytology",
    "breast-nuclei",
    "breast-recurrence",
    "breast-prognosis",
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
        # A distance cannot follow a risk that is high at both ends of age.
        tuple(task for task in PUBLIC_TASKS if task != "breast-prognosis"),
    )


METHODS = {
    "additive": Method(
        "Penalised logistic model whose log-odds are a sum of one curve per field.",
        lambda seed: AdditiveClassifier(),
        PUBLIC_TASKS,
        aims_at_sensitivity=True,
    ),
    "boosted": Method(
        "Gradient-boosted trees, whose log-odds can step sharply and depend on fields together.",
        lambda seed: BoostedClassifier(random_state=seed),
        aims_at_sensitivity=True,
    ),
    "centroid-euclidean": _centroid("euclidean"),
    "centroid-manhattan": _centroid("manhattan"),
    "centroid-cosine": _centroid("cosine"),
    "h-svm": Method(
        "RBF SVM on a case's memberships of Ward clusters of each class (Yu, Fan, Zhu and Xiong).",
        lambda seed: HSvmClassifier(random_state=seed),
        ("breast-nuclei",),
        max_rows=20_000,
    ),
    "kmeans-knn-svm": Method(
        "Linear SVM, with gaps filled by KNN within k-means clusters in training and by linear "
        "regression in prediction (Deng 2021).",
        lambda seed: KMeansKnnSvmClassifier(),
        ("mammographic-mass",),
        max_rows=20_000,
        fill_training_rows=lambda x, patients, seed: kmeans_knn_fill(x, seed),
    ),
    "kmeans-tree": Method(
        "Gain-ratio tree that predicts a k-means cluster, and answers with the diagnoses in the "
        "leaf (Yücebaş and Kınacı 2016).",
        lambda seed: KMeansTreeClassifier(random_state=seed),
        ("glaucoma",),
        max_rows=20_000,
    ),
    "fish-forest": Method(
        "Random forest on ten selected fields after weighted SMOTE, sized by an artificial fish "
        "swarm (Wang, Qu, Liu and Zhu).",
        lambda seed: FishForestClassifier(random_state=seed),
        ("breast-nuclei",),
        max_rows=20_000,
    ),
}


def find_method(name: str, rows: int = 0) -> Method:
    if name not in METHODS:
        raise TrainingError(f"Unknown model. Use one of: {', '.join(METHODS)}.")
    method = METHODS[name]
    if method.max_rows and rows > method.max_rows:
        raise TrainingError(
            f"{name} trains on at most {method.max_rows:,} rows, and there are {rows:,}. "
            "Use --model additive, which takes many more."
        )
    return method
