"""The linear SVM of kmeans-KNN + SVM (Deng 2021). The pipeline's imputer does its regressions."""

from typing import Any, Literal

import numpy as np

from models.inference.encoding import Legend
from models.record import Floats, StoredFloats
from models.scorers.base import Scorer


class KMeansKnnSvmScorer(Scorer):
    """A score is the class's margin against the rest: 0 on the boundary, ±1 at its edges."""

    kind: Literal["kmeans-knn-svm"] = "kmeans-knn-svm"
    weights: StoredFloats
    """(classes, columns)."""
    intercept: StoredFloats
    """(classes,)."""

    def scores(self, x: Floats) -> Floats:
        margins: Floats = np.matvec(self.weights, x) + self.intercept
        return margins

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        return {"margin": dict(zip(legend.classes, self.scores(x[None])[0].tolist(), strict=True))}
