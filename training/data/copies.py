"""Finds rows that are copies of others, so that they count as one patient's.

Equal rows prove nothing where the fields are few and discrete. So a row counts only if chance
would rarely repeat it, and only if far more such rows repeat than chance would allow.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import poisson

from models.record import Floats, Ints, Mask

_RARE_BELOW = (0.3, 0.03, 0.003)  # The twins that a row can expect by chance.
_TIMES_CHANCE = 2
_FALSE_ALARM_RATE = 0.002
_FIELDS_VARIED = 3

Hashes = NDArray[np.uint64]


def with_copies_joined(values: Floats, labels: Ints, patients: Ints) -> Ints:
    """`patients`, numbered from 0, with one number for all those who share a copied row."""
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    weights = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64)
    parts = codes.astype(np.uint64) * weights
    _, first, pattern = np.unique(parts.sum(axis=1), return_index=True, return_inverse=True)
    count = patients.max() + 1
    is_shared = np.bincount(np.unique(pattern * count + patients) // count) > 1
    if not is_shared.any():
        return patients
    twins = _twins_by_chance(codes, np.isnan(values), labels, pattern)[first]
    rows = np.flatnonzero(_copied(is_shared, twins, parts[first])[pattern])
    links = (np.ones(len(rows)), (patients[rows], patients[first[pattern[rows]]]))
    joined = connected_components(coo_array(links, shape=(count, count)), directed=False)[1]
    return np.asarray(joined[patients], dtype=np.intp)


def _twins_by_chance(codes: Ints, gaps: Mask, labels: Ints, pattern: Ints) -> Floats:
    """(rows,): how many others would equal it, if a class's fields were independent."""

    def sharing(column: Ints) -> Ints:
        """How many rows of each row's class have its value."""
        cell = column * (labels.max() + 1) + labels
        return np.asarray(np.bincount(cell)[cell])

    equal = sharing(pattern)
    others = np.bincount(labels)[labels] - equal + 0.5
    twins = others.copy()
    for column, is_gap in zip(codes.T, gaps.T, strict=True):
        # Gaps come together, so that sharing them is no surprise.
        twins *= np.where(is_gap, 1, (sharing(column) - equal + 0.5) / others)
    return twins


def _copied(is_shared: Mask, twins: Floats, parts: Hashes) -> Mask:
    """By distinct row. `parts` has each one's hash, split by field."""
    for limit in _RARE_BELOW:
        is_rare = twins < limit
        if not (repeated := (is_shared & is_rare).sum()):
            break
        by_chance = max(twins[is_rare].sum() / 2, _by_near_misses(parts, is_rare))
        if poisson.sf(repeated - 1, _TIMES_CHANCE * by_chance) < _FALSE_ALARM_RATE:
            # If most of the rare rows were copied, so were the common ones.
            return is_shared if repeated * 2 > max(is_rare.sum(), 10) else is_shared & is_rare
    return np.zeros_like(is_shared)


def _by_near_misses(parts: Hashes, is_rare: Mask) -> float:
    """The equal pairs to expect, from the pairs that differ in just one field.

    This holds where fields go together, which makes equal rows commoner than independence says.
    """
    odds = []
    for column in parts.T:
        counts = np.unique(column, return_counts=True)[1]
        agreeing = (counts * (counts - 1)).sum()
        odds.append(agreeing / (len(column) ** 2 - len(column) - agreeing or 1))
    whole, estimates = parts.sum(axis=1), []
    for field in np.argsort(odds)[:_FIELDS_VARIED]:
        rest = np.unique(whole - parts[:, field], return_inverse=True)[1]
        estimates.append((np.bincount(rest)[rest] - 1)[is_rare].sum() / 2 * odds[field])
    return float(max(estimates))
