"""Gives 95% intervals in closed form, in which one patient's rows are one piece of evidence."""

import numpy as np

from models.measures.beta import beta_quantile
from models.measures.labelled import count_distinct
from models.record import Floats, Ints, Mask
from models.store.card import Estimate

_TAIL = 0.025
_Z = 1.96
_CERTAINTY = 1e-9


def share_of(what: Mask, patients: Ints, weights: Floats | None = None) -> Estimate:
    """Clopper and Pearson's exact interval, on as many trials as there are patients.

    Unequal `weights`, which are all above 0, make for fewer trials.
    """
    share, count = float(np.average(what, weights=weights)), float(count_distinct(patients))
    if weights is not None:
        count /= _design_effect(what, share, weights / weights.mean())
    hits, others = share * count, (1 - share) * count
    return Estimate(
        value=share,
        low=beta_quantile(_TAIL, hits, others + 1) if hits else 0,
        high=beta_quantile(1 - _TAIL, hits + 1, others) if others else 1,
    )


def _design_effect(what: Mask, share: float, weights: Floats) -> float:
    """Kish's, or this share's own if that is greater, as when its rarer side weighs more."""
    spread, unweighted = np.mean((weights * (what - share)) ** 2), share * (1 - share)
    return float(max(np.mean(weights**2), spread / unweighted if unweighted else 1))


def error_of_mean(terms: Floats, patients: Ints) -> float:
    """The cluster-robust standard error."""
    return float(np.linalg.norm(np.bincount(patients, terms - terms.mean())) / len(terms))


def mean_of(terms: Floats, patients: Ints) -> Estimate:
    return around(float(terms.mean()), error_of_mean(terms, patients))


def between_0_and_1(value: float, error: float, patients: int) -> Estimate:
    """A normal interval on the log-odds scale, which claims no more than so few patients can show.

    A flawless result has no spread, so each end reaches at least as far as a flawless share's.
    """
    inside = np.clip(value, _CERTAINTY, 1 - _CERTAINTY)
    reach = _Z * error / (inside * (1 - inside))
    low, high = expit(logit(inside) + np.array([-reach, reach]))
    flawless = _TAIL ** (1 / patients)
    return Estimate(value=value, low=min(low, flawless, value), high=max(high, 1 - flawless, value))


def spanning(first: Estimate, second: Estimate) -> Estimate:
    """The first's value, with an interval that takes in both."""
    low, high = min(first.low, second.low), max(first.high, second.high)
    return Estimate(value=first.value, low=low, high=high)


def around(value: float, error: float) -> Estimate:
    return Estimate(value=value, low=value - _Z * error, high=value + _Z * error)


def logit(probability: Floats) -> Floats:
    inside = np.clip(probability, _CERTAINTY, 1 - _CERTAINTY)
    return np.log(inside / (1 - inside))


def expit(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-log_odds.clip(-700, 700)))
    return probability
