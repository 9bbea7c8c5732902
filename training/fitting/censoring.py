"""Lets a patient whose follow-up stopped short of the horizon count for what is known of them.

Such a patient had no event up to the last visit, and may have had one since. A Cox model of the
rows at hand gives the chance of that, and the patient counts as an event by that chance and as
event-free by the rest. Unlike weighting the others up, this uses the months that were seen, and
stays right when the length of follow-up depends on the fields.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from models.measures.censoring import dealt_out
from models.record import Floats, Ints, Mask
from training.data.dataset import Dataset

_MOST_STEPS = 30
_ENOUGH_ROWS, _ENOUGH_EVENTS = 10_000, 2000
_BENDS_AT = (0.25, 0.5, 0.75)
_EVENTS_PER_TERM = 2
_STARTING_SPREAD = 0.3
_SPREAD_LIMITS = (0.02, 3.0)
_MOST_LOG_HAZARD = 30


@dataclass(frozen=True)
class WeightedRows:
    """What an estimator learns from. A censored row is there twice, with weights that sum to 1."""

    rows: Ints
    labels: Ints
    weights: Floats

    @classmethod
    def of(cls, data: Dataset, x: Floats) -> Self:
        """`x` holds the rows' standardised columns."""
        chance = event_chances(data, *_with_bends(x, data.labels.sum()))
        by_class = np.column_stack([1 - chance, chance])
        rows, labels = np.nonzero(by_class)
        return cls(rows, labels, by_class[rows, labels])


def with_likely_labels(data: Dataset, scores: Floats, seed: int) -> Dataset:
    """The rows, with a class for each censored one, to fit something to held-out `scores`."""
    standard = (scores - scores.mean()) / (scores.std() or 1)
    chance = event_chances(data, standard[:, None], np.zeros(1, dtype=bool))
    order = np.lexsort((np.random.default_rng(seed).random(len(scores)), scores.round(9)))
    return replace(data, labels=dealt_out(chance, order), months=None)


