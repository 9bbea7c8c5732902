"""From a case's values to a method's uncalibrated scores."""

from models.inference.encoding import Scaler
from models.inference.imputation import Imputer
from models.record import Floats, Record
from models.scorers import AnyScorer


class Pipeline(Record):
    imputer: Imputer
    scaler: Scaler
    scorer: AnyScorer

    def standardise(self, filled: Floats) -> Floats:
        """(cases, fields), with no gaps, to the (cases, columns) that the scorer takes."""
        return self.scaler.standardise(self.imputer.layout.columns(filled))

    def scores(self, filled: Floats) -> Floats:
        return self.scorer.scores(self.standardise(filled))
