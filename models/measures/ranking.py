"""How well risks rank the cases: the AUC, and Harrell's C for times to an event."""

import numpy as np

from models.measures.intervals import between_0_and_1, error_of_mean
from models.measures.labelled import LabelledAnswers, count_distinct
from models.record import Floats, Ints
from models.store.card import Estimate


def auc(answers: LabelledAnswers) -> Estimate:
    """The chance that a case with the class outranks one without. DeLong's error, by patient.

    Under censoring it is the cumulative, dynamic AUC at the horizon, weighted as Uno's is.
    """
    areas, influence, weights = [], np.zeros(len(answers)), answers.weights
    for label in answers.assessed:
        rank, has = _ranks(answers.probabilities[:, label]), answers.truth == label
        outranks = _share_below(rank, weights * ~has)
        is_outranked = 1 - _share_below(rank, weights * has)
        area, share = np.average(outranks, weights=weights * has), np.average(has, weights=weights)
        influence += np.where(has, (outranks - area) / share, (is_outranked - area) / (1 - share))
        areas.append(area)
    error = error_of_mean(answers.pseudo_values(influence / len(areas)), answers.patient)
    return between_0_and_1(float(np.mean(areas)), error, min(answers.patients_by_class()))


def harrell_c(answers: LabelledAnswers) -> Estimate | None:
    """Of the pairs in which one is known to have had the event first, by the horizon, the share in
    which that one had the higher risk. None without both timed events and other cases."""
    if answers.months is None:
        return None
    timed = ~np.isnan(answers.months) | (answers.truth == 0)
    months, event = np.nan_to_num(answers.months[timed], nan=np.inf), answers.truth[timed] == 1
    if event.all() or not event.any():
        return None
    # Whoever was last seen at the time of another's event outlasted it.
    end, rank = 2 * _ranks(months) + ~event, _ranks(answers.probabilities[timed, 1])
    # Each pair is counted for both of its cases, which gives the standard error.
    pairs, right = _earlier_and_higher(end, rank, end[event], rank[event])
    later, lower = _earlier_and_higher(
        -end[event], rank.max() - rank[event], -end, rank.max() - rank
    )
    pairs[event] += later
    right[event] += lower
    if not pairs.any():
        return None
    value, patients = right.sum() / pairs.sum(), answers.patient[timed]
    error = error_of_mean(2 * (right - value * pairs) / pairs.mean(), patients)
    return between_0_and_1(value, error, count_distinct(patients[event]))


def _ranks(values: Floats) -> Ints:
    """From 0, with one rank for values that tie."""
    return np.unique(values, return_inverse=True)[1]


def _share_below(rank: Ints, weights: Floats) -> Floats:
    """For each case, the share of all the weight that has a lower rank. A tie counts half."""
    at_rank = np.bincount(rank, weights)
    share: Floats = (at_rank.cumsum() - at_rank / 2)[rank] / at_rank.sum()
    return share


def _earlier_and_higher(
    end: Ints, rank: Ints, other_end: Ints, other_rank: Ints
) -> tuple[Ints, Floats]:
    """For each case: the others that ended before it, and those of them with a higher rank."""
    order = other_end.argsort()
    earlier = other_end[order].searchsorted(end)
    below, not_above = (_count_below(other_rank[order], earlier, rank + tie) for tie in (0, 1))
    return earlier, earlier - np.mean([below, not_above], axis=0)


def _count_below(ranks: Ints, lengths: Ints, bounds: Ints) -> Ints:
    """For each length and bound, how many of `ranks[:length]` are below the bound, in n log n.

    It is a wavelet matrix. From the highest bit down, the ranks are parted by that bit, in order,
    and each query keeps the stretch of those that have equalled its bound so far.
    """
    start, stop, counts = np.zeros_like(lengths), lengths, np.zeros_like(lengths)
    for bit in reversed(range(int(max(ranks.max(), bounds.max())).bit_length())):
        is_clear, bound_is_set = (ranks >> bit) % 2 == 0, (bounds >> bit) % 2 == 1
        clear_before = np.r_[0, is_clear.cumsum()]
        clear_start, clear_stop = clear_before[start], clear_before[stop]
        counts += bound_is_set * (clear_stop - clear_start)
        start = np.where(bound_is_set, clear_before[-1] + start - clear_start, clear_start)
        stop = np.where(bound_is_set, clear_before[-1] + stop - clear_stop, clear_stop)
        ranks = np.r_[ranks[is_clear], ranks[~is_clear]]
    return counts
