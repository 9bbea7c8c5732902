"""What every method's fitted arrays can do."""

from abc import abstractmethod
from typing import Any

from models.inference.encoding import Legend
from models.record import Floats, Record


class Scorer(Record):
    """A subclass adds `kind: Literal[...]`, the name by which a model file refers to it."""

    @abstractmethod
    def scores(self, x: Floats) -> Floats:
        """(cases, columns), standardised and complete, to (cases, classes).

        The greatest score is the method's own decision. Calibration only stretches and shifts
        the differences between scores, so they should grow like log-odds.
        """

    def evidence(self, x: Floats, legend: Legend) -> dict[str, Any]:
        """The method's own account of one case, (columns,), as plain JSON values."""
        return {}

    def centred_scores(self, x: Floats, legend: Legend) -> dict[str, float]:
        """One case's scores by class, less their mean."""
        scores = self.scores(x[None])[0]
        return dict(zip(legend.classes, (scores - scores.mean()).tolist(), strict=True))
