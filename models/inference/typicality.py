"""Whether a case is like those that the model was trained on."""

import numpy as np

from models.inference.imputation import Filling
from models.record import Mask, Record, StoredFloats


class Typicality(Record):
    low: StoredFloats
    high: StoredFloats
    """(fields,): the training range, widened."""
    oddness_limits: StoredFloats
    """(fields + 1,): by the number of fields that are missing."""

    def outside(self, filling: Filling) -> Mask:
        """(cases, fields): values well outside the training range."""
        return (filling.values < self.low) | (filling.values > self.high)

    def odd(self, filling: Filling) -> Mask:
        """(cases,): combinations unlike the training cases."""
        odd: Mask = np.greater(
            filling.oddness, self.oddness_limits.take(filling.missing.sum(axis=1))
        )
        return odd
