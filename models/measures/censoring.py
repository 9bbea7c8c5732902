"""Allows for patients who were followed for less than a task's horizon.

Such a patient is censored: they had no event while they were followed, and their class at the
horizon is not known. Leaving them out would overstate the risk, and calling them event-free would
understate it. So each hands their weight on to the patients who were followed for longer, which is
Kaplan and Meier's estimate. It assumes that how long a patient was followed says nothing of their
risk.
"""

import numpy as np

from models.record import Floats, Ints, Mask

_SUREST = 1e-6


def dealt_out(chance: Floats, order: Ints) -> Ints:
    """A class for each case, with no random draw: an event wherever, in this `order`, the chances
    add up to one more. So every stretch of the order gets its expected number of events."""
    labels = np.empty(len(chance), dtype=np.intp)
    labels[order] = np.diff(np.floor(0.5 + chance[order].cumsum()), prepend=0)
    return labels


def _hazard(risk: Floats) -> Floats:
    hazard: Floats = -np.log1p(-risk.clip(_SUREST, 1 - _SUREST))
    return hazard


class Censoring:
    """The follow-up of a set of cases, as inverse probability of censoring weights.

    `months` is the time to the event, or to the last follow-up without one. NaN says that the
    label is the class at the horizon. Make a new one for each subset of the cases.
    """

    def __init__(self, event: Mask, months: Floats, horizon: float) -> None:
        self.event: Mask = event & ~(months > horizon)
        """An event at the horizon counts, and a later one does not. One with no time counts."""
        self.known: Mask = self.event | ~(months < horizon)
        """The class at the horizon is known. Follow-up exactly to the horizon is enough."""
        untimed = np.where(self.event, horizon / 2, horizon)
        self._ends = ends = np.where(np.isnan(months), untimed, months)

        # Each time at which follow-up ended early is a step. An event at that very time came first.
        steps, self._lost = np.unique(ends[~self.known], return_counts=True)
        self._steps_outlasted = steps.searchsorted(ends, "left")
        self._remaining = self._sum_of_outlasting(np.ones(len(ends)))
        growth = 1 + self._lost / np.maximum(self._remaining, 1)
        self.weights: Floats = np.r_[1, growth.cumprod()][self._steps_outlasted] * self.known
        """How many cases each stands for: 0 if it is censored, and else at least 1. They sum to
        the number of cases, if the follow-up `reaches_horizon`."""

    @property
    def reaches_horizon(self) -> bool:
        """Whether the risk by the horizon can be estimated: none was lost, or some got there."""
        return bool(self.known.all() or (self.known & ~self.event).any())

    @property
    def risk(self) -> float:
        """Kaplan and Meier's risk by the horizon, or by the end of follow-up if that is sooner."""
        return float(self.weights[self.event].sum() / max(len(self.event), 1))

    def hazard_so_far(self, risk: Floats) -> Floats:
        """The hazard that each case had met by its end, as a multiple of what its `risk` predicts.

        It is Breslow's estimate, with hazards in the proportions of the risks. The greatest value
        is that at the horizon. Unlike the weights, it holds if follow-up depends on the risk.
        """
        time = np.unique(self._ends, return_inverse=True)[1]
        exposed = np.bincount(time, _hazard(risk))[::-1].cumsum()[::-1]
        so_far: Floats = (np.bincount(time, self.event) / exposed).cumsum()[time]
        return so_far

    def chance_of_event(self, risk: Floats, ahead: Floats | float) -> Floats:
        """1 or 0 if known. A censored case has a multiple of its predicted hazard `ahead`."""
        return np.where(self.known, self.event, -np.expm1(-_hazard(risk) * ahead))

    def pseudo_values(self, terms: Floats | Mask) -> Floats:
        """Stand-ins for `terms` that depend on the class, which every case has, censored or not.

        Their mean is the weighted mean of the known terms. Their spread gives its standard error,
        and allows for the weights being estimates too (the infinitesimal jackknife).
        """
        weighted = self.weights * terms
        handed_on = self._sum_of_outlasting(weighted) / (self._remaining + self._lost)
        taken_back = handed_on * self._lost / np.maximum(self._remaining, 1)
        values: Floats = weighted - np.r_[0, taken_back.cumsum()][self._steps_outlasted]
        values[~self.known] += handed_on[self._steps_outlasted[~self.known]]
        return values

    def _sum_of_outlasting(self, values: Floats) -> Floats:
        """(steps,): the sum of `values` over the cases that were followed beyond each step."""
        by_last_step = np.bincount(self._steps_outlasted, values, minlength=len(self._lost) + 1)
        return by_last_step[::-1].cumsum()[::-1][1:]
