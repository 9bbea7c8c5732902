"""Whether a case is like those that the model was trained on."""

from functools import cached_property

import numpy as np

from models.inference.imputation import Filling
from models.record import Floats, Mask, Record, StoredFloats, as_rows


class Typicality(Record):
    low: StoredFloats
    high: StoredFloats
    """(fields,): the training range, widened."""
    oddness_limits: StoredFloats
    """(fields + 1,): by the number of fields that are missing."""

    @cached_property
    def _range(self) -> tuple[Floats, ...]:
        return as_rows(self.low, self.high)

    def outside(self, filling: Filling) -> Mask:
        """(cases, fields): values well outside the training range."""
        low, high = self._range
        return (filling.values < low) | (filling.values > high)

    def odd(self, filling: Filling) -> Mask:
        """(cases,): combinations unlike the training cases."""
        odd: Mask = np.greater(
            filling.oddness, self.oddness_limits.take(filling.missing.sum(axis=1))
        )
        return odd
