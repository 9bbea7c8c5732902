"""Fits the few hidden factors that stand in for a wide table's covariances.

A full covariance of hundreds of columns costs their cube for every pattern of gaps, and a
clinic's rows are too few to estimate it.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from models.inference.factors import Factors
from models.record import Floats, Ints

_MOST_FACTORS = 24
_ROUNDS = 12
_LEAST_NOISE = 0.02


def fit_factors(z: Floats, field: Ints, directions: Ints | None = None) -> Factors:
    """By EM on the covariances of standardised (rows, columns) `z`, which has gaps.

    Given each column's direction of risk, there is one factor, and no loading goes against them.
    A worse value then never fills a better one into another field.
    """
    covariance, typical_count = _pairwise_covariance(z)
    if directions is None:
        loadings = _above_chance(covariance, covariance.trace() / typical_count)
    else:
        loadings = directions[:, None] / 2
    total = np.bincount(field, covariance.diagonal())

    def noise_beside(explained: Floats) -> Floats:
        share = np.bincount(field, explained) / np.maximum(total, 1e-12)
        return np.maximum(1 - share, _LEAST_NOISE).take(field)

    noise = noise_beside((loadings**2).sum(axis=1))
    for _ in range(_ROUNDS):
        weights = loadings / noise[:, None]
        uncertainty = np.linalg.inv(np.eye(loadings.shape[1]) + loadings.T @ weights)
        regression = weights @ uncertainty
        cross = covariance @ regression.astype(covariance.dtype)
        loadings = cross @ np.linalg.inv(uncertainty + regression.T @ cross)
        if directions is not None:
            loadings = np.where(loadings * directions[:, None] > 0, loadings, 0)
        noise = noise_beside((loadings * cross).sum(axis=1))
    return Factors(loadings=loadings, noise=noise)


def _pairwise_covariance(z: Floats) -> tuple[Floats, float]:
    """Each pair's, over the rows that have both; and how many rows that usually is."""
    present, known = (~np.isnan(z)).astype(np.float32), np.nan_to_num(z).astype(np.float32)
    together = present.T @ present
    roots = np.sqrt(np.maximum(together.diagonal(), 1))
    # Columns that seldom meet are taken to have little in common.
    covariance = (known.T @ known) / np.maximum(together, np.outer(roots, roots / 2))
    return covariance, max(float(together.mean()), 1)


def _above_chance(covariance: Floats, columns_per_row: float) -> Floats:
    """The principal axes that unrelated columns would not show (Marchenko and Pastur), or one."""
    axes = randomized_svd(covariance, _MOST_FACTORS, n_iter=3, random_state=0)[0]
    variances = (axes * (covariance @ axes)).sum(axis=0)
    is_kept = variances > (1 + np.sqrt(columns_per_row)) ** 2
    if not is_kept.any():
        return np.zeros((len(covariance), 1))
    loadings: Floats = axes[:, is_kept] * np.sqrt(variances[is_kept] - 1)
    return loadings
