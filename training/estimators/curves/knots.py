"""Chooses where a curve may bend: between quantiles, and wherever its errors show a step."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from models.record import Floats, Ints, Mask
from training.data.dataset import MIN_PATIENTS

_MOST_KNOTS = 256
_MOST_ROWS = 10_000
_MOST_VISITS = 4
FALSE_ALARMS = 0.1  # At most about this chance that noise alone adds a ramp.
_NARROWING = 4


@dataclass(frozen=True)
class Ramps:
    """Each follows its column from `start` to `end`, and is flat outside."""

    column: Ints
    start: Floats
    end: Floats

    def __len__(self) -> int:
        return len(self.column)

    def joined(self, more: Self) -> Self:
        return type(self)(
            *map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True))
        )


class Knots:
    """The places at which each column's curve may bend. None is one patient's own value."""

    def __init__(self, x: Floats, patients: Ints) -> None:
        every = math.ceil(len(x) / _MOST_ROWS)
        self._by_rank = _run_centres(x[::every].T, patients[::every])
        self._distinct = _distinct(self._by_rank)
        self._counts = np.isfinite(self._distinct).sum(axis=1)
        self._nearest = np.array(
            [
                ((knots[1:] + knots[:-1]) / 2).searchsorted(values)
                for knots, values in zip(self._distinct, x.T, strict=True)
            ],
            dtype=np.uint8,
        )

    def between_quantiles(self, segments: int) -> Ramps:
        ranks = np.linspace(0.02, 0.98, segments + 1) * self._by_rank.shape[1]
        knots = _distinct(self._by_rank[:, ranks.astype(np.intp)])
        bends = np.isfinite(knots).sum(axis=1) > 2
        column, at = np.nonzero(np.isfinite(knots[:, 1:]) & bends[:, None])
        return Ramps(column, knots[column, at], knots[column, at + 1])

    def across_steps(self, errors: Floats, variances: Floats) -> tuple[Ramps, Floats]:
        """Ramps across each column's clearest step in the errors, and about how high it is.

        Both are (outputs, rows). Windows of every width are compared on either side of every
        knot. A step counts if chance would hardly give one so clear in any column.
        """
        outputs, width = len(errors), self._distinct.shape[1]
        freedom = max(outputs - 1, 1)
        sums = np.array(
            [
                [np.bincount(bins, part, width) for bins in self._nearest]
                for part in (*errors, *variances)
            ]
        )
        running = np.pad(sums.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        cuts = np.arange(1, width)
        clarity, height = np.zeros((2, len(self._counts), width.bit_length(), width))
        for power in range(width.bit_length()):
            below = running[:, :, 1:-1] - running.take(cuts - 2**power, axis=2, mode="clip")
            above = running.take(cuts + 2**power, axis=2, mode="clip") - running[:, :, 1:-1]
            # The 1 is a prior that the errors are small, for where there are few.
            weight_below, weight_above = below[outputs:] + 1, above[outputs:] + 1
            rise = above[:outputs] / weight_above - below[:outputs] / weight_below
            precision = weight_below * weight_above / (weight_below + weight_above)
            clarity[:, power, 1:] = (rise**2 * precision).sum(axis=0) * freedom / outputs
            height[:, power, 1:] = np.sqrt(
                (rise**2 * precision).sum(axis=0) / precision.sum(axis=0)
            )
        clarity *= np.arange(width) < self._counts[:, None, None]
        needed = chdtri(freedom, FALSE_ALARMS / self._counts.sum())
        found = []
        for column in np.flatnonzero(clarity.max(axis=(1, 2)) > needed):
            power, cut = np.unravel_index(clarity[column].argmax(), clarity.shape[1:])
            knots = self._distinct[column, : self._counts[column]]
            spans, reach = {(cut - 1, cut)}, 2**power
            while reach > 1:
                spans.add((max(cut - reach, 0), min(cut + reach, len(knots)) - 1))
                reach //= _NARROWING
            found += [
                (column, knots[a], knots[b], height[column, power, cut]) for a, b in sorted(spans)
            ]
        columns, starts, ends, heights = np.array(found).reshape(-1, 4).T
        return Ramps(columns.astype(np.intp), starts, ends), heights


def _distinct(knots: Floats) -> Floats:
    """Each row's distinct values in order, and then infinities."""
    is_new = np.diff(knots, prepend=-np.inf) > 1e-9
    return np.sort(np.where(is_new, knots, np.inf))[:, : is_new.sum(axis=1).max()]


def _run_centres(columns: Floats, patients: Ints) -> Floats:
    """(columns, runs): the mean of each run of rows, in order of value, that has five patients.

    Where five patients share a run's median, as they do a grade, it is that instead.
    """
    rows = len(patients)
    visits = min(round(rows / len(np.unique(patients))), _MOST_VISITS)
    length = max(MIN_PATIENTS * visits, math.ceil(rows / _MOST_KNOTS))
    middles = np.linspace(length // 2, rows - 1 - length // 2, max(rows // length, 1)).astype(int)
    around = np.clip(middles[:, None] + np.arange(-length, length), 0, rows - 1)
    run = slice(length - length // 2, 2 * length - length // 2)
    order = columns.argsort(kind="stable")[:, around]
    values, owners = (
        np.take_along_axis(columns[:, None, :], order, axis=2),
        patients.astype(np.int32)[order],
    )
    medians = values[:, :, length]
    is_median = values == medians[:, :, None]
    sharers = np.where(is_median, owners, owners[:, :, length, None])
    means = np.where(_are_enough(owners[:, :, run]), values[:, :, run].mean(axis=2), -np.inf)
    centres = np.maximum.accumulate(np.where(_are_enough(sharers), medians, means), axis=1)
    # A run with too few patients repeats its neighbour's knot.
    least = np.where(np.isfinite(centres), centres, np.inf).min(axis=1, keepdims=True)
    return np.maximum(centres, np.where(np.isfinite(least), least, 0))


def _are_enough(patients: NDArray[np.int32]) -> Mask:
    """Whether the last axis names five different patients."""
    enough: Mask = (np.diff(np.sort(patients)) > 0).sum(axis=-1) >= MIN_PATIENTS - 1
    return enough
