"""A zero-mean multivariate normal, conditioned on whichever columns each row has.

With precision P, observed columns o and missing columns m:

    covariance of z_m = inv(P_mm)        mean of z_m = -inv(P_mm) P_mo z_o

Each row's missing columns are padded, up to the most that any row has, with spare dimensions that
are independent of everything. One stacked inversion then serves any mix of gaps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.record import Floats, Ints, Mask

_MOST_REMEMBERED, _MOST_GAPS = 128, 32
_WORTH_SORTING = 48
_FIRST = np.zeros(1, dtype=np.intp)
# Conditioning takes memory by rows × columns², and runs fastest when that stays in the cache.
_CELLS_AT_ONCE, _MOST_ROWS = 2**20, 2048


class Directions:
    """Linear scores of the columns, whose variance is wanted."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        """(columns, scores)."""
        # The small addition gives some variance to a gap in a column of no weight.
        self.squares = (matrix**2).sum(axis=1) + 1e-9

    @cached_property
    def padded_products(self) -> Floats:
        products = self.matrix @ self.matrix.T
        np.fill_diagonal(products, self.squares)
        return _padded(products, spare=0)


@dataclass(slots=True)
class Gaps:
    """The patterns of missing columns in a batch. Neighbouring rows that are alike share one."""

    pattern: Ints
    """(rows,): each row's pattern."""
    columns: Ints
    """(patterns, most missing): the missing columns, then spare ones."""
    cells: Ints
    """(rows, most missing): their places in the batch. A spare one borrows a present column's."""
    pairs: Ints
    """(patterns, most missing, most missing): those columns' places in a padded matrix."""
    covariance: Floats
    """(patterns, most missing, most missing)."""

    @property
    def are_none(self) -> bool:
        return not self.columns.size

    def variance(self, directions: Directions) -> Floats:
        """(rows,): the variance that the gaps give to the scores."""
        weighted = self.covariance * directions.padded_products.take(self.pairs)
        variance: Floats = weighted.sum(axis=(1, 2)).take(self.pattern)
        return variance

    def deviations(self, noise: Floats) -> tuple[Ints, Floats]:
        """A lone case's missing columns, and draws about their mean, from standard normal ones."""
        columns = self.columns[0]
        return columns, noise[:, : len(columns)] @ np.linalg.cholesky(self.covariance[0]).T


def _padded(matrix: Floats, spare: float) -> Floats:
    """`matrix` with as many dimensions again, which have `spare` on the diagonal."""
    padded = spare * np.eye(2 * len(matrix))
    padded[: len(matrix), : len(matrix)] = matrix
    return padded


def inverse(matrices: Floats) -> Floats:
    return np.linalg.inv(matrices).astype(float, copy=False)


def _inverses(blocks: Floats, sizes: Ints) -> Floats:
    """Of matrices that are the identity past their `sizes`. Most need only a corner inverted."""
    if len(blocks) < _WORTH_SORTING:
        return inverse(blocks)
    usual = np.sort(sizes)[len(sizes) * 3 // 4]
    larger = (sizes > usual).nonzero()[0]
    whole = np.linalg.inv(blocks[larger])
    blocks[:, :usual, :usual] = np.linalg.inv(blocks[:, :usual, :usual])
    blocks[larger] = whole
    return blocks


def distinct_neighbours(missing: Mask) -> tuple[Ints, Mask]:
    """Each row's pattern, and the patterns: one for each run of rows that are alike."""
    starts = np.ones(len(missing), dtype=bool)
    (missing[1:] != missing[:-1]).any(axis=1, out=starts[1:])
    return starts.cumsum() - 1, missing[starts]


class Gaussian:
    def __init__(self, precision: Floats, field: Ints | None = None) -> None:
        """`field` says which columns belong together. By default, none do."""
        self.precision = precision
        self._width = len(precision)
        self._padded = _padded(precision, spare=1)
        self._columns = np.arange(self._width)
        self._spares = self._columns + self._width
        self._row_starts = np.arange(len(self._padded)) * len(self._padded)
        self._field = self._columns if field is None else field
        self._of_lone_cases: dict[bytes, Gaps] = {}
        self.rows_at_once = min(_CELLS_AT_ONCE // (self._width**2 or 1) + 1, _MOST_ROWS)

    def gaps(self, missing: Mask) -> Gaps:
        if len(missing) != 1:
            return self._of_batch(missing)
        # A lone case cannot share this work with its batch, and a site has few patterns of gaps.
        if (gaps := self._of_lone_cases.get(pattern := missing.tobytes())) is None:
            columns = missing.ravel().nonzero()[0][None]  # It needs no spare ones.
            pairs = self._pairs(columns)
            gaps = Gaps(_FIRST, columns, columns, pairs, inverse(self._padded.take(pairs)))
            if len(self._of_lone_cases) < _MOST_REMEMBERED and columns.size <= _MOST_GAPS:
                self._of_lone_cases[pattern] = gaps
        return gaps

    def _of_batch(self, missing: Mask) -> Gaps:
        pattern, patterns = distinct_neighbours(missing)
        counts = patterns.sum(axis=1)
        columns = np.where(patterns, self._columns, self._spares)
        columns.sort(axis=1)
        columns = columns[:, : counts.max(initial=0)]
        row_starts = np.arange(len(missing))[:, None] * self._width
        cells = (columns % self._width).take(pattern, axis=0) + row_starts
        pairs = self._pairs(columns)
        return Gaps(pattern, columns, cells, pairs, _inverses(self._padded.take(pairs), counts))

    def _pairs(self, columns: Ints) -> Ints:
        pairs: Ints = self._row_starts.take(columns)[:, :, None] + columns[:, None, :]
        return pairs

    def complete(self, z: Floats, missing: Mask) -> tuple[Floats, Floats, Gaps]:
        """Each row with its conditional mean in the gaps; the squared Mahalanobis distance of the
        columns that it has; and what is still unknown."""
        gaps, means = self.gaps(missing), np.zeros(z.shape)
        # vecmat works row by row, so a row's result does not depend on the size of its batch.
        pull = np.vecmat(np.where(missing, means, z), self.precision)
        covariance = gaps.covariance.take(gaps.pattern, axis=0)
        means.put(gaps.cells, -np.matvec(covariance, pull.take(gaps.cells)))
        completed = np.where(missing, means, z)
        return completed, np.vecdot(completed, pull), gaps

    def misfit(self, completed: Floats, missing: Mask) -> Floats:
        """(rows, fields): how much of a row's distance would go if that field were left out."""
        field, gaps = self._field, self.gaps(missing)
        cross = self._padded[:, : self._width][gaps.columns]
        # Of the observed columns, and 0 elsewhere.
        precision = (self.precision - cross.transpose(0, 2, 1) @ gaps.covariance @ cross)[
            gaps.pattern
        ]
        pull = np.matvec(precision, completed)
        blocks = precision * (field[:, None] == field) + missing[:, None, :] * np.eye(len(field))
        by_column = pull * np.linalg.solve(blocks, pull[:, :, None])[:, :, 0]
        misfit: Floats = np.add.reduceat(by_column, np.unique(field, return_index=True)[1], axis=1)
        return misfit

    def covariance_with(self, directions: Floats) -> Floats:
        """(columns, scores): that of each column with each linear score."""
        return np.linalg.solve(self.precision, directions).astype(float)
