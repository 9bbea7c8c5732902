"""Grows a decision tree by C4.5's gain ratio, which scikit-learn does not offer."""

import numpy as np
from scipy.special import xlogy

from models.record import Floats, Ints
from models.scorers.trees import Trees
from training.estimators.parts.trees import Split, lay_out

_ROUNDING = 1e-9


def grow_tree(
    x: Floats, targets: Ints, patients: Ints, min_patients: int, max_depth: int
) -> tuple[Trees, list[Ints]]:
    """The tree, and the rows at each of its nodes. Every leaf has at least `min_patients`."""

    def split(rows: Ints) -> Split[Ints] | None:
        best = best_split(x[rows], targets[rows], patients[rows], min_patients)
        if best is None:
            return None
        goes_left = x[rows, best[0]] <= best[1]
        return *best, rows[goes_left], rows[~goes_left]

    return lay_out([np.argsort(patients, kind="stable")], split, max_depth)


def best_split(
    x: Floats, targets: Ints, patients: Ints, min_patients: int
) -> tuple[int, float] | None:
    """The (column, threshold), if any gains information. A patient's rows must be adjacent.

    As in C4.5, each column offers its cut of greatest gain, and of those that gain at least the
    average, the one with the greatest gain / (entropy of the two sides' sizes) wins.
    """
    starts = np.flatnonzero(np.diff(patients, prepend=-1))
    if len(starts) < min_patients or not np.ptp(targets):
        return None
    order = x.argsort(axis=0, kind="stable")
    values = np.take_along_axis(x, order, axis=0)
    lowest = np.sort(np.minimum.reduceat(x, starts), axis=0)[min_patients - 1]
    highest = np.sort(np.maximum.reduceat(x, starts), axis=0)[-min_patients]
    below, above = values[:-1], values[1:]
    allowed = (above - below > 4 * _ROUNDING) & (below >= lowest) & (above <= highest)
    gains, split_entropy = information(targets[order])
    gains = np.where(allowed, gains, 0)
    cut, gain = gains.argmax(axis=0), gains.max(axis=0)
    useful = gain > _ROUNDING
    if not useful.any():
        return None
    is_candidate = useful & (gain >= gain[useful].mean() - _ROUNDING)
    column = int((is_candidate * gain / split_entropy[cut]).argmax())
    # A value that is exactly halfway must go left, as its rule will say, however it was rounded.
    return column, float(values[cut[column] : cut[column] + 2, column].mean() + _ROUNDING)


def information(ordered: Ints) -> tuple[Floats, Floats]:
    """For a cut after each row but the last of (rows, columns) targets, in bits: the gain, by cut
    and column, and the entropy of the sides' sizes, by cut."""
    rows = len(ordered)
    n_log_n = xlogy(np.arange(rows + 1), np.arange(rows + 1)) / np.log(2) / rows
    split_entropy = n_log_n[rows] - n_log_n[1:rows] - n_log_n[rows - 1 : 0 : -1]
    gains = split_entropy[:, None].repeat(ordered.shape[1], axis=1)
    for target, total in zip(*np.unique(ordered[:, 0], return_counts=True), strict=True):
        left = (ordered[:-1] == target).cumsum(axis=0)
        gains += n_log_n[left] + n_log_n[total - left] - n_log_n[total]
    return gains, split_entropy
