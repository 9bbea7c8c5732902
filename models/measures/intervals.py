"""Gives 95% intervals in closed form, in which one patient's rows are one piece of evidence."""

import numpy as np

from models.measures.beta import beta_quantile
from models.measures.labelled import count_distinct
from models.record import Floats, Ints, Mask
from models.store.card import Estimate

_TAIL = 0.025
_Z = 1.96
_CERTAINTY = 1e-9
_FURTHEST_LOG_ODDS = 50.0
_WIDEST_LOG_FACTOR = np.log(100)


def share_of(what: Mask, patients: Ints) -> Estimate:
    """Clopper and Pearson's exact interval, on as many trials as there are patients."""
    share, count = float(what.mean()), count_distinct(patients)
    hits, others = share * count, (1 - share) * count
    return Estimate(
        value=share,
        low=beta_quantile(_TAIL, hits, others + 1) if hits else 0,
        high=beta_quantile(1 - _TAIL, hits + 1, others) if others else 1,
    )


def error_of_mean(terms: Floats, patients: Ints) -> float:
    """The cluster-robust standard error."""
    return float(np.linalg.norm(np.bincount(patients, terms - terms.mean())) / len(terms))


def mean_of(terms: Floats, patients: Ints) -> Estimate:
    return _around(float(terms.mean()), error_of_mean(terms, patients))


def between_0_and_1(value: float, error: float, patients: int) -> Estimate:
    """A normal interval on the log-odds scale, which claims no more than so few patients can show.

    A flawless result has no spread, so each end reaches at least as far as a flawless share's.
    """
    inside = np.clip(value, _CERTAINTY, 1 - _CERTAINTY)
    reach = _Z * error / (inside * (1 - inside))
    low, high = _expit(_logit(inside) + np.array([-reach, reach]))
    flawless = _TAIL ** (1 / patients)
    return Estimate(value=value, low=min(low, flawless, value), high=max(high, 1 - flawless, value))


def surplus(happened: Mask, risk: Floats, patients: Ints) -> Estimate:
    """The share observed, less the share predicted."""
    return _around(float((happened - risk).mean()), _surplus_error(happened, risk, patients))


def odds_factor(happened: Mask, risk: Floats, patients: Ints) -> Estimate:
    """The factor on all odds that would give the share observed: exp(calibration intercept)."""
    log_odds, observed = _logit(risk.clip(_CERTAINTY, 1 - _CERTAINTY)), happened.mean()
    low, high = -_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS
    while high - low > 1e-7:
        shift = (low + high) / 2
        mended = _expit(log_odds + shift)
        low, high = (shift, high) if mended.mean() < observed else (low, shift)
    error = _surplus_error(happened, mended, patients) / (mended * (1 - mended)).mean()
    ends = shift + _Z * error * np.array([0, -1, 1])
    value, low, high = np.exp(ends.clip(-_WIDEST_LOG_FACTOR, _WIDEST_LOG_FACTOR))
    return Estimate(value=value, low=low, high=high)


def _surplus_error(happened: Mask, risk: Floats, patients: Ints) -> float:
    # A small file that happens to hold no surprises has a spread that is far too small.
    if_calibrated = float(np.sqrt((risk * (1 - risk)).mean() / len(risk)))
    return max(error_of_mean(happened - risk, patients), if_calibrated)


def _around(value: float, error: float) -> Estimate:
    return Estimate(value=value, low=value - _Z * error, high=value + _Z * error)


def _logit(probability: Floats) -> Floats:
    return np.log(probability / (1 - probability))


def _expit(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-log_odds.clip(-700, 700)))
    return probability
