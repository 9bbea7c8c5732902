"""Fits the imputer: a warp for each column, then a normal distribution by EM."""

import numpy as np

from models.inference.encoding import Layout, Scaler
from models.inference.gaussian import Gaussian
from models.inference.imputation import Imputer
from models.inference.predictor import CHUNK_ROWS
from models.record import Floats
from models.tasks.field import Field
from training.fitting.monotone import agreeing_precision, fit_ranking

_STRAIGHT = 1e3
_KNEES = np.array([_STRAIGHT, 3, 1, 0.3, 0.1, 0.03])  # In units of a column's typical size.
_EM_ROUNDS = 8
# Times columns / rows. Little enough that an area which does not fit its radius stands out.
_RIDGE = 0.02


def fit_scaler(columns: Floats) -> Scaler:
    """Ignores gaps. A constant or empty column keeps a scale of 1."""
    count = np.maximum((~np.isnan(columns)).sum(axis=0), 1)
    mean = np.nansum(columns, axis=0) / count
    spread = np.sqrt(np.nansum((columns - mean) ** 2, axis=0) / count)
    return Scaler(mean=mean, scale=np.where(spread > 1e-12 * np.abs(mean), spread, 1))


def fit_imputer(
    fields: list[Field], values: Floats, completed: Floats | None = None, monotone: bool = False
) -> Imputer:
    """Given `completed` columns, it fills by plain linear regression on those.

    With `monotone`, a worse value in one field never fills a better one into another. That can
    be promised only where every field has a direction of risk, and is not attempted elsewhere.
    """
    layout = Layout.of(fields)
    directions = np.array([field.direction for field in fields])
    ranking = fit_ranking(fields, values) if monotone and directions.all() else None
    axes = ranking or layout
    columns = axes.columns(values) if completed is None else completed
    size = np.nansum(np.abs(columns), axis=0) / len(columns)
    size = np.where(size > 0, size, 1)
    knee = size * _STRAIGHT
    if completed is None:
        is_number = np.array([not field.categories for field in fields])[axes.field]
        knee = np.where(is_number, _most_normal_knee(columns, size), knee)
    warped = np.arcsinh(columns / knee)
    scaler = fit_scaler(warped)
    mean, precision = _fit_normal(scaler.standardise(warped))
    if ranking:
        precision = agreeing_precision(precision, directions)
    low, high = training_range(fields, values)
    return Imputer(
        layout=layout,
        ranking=ranking,
        knee=knee,
        scaler=Scaler(mean=scaler.restore(mean[None])[0], scale=scaler.scale),
        precision=precision,
        low=low,
        high=high,
        resolution=_resolution(fields, values, digits=2),
    )


def filled_values(imputer: Imputer, values: Floats) -> Floats:
    """Any number of rows, with their gaps filled."""
    chunks = np.array_split(values, len(values) // CHUNK_ROWS + 1)
    return np.vstack([imputer.fill(chunk).values for chunk in chunks])


def _resolution(fields: list[Field], values: Floats, digits: int) -> Floats:
    """Steps in a unit, for rounding to that many digits past the standard deviation's first."""
    whole = [field.whole or bool(field.categories) for field in fields]
    decimals = np.maximum(digits - np.floor(np.log10(fit_scaler(values).scale)), 0)
    return np.where(whole, 1, 10**decimals)


def training_range(fields: list[Field], values: Floats) -> tuple[Floats, Floats]:
    """Each field's range, rounded outward so that it is not a patient's own value.

    A category or an empty field gets its hard limits.
    """
    limits = np.array([field.limits for field in fields], dtype=float).T
    steps = _resolution(fields, values, digits=1)
    ends = [np.floor(np.fmin.reduce(values) * steps), np.ceil(np.fmax.reduce(values) * steps)]
    seen = np.clip(ends / steps, *limits)
    is_category = np.array([bool(field.categories) for field in fields])
    low, high = np.where(np.isnan(seen) | is_category, limits, seen)
    return low, high


def _most_normal_knee(columns: Floats, size: Floats) -> Floats:
    """By the likelihood of a normal distribution after the warp, its Jacobian included."""
    present = (~np.isnan(columns)).sum(axis=0)
    likelihoods = [
        -present * np.log(fit_scaler(np.arcsinh(columns / knee)).scale)
        - np.nansum(np.log(np.hypot(columns, knee)), axis=0)
        for knee in _KNEES[:, None] * size
    ]
    knee: Floats = _KNEES[np.argmax(likelihoods, axis=0)] * size
    return knee


def _fit_normal(z: Floats) -> tuple[Floats, Floats]:
    """The mean and precision of standardised columns that have gaps."""
    rows, width = z.shape
    missing = np.isnan(z)
    order = np.lexsort(missing.T)  # Rows with the same gaps then share their work.
    z, missing = z[order], missing[order]
    ridge = np.eye(width) * max(_RIDGE * width / rows, 1e-4)
    mean, precision = np.zeros(width), np.eye(width)
    for _ in range(_EM_ROUNDS if missing.any() else 1):
        gaussian = Gaussian(precision)
        completed, unknown = np.empty_like(z), np.zeros(4 * width**2)
        for start in range(0, rows, CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            gaps = gaussian.gaps(missing[chunk])
            completed[chunk] = gaussian.complete(z[chunk] - mean, missing[chunk], gaps)[0] + mean
            weighted = gaps.covariance * np.bincount(gaps.pattern)[:, None, None]
            unknown += np.bincount(gaps.pairs.ravel(), weighted.ravel(), len(unknown))
        mean = completed.mean(axis=0)
        completed -= mean
        scatter = completed.T @ completed + unknown.reshape(2 * width, -1)[:width, :width]
        precision = np.linalg.inv(scatter / rows + ridge)
        precision = (precision + precision.T) / 2
    return mean, precision
