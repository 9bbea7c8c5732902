"""Measures of held-out answers, with 95% intervals from resampling patients."""

import numpy as np
from scipy.stats import binomtest

from models.record import Floats, Ints, Mask
from models.review.flags import CODES, any_raised
from models.store.card import Estimate, Measures
from training.data.dataset import Dataset
from training.measures.outcomes import Outcomes

RISK_BANDS = 10
_RESAMPLES = 400
_CELLS_AT_ONCE = 1_000_000

Share = tuple[Floats | Mask, Mask]
"""What to average, and the answers to average it over."""


def assessed_classes(classes: int) -> range:
    """The classes that are each set against the rest: of two, only the positive one."""
    return range(1 if classes == 2 else 0, classes)


def risk_bands(risk: Floats) -> Ints:
    return np.minimum((risk * RISK_BANDS).astype(np.intp), RISK_BANDS - 1)


def measure(data: Dataset, outcomes: Outcomes, seed: int = 0) -> Measures:
    if not len(outcomes.row):
        return Measures(rows=0)
    labels = data.labels[outcomes.row]
    _, patient = np.unique(data.patients[outcomes.row], return_inverse=True)
    shares = _shares(data, labels, outcomes)
    point = _weighted(np.ones((1, len(labels))), shares, labels, outcomes.probabilities)
    count, generator = patient.max() + 1, np.random.default_rng(seed)
    block = min(max(_CELLS_AT_ONCE // len(labels), 1), _RESAMPLES)
    resamples = []
    for _ in range(-(-_RESAMPLES // block)):
        drawn = generator.multinomial(count, np.full(count, 1 / count), block).astype(float)
        resamples.append(_weighted(drawn[:, patient], shares, labels, outcomes.probabilities))
    estimates = {}
    for name, (value,) in point.items():
        if not np.isnan(value):
            spread = np.concatenate([resample[name] for resample in resamples])
            low, high = np.quantile(np.r_[spread[~np.isnan(spread)], value], [0.025, 0.975])
            if name in shares and value in (0, 1):
                low, high = _exact_interval(value, np.unique(patient[shares[name][0][1]]).size)
            estimates[name] = Estimate(
                value=round(value, 5),
                low=round(min(low, value), 5),
                high=round(max(high, value), 5),
            )
    rates = [any_raised(outcomes.flags, code).mean() for code in (*CODES, None)]
    return Measures(
        rows=len(np.unique(outcomes.row)),
        flag_rates=dict(zip([*CODES, "any"], np.round(rates, 5).tolist(), strict=True)),
        **estimates,
    )


def _exact_interval(share: float, patients: int) -> tuple[float, float]:
    """Resampling none-in-n or all-in-n would claim certainty."""
    low, high = binomtest(round(share * patients), patients).proportion_ci()
    return low, high


def _shares(data: Dataset, labels: Ints, outcomes: Outcomes) -> dict[str, list[Share]]:
    answer, everyone = outcomes.answer, np.ones(len(labels), dtype=bool)
    unflagged, classes = (
        ~any_raised(outcomes.flags, about="case"),
        len(data.task.classes),
    )
    pairs = [(labels == label, answer == label) for label in assessed_classes(classes)]
    squared_error = ((outcomes.probabilities - np.eye(classes)[labels]) ** 2).sum(axis=1)
    shares: dict[str, list[Share]] = {
        "accuracy": [(answer == labels, everyone)],
        "sensitivity": [(said, has) for has, said in pairs],
        "specificity": [(~said, ~has) for has, said in pairs],
        "ppv": [(has, said) for has, said in pairs],
        "npv": [(~has, ~said) for has, said in pairs],
        "brier": [(squared_error / 2, everyone)],
        "error_unflagged": [(answer != labels, unflagged)],
    }
    if (healthy := data.task.healthy_index) is not None:
        shares["missed_unflagged"] = [((answer == healthy) & unflagged, labels != healthy)]
    return shares


def _weighted(
    weights: Floats, shares: dict[str, list[Share]], labels: Ints, probabilities: Floats
) -> dict[str, Floats]:
    """Each measure under each row of (resamples, answers) `weights`; NaN where it is undefined."""
    risks = [(probabilities[:, c], labels == c) for c in assessed_classes(probabilities.shape[1])]
    with np.errstate(invalid="ignore", divide="ignore"):
        by_class = {
            name: [(weights @ (what * among)) / (weights @ among) for what, among in parts]
            for name, parts in shares.items()
        }
        by_class["auc"] = [_auc(weights, *pair) for pair in risks]
        by_class["calibration_error"] = [_calibration_error(weights, *pair) for pair in risks]
    return {name: np.mean(values, axis=0) for name, values in by_class.items()}


def _auc(weights: Floats, risk: Floats, has: Mask) -> Floats:
    """The chance that a case with the class outranks one without; a tie counts half."""
    without = np.flatnonzero(~has)[risk[~has].argsort()]
    below = np.cumsum(np.pad(weights[:, without], ((0, 0), (1, 0))), axis=1)
    beaten = below[:, risk[without].searchsorted(risk[has], "left")]
    beaten += below[:, risk[without].searchsorted(risk[has], "right")]
    auc: Floats = np.vecdot(weights[:, has], beaten) / (2 * below[:, -1] * (weights @ has))
    return auc


def _calibration_error(weights: Floats, risk: Floats, has: Mask) -> Floats:
    surplus = np.eye(RISK_BANDS)[risk_bands(risk)] * (risk - has)[:, None]
    error: Floats = np.abs(weights @ surplus).sum(axis=1) / weights.sum(axis=1)
    return error
