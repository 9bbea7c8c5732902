"""95% intervals in closed form, in which one patient's rows count as one piece of evidence."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import beta

from models.record import Floats, Ints, Mask
from models.store.card import Estimate

_Z = 1.96
_CERTAINTY = 1e-9
_FURTHEST_LOG_ODDS = 50
_WIDEST_LOG_FACTOR = np.log(100)


def share_of(what: Mask, patients: Ints) -> Estimate:
    """Clopper and Pearson's exact interval, on as many trials as there are patients."""
    share, count = float(what.mean()), len(np.unique(patients))
    hits, others = share * count, (1 - share) * count
    return Estimate(
        value=share,
        low=beta.ppf(0.025, hits, others + 1) if hits else 0,
        high=beta.ppf(0.975, hits + 1, others) if others else 1,
    )


def error_of_mean(terms: Floats, patients: Ints) -> float:
    """The cluster-robust standard error."""
    return float(np.linalg.norm(np.bincount(patients, terms - terms.mean())) / len(terms))


def mean_of(terms: Floats, patients: Ints) -> Estimate:
    return _around(float(terms.mean()), error_of_mean(terms, patients))


def surplus(happened: Mask, risk: Floats, patients: Ints) -> Estimate:
    """The share observed, less the share predicted."""
    return _around(float((happened - risk).mean()), _surplus_error(happened, risk, patients))


def odds_factor(happened: Mask, risk: Floats, patients: Ints) -> Estimate:
    """The factor on all odds that would give the share observed: exp(calibration intercept)."""
    log_odds = logit(risk.clip(_CERTAINTY, 1 - _CERTAINTY))
    shift = brentq(
        lambda by: (happened - expit(log_odds + by)).mean(), -_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS
    )
    mended = expit(log_odds + shift)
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
