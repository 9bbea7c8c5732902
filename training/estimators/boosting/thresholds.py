"""Chooses the thresholds that trees may use, so that none tells of a patient's value.

scikit-learn's own lie halfway between two patients' values, so hundreds of them give a column away.
Ours is the roundest number in a stretch of the column that several patients share. The stretches
follow the data closely where that is dense, as a skewed laboratory value needs.
"""

from itertools import pairwise
from math import floor, frexp, ldexp

import numpy as np
from numpy.typing import NDArray

from models.record import Floats, Ints

MOST_THRESHOLDS = 254  # A bin's number is one byte, and scikit-learn keeps the last for gaps.
_STRETCHES = 220  # The ends are cut finer, which takes the rest.
# The round numbers are counted from here. A value is often exactly at the mean, or a deviation off.
_ORIGIN = 0.0137
# Values closer than this may differ only by rounding error.
_FINEST = 1e-9


def fit_thresholds(x: Floats, labels: Ints, patients: Ints, min_patients: int) -> list[Floats]:
    """Each standardised column's, in rising order."""
    # Every class gets an equal share of the stretches, so a rare one's range is cut finely.
    shares = 1 / np.bincount(labels)[labels]
    shares *= _STRETCHES / shares.sum()
    return [_thresholds(column, shares, patients, min_patients) for column in x.T]


def binned(x: Floats, thresholds: list[Floats]) -> NDArray[np.uint8]:
    """How many of its column's thresholds each value is above."""
    bins = np.empty(x.shape, dtype=np.uint8, order="F")
    for column, its_thresholds in enumerate(thresholds):
        bins[:, column] = its_thresholds.searchsorted(x[:, column])
    return bins


def _thresholds(column: Floats, shares: Floats, patients: Ints, min_patients: int) -> Floats:
    order = np.argsort(column)
    values, owners, shares_so_far = column[order], patients[order], shares[order].cumsum()
    passed, ends = 0, []
    while enough := _rows_until_enough(owners, passed, min_patients):
        whole_share = int(shares_so_far.searchsorted(shares_so_far[passed] + 1))
        # Much can happen at the very ends of a column, so the stretches shorten toward them.
        wanted = min(whole_share, 2 * passed, (len(values) + passed) // 2)
        end = values[max(enough, wanted) - 1]
        passed = int(values.searchsorted(end, side="right"))
        ends.append(float(end) - _ORIGIN)
    thresholds = [_roundest(low, high) for low, high in pairwise(ends) if high - low > 4 * _FINEST]
    return np.array([threshold + _ORIGIN for threshold in thresholds[:MOST_THRESHOLDS]])


def _rows_until_enough(owners: Ints, start: int, min_patients: int) -> int | None:
    """Where the rows from `start` on have come from that many patients, if they ever do."""
    met = set()
    for row in range(start, len(owners)):
        met.add(owners.item(row))
        if len(met) >= min_patients:
            return row + 1
    return None


def _roundest(low: float, high: float) -> float:
    """The multiple of the greatest power of two that lies between them."""
    low, high = low + _FINEST, high - _FINEST
    if low < 0 < high:
        return 0.0
    step = ldexp(1, frexp(high - low)[1])
    while (threshold := (floor(low / step) + 1) * step) >= high:
        step /= 2
    return threshold
