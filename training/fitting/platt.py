"""Fits a slope, and for two classes a shift, that turn scores into probabilities."""

import numpy as np

from models.record import Floats, Ints

# A slope of 0 or less would erase or reverse the method's own order. In standard deviations.
_LEAST_SLOPE = 0.05
# Scores that vary less than this say nothing. Stretching them would turn noise into certainty.
_FLAT = 0.005


def fit_platt(
    scores: Floats,
    labels: Ints,
    weights: Floats,
    seen: Floats,
    near: tuple[float, Floats] | None = None,
) -> tuple[float, Floats]:
    """The (slope, shift) of softmax(slope × scores + shift) with the greatest likelihood.

    Targets are smoothed as Platt did, to (n + 1) / (n + 2) for a class of n `seen` patients, so
    that a few well-separated cases do not give certainty. `near` is a like fit, to start from.
    """
    classes = scores.shape[1]
    centred = np.ascontiguousarray(scores.T - scores.mean(axis=1))
    # With no shift to take it back, the slope also stretches the gaps between the classes' means.
    spread = (centred.std(axis=1) if classes == 2 else np.sqrt((centred**2).mean(axis=1))).sum()
    is_flat = spread < _FLAT
    spread = 1.0 if is_flat else spread
    is_true_class = np.arange(classes)[:, None] == labels
    doubt = 1 / (seen[labels] + 2)
    targets = np.where(is_true_class, 1 - doubt, doubt / (classes - 1))
    is_positive = np.broadcast_to(np.arange(classes)[:, None] == 1, is_true_class.shape)
    features = np.array([centred / spread, is_positive][: 2 if classes == 2 else 1])
    weights = weights / weights.sum()
    start = np.array([near[0] * spread, near[1][1]] if near else [0.0, 0.0])[: len(features)]
    fitted = 0 * start if is_flat else _newton(features, 0, targets, weights, start)
    if fitted[0] < _LEAST_SLOPE:
        shift_only = _newton(
            features[1:], _LEAST_SLOPE * features[0], targets, weights, 0 * start[1:]
        )
        fitted = np.r_[_LEAST_SLOPE, shift_only]
    return fitted[0] / spread, np.r_[0, fitted[1]] if classes == 2 else np.zeros(classes)


def _newton(
    features: Floats, offset: Floats | float, targets: Floats, weights: Floats, start: Floats
) -> Floats:
    """Minimises cross-entropy. `features` is (parameters, classes, rows).

    There is a fit for each of hundreds of strata in each fold, too many for a general optimiser.
    """
    flat = features.reshape(len(features), targets.size)

    def loss_at(parameters: Floats) -> tuple[float, Floats]:
        logits = offset + (parameters @ flat).reshape(targets.shape)
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        total = odds.sum(axis=0)
        return float((np.log(total) - (targets * logits).sum(axis=0)) @ weights), odds / total

    parameters, (loss, p) = start, loss_at(start)
    if loss > np.log(len(targets)):  # Worse than no start at all, and too flat to steer by.
        parameters, (loss, p) = 0 * start, loss_at(0 * start)
    for _ in range(50):
        gradient = flat @ ((p - targets) * weights).ravel()
        expected = (features * p).sum(axis=1)
        curvature = (flat * (p * weights).ravel()) @ flat.T - (expected * weights) @ expected.T
        step = np.linalg.solve(curvature + 1e-9 * np.eye(len(flat)), gradient)
        if gradient @ step < 1e-9:
            break
        while (trial := loss_at(parameters - step))[0] > loss + 1e-12:
            step /= 2
        parameters, (loss, p) = parameters - step, trial
    return parameters
