"""Makes an imputer obey the fields' directions of risk.

A scorer can obey every direction and still lower the risk for a thinner cornea, if that fills in
a better visual field. In a normal distribution whose partial correlations all agree with the
directions, a worse value can only make every gap worse, whichever fields are missing.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from models.inference.encoding import RankedField, Ranking
from models.record import Floats, Ints, Mask
from models.tasks.field import Field

_MOST_SWEEPS = 200


def fit_ranking(fields: list[Field], values: Floats) -> Ranking:
    ranked = [
        _ranked(position, field, values[:, position])
        for position, field in enumerate(fields)
        if field.categories
    ]
    return Ranking(field=np.arange(len(fields)), ranked=ranked)


def _ranked(position: int, field: Field, values: Floats) -> RankedField:
    rank_of = {name: rank for rank, level in enumerate(field.risk_levels) for name in level}
    ranks = np.array([rank_of[name] for name in field.categories], dtype=float)
    counts = (values[:, None] == np.arange(len(ranks))).sum(axis=0)
    commonest = [np.where(ranks == rank, counts, -1).argmax() for rank in np.unique(ranks)]
    return RankedField(field=position, ranks=ranks, stands_for=np.array(commonest, dtype=float))


def agreeing_precision(precision: Floats, directions: Ints) -> Floats:
    """The likeliest precision matrix with no partial correlation against the directions.

    Each column in turn is regressed on the others with no negative weight, until the covariances
    that this implies settle.
    """
    signs = np.outer(directions, directions)
    observed = np.linalg.inv(precision) * signs
    implied, weights = observed.copy(), np.zeros_like(observed)
    for _ in range(_MOST_SWEEPS if len(observed) > 1 else 0):
        before = implied.copy()
        for column in range(len(observed)):
            weights[:, column] = _regression(
                implied, observed[column], column, weights[:, column] > 0
            )
            fitted = implied @ weights[:, column]
            fitted[column] = observed[column, column]
            implied[column] = implied[:, column] = fitted
        if np.abs(implied - before).max() < 1e-10:
            break
    unexplained = observed.diagonal() - (implied * weights).sum(axis=0)
    by_column = (np.eye(len(observed)) - weights) / unexplained
    agreeing: Floats = (by_column + by_column.T) / 2 * signs
    return agreeing


def _regression(covariance: Floats, target: Floats, column: int, likely: Mask) -> Floats:
    """The weights of the other columns, none negative. The `likely` ones are tried first."""
    weights, others = np.zeros(len(target)), np.arange(len(target)) != column
    weights[likely] = np.linalg.solve(covariance[likely][:, likely], target[likely])
    if weights.min() < 0 or (target - covariance @ weights)[others].max() > 1e-12:
        root = cholesky(covariance[others][:, others])
        weights[others] = nnls(root, solve_triangular(root, target[others], trans="T"))[0]
    return weights
