"""A zero-mean normal for many columns, which a few hidden factors tie together.

    z = loadings × factors + noise        factors ~ N(0, I)        each column's noise its own

Conditioning inverts a matrix as large as the factors, however many columns a row lacks, and the
model file grows with the columns and not with their square.
"""

from dataclasses import dataclass

import numpy as np

from models.inference.gaussian import Directions, distinct_neighbours, inverse
from models.record import Floats, Ints, Mask, Record, StoredFloats

_CELLS_AT_ONCE = 2**17


class Factors(Record):
    loadings: StoredFloats
    """(columns, factors)."""
    noise: StoredFloats
    """(columns,): the variance that the factors leave. It is the same throughout a field."""


@dataclass(slots=True)
class FactorGaps:
    """The patterns of missing columns in a batch. Neighbouring rows that are alike share one."""

    factors: Factors
    pattern: Ints
    """(rows,): each row's pattern."""
    missing: Mask
    """(patterns, columns)."""
    covariance: Floats
    """(patterns, factors, factors): of the factors, given the columns that are present."""

    @property
    def are_none(self) -> bool:
        return not self.missing.any()

    def variance(self, directions: Directions) -> Floats:
        """(rows,): the variance that the gaps give to the scores."""
        missing = self.missing.astype(float)
        variance: Floats = missing @ (self.factors.noise * directions.squares)
        for direction in directions.matrix.T:
            shared = missing @ (self.factors.loadings * direction[:, None])
            variance += np.vecdot(shared, np.matvec(self.covariance, shared))
        return variance.take(self.pattern)

    def deviations(self, noise: Floats) -> tuple[Ints, Floats]:
        """A lone case's missing columns, and draws about their mean, from standard normal ones."""
        columns = self.missing[0].nonzero()[0]
        spread, noise = np.sqrt(self.factors.noise[columns]), noise[:, : len(columns)]
        shared = self.factors.loadings[columns] @ np.linalg.cholesky(self.covariance[0])
        axes, lengths, _ = np.linalg.svd(shared / spread[:, None], full_matrices=False)
        return columns, (noise + (noise @ axes * (np.hypot(1, lengths) - 1)) @ axes.T) * spread


class FactorGaussian:
    """Does what `Gaussian` does. A field's columns are present or missing together."""

    def __init__(self, factors: Factors, first_columns: Ints) -> None:
        self._factors, self._first = factors, first_columns
        width, rank = factors.loadings.shape
        self._weights = factors.loadings / factors.noise[:, None]
        fields = map(slice, first_columns, [*first_columns[1:], width])
        # What each field adds to the factors' precision.
        self._evidence = np.array([factors.loadings[f].T @ self._weights[f] for f in fields])
        self._evidence = self._evidence.reshape(len(first_columns), rank**2)
        self._prior = np.eye(rank)
        self.rows_at_once = max(_CELLS_AT_ONCE // max(width, rank**2 // 2), 1)

    def gaps(self, missing: Mask) -> FactorGaps:
        pattern, patterns = distinct_neighbours(missing)
        evidence = ~patterns.take(self._first, axis=1) @ self._evidence
        precision = evidence.reshape(len(patterns), *self._prior.shape) + self._prior
        return FactorGaps(self._factors, pattern, patterns, inverse(precision))

    def complete(self, z: Floats, missing: Mask) -> tuple[Floats, Floats, FactorGaps]:
        known, gaps = np.where(missing, 0, z), self.gaps(missing)
        pull = known @ self._weights
        expected = np.matvec(gaps.covariance[gaps.pattern], pull)
        oddness = np.vecdot(known, known / self._factors.noise) - np.vecdot(pull, expected)
        return np.where(missing, expected @ self._factors.loadings.T, z), oddness, gaps

    def misfit(self, completed: Floats, missing: Mask) -> Floats:
        """Exact for a number. A category's columns are taken to pull on the factors alike."""
        gaps = self.gaps(missing)
        pull = np.where(missing, 0, completed) @ self._weights
        left = completed - np.matvec(gaps.covariance[gaps.pattern], pull) @ self._factors.loadings.T
        squares = np.add.reduceat(left**2 / self._factors.noise, self._first, axis=1)
        leverage = gaps.covariance.reshape(len(gaps.missing), -1) @ self._evidence.T
        freedom = np.maximum(np.diff(self._first, append=completed.shape[1]) - 1, 1)
        misfit: Floats = squares / np.maximum(1 - leverage / freedom, 1e-9)[gaps.pattern]
        return misfit * ~missing.take(self._first, axis=1)

    def covariance_with(self, directions: Floats) -> Floats:
        loadings, noise = self._factors.loadings, self._factors.noise
        return loadings @ (loadings.T @ directions) + noise[:, None] * directions
