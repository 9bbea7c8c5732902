"""The NumPy half of each method. A model file picks one by its `kind`."""

from typing import Annotated

from pydantic import Field

from models.scorers.additive import AdditiveScorer
from models.scorers.boosted import BoostedScorer
from models.scorers.centroid import CentroidScorer
from models.scorers.fish_forest import FishForestScorer
from models.scorers.h_svm import HSvmScorer
from models.scorers.kmeans_knn_svm import KMeansKnnSvmScorer
from models.scorers.kmeans_tree import KMeansTreeScorer

AnyScorer = Annotated[
    AdditiveScorer
    | BoostedScorer
    | CentroidScorer
    | FishForestScorer
    | HSvmScorer
    | KMeansKnnSvmScorer
    | KMeansTreeScorer,
    Field(discriminator="kind"),
]
