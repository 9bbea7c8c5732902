"""How near the risks were to what happened: on the whole, by band of risk, and in their spread."""

import numpy as np

from models.measures.intervals import (
    around,
    between_0_and_1,
    error_of_mean,
    expit,
    logit,
    mean_of,
)
from models.measures.labelled import LabelledAnswers, count_distinct
from models.record import Floats, Ints
from models.store.card import Estimate

RISK_BANDS = 10
_FURTHEST_LOG_ODDS = 50.0
_WIDEST_LOG_FACTOR = np.log(100)
_NEWTON_STEPS = 30


def risk_bands(risk: Floats) -> Ints:
    return np.minimum((risk * RISK_BANDS).astype(np.intp), RISK_BANDS - 1)


def calibration_error(answers: LabelledAnswers) -> Estimate:
    """Each answer adds its gap, with the sign that its band of risk has on the whole."""
    terms = np.zeros(len(answers))
    for label in answers.assessed:
        risk = answers.probabilities[:, label]
        band, gap = risk_bands(risk), risk - (answers.truth == label)
        terms += np.sign(np.bincount(band, answers.weights * gap))[band] * gap
    error = mean_of(answers.pseudo_values(terms / len(answers.assessed)), answers.patient)
    return Estimate(value=abs(error.value), low=max(error.low, 0), high=min(abs(error.high), 1))


def surplus(happened: Floats, risk: Floats, patients: Ints) -> Estimate:
    """The share observed, less the share predicted. `happened` is as `pseudo_values` gives it."""
    return around(float((happened - risk).mean()), _surplus_error(happened, risk, patients))


def odds_factor(happened: Floats, risk: Floats, patients: Ints) -> Estimate:
    """The factor on all odds that would give the share observed."""
    return _exponential(_intercept(happened, risk, patients))


def by_horizon(answers: LabelledAnswers) -> dict[str, Estimate | None]:
    """The measures of a risk by a horizon, by name. They need known cases of both classes."""
    happened = answers.pseudo_values(answers.truth == 1)
    risk, patients = answers.probabilities[:, 1], answers.patient
    observed, error = float(happened.mean()), error_of_mean(happened, patients)
    ratio = observed / max(float(risk.mean()), np.finfo(float).eps)
    error_of_log = error_of_mean(happened - ratio * risk, patients) / observed
    return {
        "observed_risk": between_0_and_1(observed, error, count_distinct(patients)),
        "observed_over_expected": _exponential(_within_reason(around(np.log(ratio), error_of_log))),
        "calibration_intercept": _intercept(happened, risk, patients),
        "calibration_slope": _slope(answers),
    }


def _intercept(happened: Floats, risk: Floats, patients: Ints) -> Estimate:
    """What to add to every log odds, to predict the share that was observed."""
    log_odds, observed = logit(risk), happened.mean()
    low, high = -_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS
    while high - low > 1e-7:
        shift = (low + high) / 2
        mended = expit(log_odds + shift)
        low, high = (shift, high) if mended.mean() < observed else (low, shift)
    error = _surplus_error(happened, mended, patients) / (mended * (1 - mended)).mean()
    return _within_reason(around(shift, error))


def _slope(answers: LabelledAnswers) -> Estimate | None:
    """Of a weighted logistic regression of the class on the log odds, by Newton's method.

    None where there is no such slope, as when the risks are all alike or part the classes wholly.
    """
    log_odds, has, weights = logit(answers.probabilities[:, 1]), answers.truth == 1, answers.weights
    of_events, of_others = log_odds[has], log_odds[~has & (weights > 0)]
    if of_events.min() >= of_others.max() or of_others.min() >= of_events.max():
        return None
    design, line = np.column_stack([np.ones(len(answers)), log_odds]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        fitted = expit(design @ line)
        information = (design.T * weights * fitted * (1 - fitted)) @ design / len(answers)
        influence = np.linalg.pinv(information) @ design.T * (has - fitted)
        step = influence @ weights / len(answers)
        line += step
        if np.abs(step).max() < 1e-7:
            error = error_of_mean(answers.pseudo_values(influence[1]), answers.patient)
            return around(float(line[1]), error)
    return None


def _surplus_error(happened: Floats, risk: Floats, patients: Ints) -> float:
    # A small file that happens to hold no surprises has a spread that is far too small.
    if_calibrated = float(np.sqrt((risk * (1 - risk)).mean() / len(risk)))
    return max(error_of_mean(happened - risk, patients), if_calibrated)


def _within_reason(log_factor: Estimate) -> Estimate:
    widest = _WIDEST_LOG_FACTOR
    return Estimate(**{end: np.clip(figure, -widest, widest) for end, figure in log_factor})


def _exponential(log_factor: Estimate) -> Estimate:
    return Estimate(**{end: np.exp(figure) for end, figure in log_factor})
