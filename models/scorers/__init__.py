"""The NumPy half of each method. A model file picks one by its `kind`."""

from typing import Annotated

from pydantic import Field

from models.scorers.additive import AdditiveScorer
from models.scorers.centroid import CentroidScorer

AnyScorer = Annotated[AdditiveScorer | CentroidScorer, Field(discriminator="kind")]
