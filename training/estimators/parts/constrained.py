"""Logistic regression whose weights obey linear inequalities, which scikit-learn lacks."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from models.record import Floats, Ints

# Each inequality holds by this much, so that rounding cannot turn a flat stretch the wrong way.
_MARGIN = 1e-6
_MOST_STEPS = 100


def fit_constrained(
    design: Floats, labels: Ints, constraints: Floats, row_weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The likeliest weights and intercepts for which constraints × weights > 0.

    As in `LogisticRegression(C=1)`, weights have a standard normal prior, and are (1, columns)
    for two classes and (classes, columns) for more. `constraints` is (inequalities, *that shape).
    Each Newton step is projected onto the allowed weights, in the metric of the curvature.
    """
    count, outputs, width = constraints.shape
    row_weights = np.ones(len(design)) if row_weights is None else row_weights
    design = np.column_stack([design, np.ones(len(design))])
    rules = np.pad(constraints, ((0, 0), (0, 0), (0, 1))).reshape(count, -1)
    inside = np.linalg.lstsq(rules, np.full(count, _MARGIN))[0]
    targets = np.eye(labels.max() + 1)[labels][:, -outputs:]
    penalty = np.tile(np.r_[np.ones(width), 1e-8], outputs)

    def loss_at(weights: Floats) -> tuple[float, Floats]:
        scores = design @ weights.reshape(outputs, -1).T
        total = np.logaddexp(0, scores[:, 0]) if outputs == 1 else np.logaddexp.reduce(scores, 1)
        loss = row_weights @ (total - (targets * scores).sum(axis=1)) + penalty @ weights**2 / 2
        return float(loss), np.exp(scores - total[:, None])

    weights = inside
    loss, p = loss_at(weights)
    for _ in range(_MOST_STEPS):
        gradient = (((p - targets).T * row_weights) @ design).ravel() + penalty * weights
        root = cholesky(_curvature(design * np.sqrt(row_weights)[:, None], p) + np.diag(penalty))
        free = root @ (weights - inside) - solve_triangular(root, gradient, trans="T")
        normals = solve_triangular(root, rules.T, trans="T")
        pushes = nnls(normals, -free, maxiter=30 * count)[0]
        step = inside + solve_triangular(root, free + normals @ pushes) - weights
        if -gradient @ step < 1e-10:
            break
        while (trial := loss_at(weights + step))[0] > loss + 1e-9:
            step /= 2
        weights, (loss, p) = weights + step, trial
    by_output = weights.reshape(outputs, -1)
    return by_output[:, :-1], by_output[:, -1]


def _curvature(design: Floats, p: Floats) -> Floats:
    outputs = range(p.shape[1])
    return np.block(
        [[(design.T * (p[:, a] * ((a == b) - p[:, b]))) @ design for b in outputs] for a in outputs]
    )
