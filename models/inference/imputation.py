"""Fills missing fields from the fields that are present.

The columns are taken to be jointly normal after asinh(x / knee), which is the logarithm for a
skewed size and next to nothing for a field that is symmetric already.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.inference.encoding import Layout, Ranking, Scaler
from models.inference.factors import FactorGaps, FactorGaussian, Factors
from models.inference.gaussian import Gaps, Gaussian
from models.record import Floats, Mask, Record, StoredFloats, as_rows

_LEAST_WARPED, _MOST_WARPED, _ZERO = as_rows(-100, 100, 0)  # Further out, sinh overflows.

_CELLS_AT_ONCE = 2**17


@dataclass(slots=True)
class Filling:
    values: Floats
    """(cases, fields), with no gaps."""
    missing: Mask
    """(cases, fields)."""
    normal: Floats
    """(cases, columns): on the normal scale, with the conditional mean in the gaps."""
    oddness: Floats
    """(cases,): the squared Mahalanobis distance of the fields that are present."""
    gaps: Gaps | FactorGaps


class Imputer(Record):
    layout: Layout
    """The scorer's columns. They are the normal distribution's too, unless there is a ranking."""
    ranking: Ranking | None = None
    """Where every field has a direction of risk, and no filled value may go against it."""
    knee: StoredFloats
    """(columns,)."""
    scaler: Scaler
    precision: StoredFloats | None = None
    """(columns, columns)."""
    factors: Factors | None = None
    """In its place, where the columns are many."""
    low: StoredFloats
    high: StoredFloats
    """(fields,): the training range, which no filled value leaves."""
    resolution: StoredFloats
    """(fields,): a filled value is a whole number of 1 / resolution."""

    @cached_property
    def axes(self) -> Layout | Ranking:
        """The columns of the normal distribution."""
        return self.ranking or self.layout

    @cached_property
    def gaussian(self) -> Gaussian | FactorGaussian:
        if self.factors:
            return FactorGaussian(self.factors, self.axes.first_columns)
        if self.precision is None:
            raise ValueError("its imputer has no distribution.")
        return Gaussian(self.precision, self.axes.field)

    @cached_property
    def rows_at_once(self) -> int:
        """The most cases to fill and score together, so that memory stays small."""
        return min(self.gaussian.rows_at_once, _CELLS_AT_ONCE // len(self.layout.field) + 1)

    @cached_property
    def _rows(self) -> tuple[Floats, ...]:
        return as_rows(self.knee, self.knee / 2, self.resolution, self.low, self.high)

    def to_normal(self, values: Floats) -> Floats:
        return self.scaler.standardise(np.arcsinh(self.axes.columns(values) / self._rows[0]))

    def from_normal(self, normal: Floats) -> Floats:
        _, half_knee, resolution, low, high = self._rows
        warped = np.minimum(np.maximum(self.scaler.restore(normal), _LEAST_WARPED), _MOST_WARPED)
        growth = np.exp(warped)  # NumPy's sinh takes several times as long.
        values = self.axes.values((growth - np.reciprocal(growth)) * half_knee)
        rounded = np.rint(values * resolution) / resolution + _ZERO  # Never "-0.0".
        inside: Floats = np.minimum(np.maximum(rounded, low), high)
        return inside

    def fill(self, values: Floats) -> Filling:
        """`values` is (cases, fields), with NaN for a gap and a category as its position."""
        normal = self.to_normal(values)
        absent, missing = np.isnan(normal), np.isnan(values)
        normal, oddness, gaps = self.gaussian.complete(normal, absent)
        if not gaps.are_none:
            values = np.where(missing, self.from_normal(normal), values)
        return Filling(values, missing, normal, oddness, gaps)

    def draw(self, case: Filling, noise: Floats) -> Floats:
        """Plausible completions of a single case, one for each row of standard normal `noise`."""
        columns, deviations = case.gaps.deviations(noise)
        normal = np.repeat(case.normal, len(noise), axis=0)
        normal[:, columns] += deviations
        return np.where(case.missing, self.from_normal(normal), case.values)

    def misfit(self, normal: Floats, missing: Mask) -> Floats:
        """(cases, fields): how much of a case's oddness would go if that field were left out."""
        return self.gaussian.misfit(normal, missing[:, self.axes.field])