def event_chances(data: Dataset, terms: Floats, is_bend: Mask) -> Floats:
    """(rows,): the chance of an event by the horizon, given (rows, terms) and the follow-up."""
    assert data.months is not None
    had_event = data.labels == 1
    months = _with_every_time(data.months, had_event, data.task.horizon_months or 0)
    every = max(min(len(terms) // _ENOUGH_ROWS, had_event.sum() // _ENOUGH_EVENTS), 1)
    in_sample = np.zeros(len(terms), dtype=bool)
    in_sample[np.argsort(had_event, kind="stable")[::every]] = True

    def refined(base: Floats, by: Mask, rows: Mask, ends: Floats, ended: Mask) -> Floats:
        """Every row's log hazard ratio: `base`, plus what these rows show of the terms `by`."""
        rows = rows & in_sample
        if not ended[rows].any():
            return base
        sets = _RiskSets(ends[rows], ended[rows])
        return base + terms[:, by] @ _fit_slopes(sets, terms[rows][:, by], is_bend[by], base[rows])

    overall = refined(np.zeros(len(terms)), np.ones_like(is_bend), in_sample, months, had_event)
    # A field may tell early and not late, as a breast cancer's receptors do. So each half of the
    # events may depart from the overall slopes, as far as its evidence goes.
    still_to_come = np.zeros(len(terms))
    for start, end in pairwise([-np.inf, np.median(months[had_event]), np.inf]):
        reached, ends = months > start, np.minimum(months, end)
        ended = had_event & reached & (months <= end)
        if ended.any():
            ratios = _hazard_ratios(refined(overall, ~is_bend, reached, ends, ended))
            sets = _RiskSets(ends[reached], ended[reached])
            hazards, endured = sets.events / sets.totals(ratios[reached]), np.zeros(len(terms))
            endured[reached] = sets.endured(hazards)
            still_to_come += ratios * np.maximum(hazards.sum() - endured, 0)
    return np.where(data.censored, -np.expm1(-still_to_come), had_event)


def _with_every_time(months: Floats, had_event: Mask, horizon: float) -> Floats:
    """A row with no time has a certain class. Such events are spread as the others are."""
    untimed, timed = had_event & np.isnan(months), months[had_event & ~np.isnan(months)]
    levels = (np.arange(untimed.sum()) + 0.5) / max(untimed.sum(), 1)
    months = np.nan_to_num(months, nan=horizon)
    months[untimed] = np.quantile(timed, levels) if len(timed) else levels * horizon
    return months


def _with_bends(x: Floats, events: int) -> tuple[Floats, Mask]:
    """The columns and, given events enough, hinges at their quartiles; and which are hinges."""
    hinges = [
        np.maximum(column - knot, 0)
        for column in x.T
        for knot in np.unique(np.quantile(column, _BENDS_AT, method="nearest"))
        if column.min() < knot < column.max()
    ]
    if events < _EVENTS_PER_TERM * (x.shape[1] + len(hinges)):
        hinges = []
    terms = np.column_stack([x, *hinges])
    return terms - terms.mean(axis=0), np.arange(terms.shape[1]) >= x.shape[1]


class _RiskSets:
    """Who was still followed at each time that an event fell on.

    Patients count by half at the time of their own event. That keeps the hazard true when many
    events share a time, as they do where patients are seen once a year.
    """

    def __init__(self, months: Floats, had_event: Mask) -> None:
        times, self.events = np.unique(months[had_event], return_counts=True)
        self.had_event = had_event
        self._reached = times.searchsorted(months, side="right")
        self._latest_first = np.argsort(-self._reached, kind="stable")
        self._followed = len(months) - np.bincount(self._reached).cumsum()[: len(times)]
        self._events_in_order = np.flatnonzero(had_event)[np.argsort(months[had_event])]

    def totals(self, by_row: Floats) -> Floats:
        """(times, ...): the sum over each time's patients."""
        followed = by_row[self._latest_first].cumsum(axis=0)[self._followed - 1]
        ending = np.add.reduceat(by_row[self._events_in_order], self.events.cumsum() - self.events)
        totals: Floats = followed - ending / 2
        return totals

    def endured(self, hazards: Floats) -> Floats:
        """(rows,): the sum of (times,) `hazards` over each patient's follow-up."""
        padded = np.r_[0, hazards]
        endured: Floats = (
            (padded.cumsum()[self._reached]) - self.had_event * padded[self._reached] / 2
        )
        return endured


def _hazard_ratios(log_ratios: Floats) -> Floats:
    return np.exp(np.clip(log_ratios, -_MOST_LOG_HAZARD, _MOST_LOG_HAZARD))


def _fit_slopes(sets: _RiskSets, terms: Floats, is_bend: Mask, base: Floats) -> Floats:
    """Cox's regression by Newton's method, with normal priors whose spreads the evidence sets."""

    def loss_at(slopes: Floats) -> float:
        totals = sets.totals(_hazard_ratios(base + terms @ slopes))
        own = (terms[sets.had_event] @ slopes).sum()
        return float(sets.events @ np.log(totals) - own + ((slopes / spreads) ** 2).sum() / 2)

    slopes, spreads = np.zeros(terms.shape[1]), np.full(terms.shape[1], _STARTING_SPREAD)
    for _ in range(_MOST_STEPS):
        ratios = _hazard_ratios(base + terms @ slopes)
        totals = sets.totals(ratios)
        expected = ratios * sets.endured(sets.events / totals)
        means = sets.totals(terms * ratios[:, None]) / totals[:, None]
        curvature = (terms.T * expected) @ terms - (means.T * sets.events) @ means
        covariance = np.linalg.inv(curvature + np.diag(spreads**-2))
        gradient = (expected - sets.had_event) @ terms + slopes / spreads**2
        step, loss = covariance @ gradient, loss_at(slopes)
        if gradient @ step < 1e-2:
            break
        while loss_at(slopes - step) > loss + 1e-9:
            step /= 2
        slopes = slopes - step
        determined = 1 - covariance.diagonal() / spreads**2
        for kind in (is_bend, ~is_bend):
            likeliest = np.sqrt((slopes[kind] ** 2).sum() / max(determined[kind].sum(), 1e-9))
            spreads[kind] = np.clip(likeliest, *_SPREAD_LIMITS)
    return slopes
