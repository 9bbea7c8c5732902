"""A random forest on selected fields, sized by a fish swarm (Wang, Qu, Liu and Zhu)."""

from typing import Any, Literal

from models.inference.encoding import Legend
from models.record import Floats, StoredFloats, StoredInts
from models.scorers.base import Scorer
from models.scorers.trees import Trees, log_votes


class FishForestScorer(Scorer):
    kind: Literal["fish-forest"] = "fish-forest"
    kept: StoredInts
    """The columns that the forest may use, the most important first."""
    trees: Trees
    shares: StoredFloats
    """(classes, nodes): how a tree divides its one vote."""

    def votes(self, x: Floats) -> Floats:
        """(cases, classes)."""
        votes: Floats = self.shares.take(self.trees.leaves(x), axis=1).sum(axis=2).T
        return votes

    def scores(self, x: Floats) -> Floats:
        return log_votes(self.votes(x))

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        return {
            "votes": dict(zip(legend.classes, self.votes(x[None])[0].tolist(), strict=True)),
            "trees": self.trees.count,
            "fields_kept": list(dict.fromkeys(legend.field(column).name for column in self.kept)),
        }
