"""A zero-mean multivariate normal, conditioned on whichever columns each row has.

With precision P, observed columns o and missing columns m:

    covariance of z_m = inv(P_mm)        mean of z_m = -inv(P_mm) P_mo z_o

Each row's missing columns are padded, up to the most that any row has, with spare dimensions that
are independent of everything. One stacked inversion then serves any mix of gaps.
"""

from dataclasses import dataclass

import numpy as np

from models.record import Floats, Ints, Mask

_MOST_REMEMBERED, _MOST_GAPS = 128, 32


@dataclass(slots=True)
class Gaps:
    """The patterns of missing columns in a batch. Neighbouring rows that are alike share one."""

    pattern: Ints
    """(rows,): each row's pattern."""
    columns: Ints
    """(patterns, most missing): the missing columns, then spare ones."""
    pairs: Ints
    """(patterns, most missing, most missing): those columns' places in a padded matrix."""
    covariance: Floats
    """(patterns, most missing, most missing)."""

    def variance(self, padded_weights: Floats) -> Floats:
        """(rows,): trace(weights × covariance), the variance that the gaps give to a score."""
        weighted = self.covariance * padded_weights.take(self.pairs)
        variance: Floats = weighted.sum(axis=(1, 2)).take(self.pattern)
        return variance


def padded(matrix: Floats, spare: float) -> Floats:
    """`matrix` with as many dimensions again, which have `spare` on the diagonal."""
    zeros = np.zeros_like(matrix)
    return np.block([[matrix, zeros], [zeros, spare * np.eye(len(matrix))]])


class Gaussian:
    def __init__(self, precision: Floats) -> None:
        self.precision = precision
        self._width = len(precision)
        self._padded = padded(precision, spare=1)
        self._columns = np.arange(self._width)
        self._spares = self._columns + self._width
        self._of_lone_cases: dict[bytes, Gaps] = {}

    def gaps(self, missing: Mask) -> Gaps:
        if len(missing) != 1:
            return self._work_out(missing)
        # A lone case cannot share this work with its batch, and a site has few patterns of gaps.
        if (gaps := self._of_lone_cases.get(pattern := missing.tobytes())) is None:
            gaps = self._work_out(missing)
            if len(self._of_lone_cases) < _MOST_REMEMBERED and gaps.columns.size <= _MOST_GAPS:
                self._of_lone_cases[pattern] = gaps
        return gaps

    def _work_out(self, missing: Mask) -> Gaps:
        starts = np.ones(len(missing), dtype=bool)
        (missing[1:] != missing[:-1]).any(axis=1, out=starts[1:])
        patterns = missing[starts]
        columns = np.where(patterns, self._columns, self._spares)
        columns.sort(axis=1)
        columns = columns[:, : patterns.sum(axis=1).max(initial=0)]
        pairs = (columns * (2 * self._width))[:, :, None] + columns[:, None, :]
        return Gaps(starts.cumsum() - 1, columns, pairs, np.linalg.inv(self._padded.take(pairs)))

    def complete(self, z: Floats, missing: Mask, gaps: Gaps) -> tuple[Floats, Floats]:
        """Each row with its conditional mean in the gaps, and the squared Mahalanobis distance
        of the columns that it has."""
        width = self._width
        wide = np.zeros((len(z), 2 * width))
        np.copyto(wide[:, :width], z, where=~missing)
        pull = np.zeros_like(wide)
        # vecmat works row by row, so a row's result does not depend on the size of its batch.
        np.vecmat(wide[:, :width], self.precision, out=pull[:, :width])
        places = gaps.columns[gaps.pattern] + np.arange(0, wide.size, 2 * width)[:, None]
        wide.put(places, -np.matvec(gaps.covariance[gaps.pattern], pull.take(places)))
        return wide[:, :width], np.vecdot(wide, pull)

    def marginal_precision(self, gaps: Gaps) -> Floats:
        """(rows, columns, columns): the precision of the observed columns, and 0 elsewhere."""
        cross = self._padded[:, : self._width][gaps.columns]
        lost = cross.transpose(0, 2, 1) @ gaps.covariance @ cross
        marginal: Floats = (self.precision - lost)[gaps.pattern]
        return marginal
