"""Works out what the outcomes so far can say of a risk by a horizon.

In routine use an event is reported when it happens, and its absence late or never. Taken as they
come, the outcomes would overstate the risk, and in a young service they are all events. So:

- Only cases that have had time to be reported either way are measured.
- The outcomes are also read a second way, in which no news of a patient means no event so far.
  That can only understate the risk, so the truth lies between the two readings.
"""

from dataclasses import replace

import numpy as np

from models.monitoring.cases import Cases
from models.record import Floats, Ints, Mask

DAYS_A_MONTH = 365.25 / 12
_NEARLY_ALL = 0.8


def with_horizon(cases: Cases, stored_day: Ints, horizon: float) -> Cases:
    """Fills in `counted` and `presumed_months`. `stored_day` is when each outcome was stored."""
    if not cases.has_outcome.any():
        return cases
    event, event_free = cases.truth == 1, cases.truth == 0
    stated = np.where(np.isnan(cases.months), horizon * event_free, cases.months)
    age = _age(cases, stated.clip(max=horizon))
    # Events went on being reported after these patients were last said to be free of one.
    stale = (stored_day[event].max(initial=0) - stored_day).clip(0) / DAYS_A_MONTH
    presumed = np.where(cases.has_outcome, cases.months + stale * event_free, age)
    # Until somebody reaches the horizon, no risk by it is estimated, so nobody need be left out.
    is_reached = (cases.has_outcome & (stated >= horizon)).any()
    counted = _had_time(cases, age >= horizon) if is_reached else cases.counted
    return replace(cases, counted=counted, presumed_months=presumed)


def _age(cases: Cases, followed: Floats) -> Floats:
    """The months from each case to the latest time that any outcome speaks of.

    Today's date would not do: outcomes may have been gathered long ago, or for older records.
    """
    start = cases.day / DAYS_A_MONTH
    age: Floats = ((start + followed)[cases.has_outcome].max() - start).clip(0).round(6)
    return age


def _had_time(cases: Cases, due: Mask) -> Mask:
    """The cases that are `due`, and the younger ones up to the day when outcomes thin out."""
    lead = np.where(due, 0, cases.has_outcome - _NEARLY_ALL).cumsum()
    ends_of_days = np.flatnonzero(np.r_[np.diff(cases.day) > 0, True])[::-1]
    last = ends_of_days[lead[ends_of_days].argmax()]
    counted: Mask = np.arange(len(cases)) <= last
    return counted
