"""Fits the imputer: a warp for each column, then a normal distribution by EM."""

from collections.abc import Iterator

import numpy as np

from models.inference.encoding import NUMBER, Layout, Scaler
from models.inference.gaussian import Gaussian
from models.inference.imputation import Imputer
from models.record import Floats, Ints, Mask
from models.tasks.field import Field
from training.data.dataset import MIN_PATIENTS
from training.fitting.factors import fit_factors
from training.fitting.monotone import agreeing_precision, fit_ranking
from training.fitting.rare_values import rare_cells, with_rare_cells_averaged

_STRAIGHT = 1e3
_KNEES = np.array([_STRAIGHT, 3, 1, 0.3, 0.1, 0.03])  # In units of a column's typical size.
_EM_ROUNDS = 8
# Times columns / rows. Little enough that an area which does not fit its radius stands out.
_RIDGE = 0.02
MOST_COLUMNS_WITHOUT_FACTORS = 64
_ENOUGH_ROWS, _ENOUGH_VALUES = 5000, 500


def fit_scaler(columns: Floats) -> Scaler:
    """Ignores gaps. A constant or empty column keeps a scale of 1."""
    present = ~np.isnan(columns)
    count, deviations = np.maximum(present.sum(axis=0), 1), np.where(present, columns, 0.0)
    mean = deviations.sum(axis=0) / count
    np.subtract(deviations, mean, out=deviations, where=present)
    spread = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / count)
    return Scaler(mean=mean, scale=np.where(spread > 1e-12 * np.abs(mean), spread, 1))


def fit_imputer(
    fields: list[Field],
    values: Floats,
    completed: Floats | None = None,
    monotone: bool = False,
    patients: Ints | None = None,
) -> Imputer:
    """Given `completed` columns, it fills by plain linear regression on those.

    With `monotone`, a worse value in one field never fills a better one into another. That can
    be promised only where every field has a direction of risk, and is not attempted elsewhere.

    Given each row's patient, it ties no other field to a value that too few of them have.
    """
    layout = Layout.of(fields)
    directions = np.array([field.direction for field in fields])
    ranking = fit_ranking(fields, values) if monotone and directions.all() else None
    axes = ranking or layout
    rows = _enough_rows(values)
    columns = axes.columns(values[rows])
    rare = np.zeros(columns.shape, dtype=bool)
    if patients is not None:
        rare = rare_cells(columns, axes.field, patients[rows])
    if completed is not None:
        columns = completed[rows]
    size = np.nansum(np.abs(columns), axis=0) / len(columns)
    size = np.where(size > 0, size, 1)
    knee = size * _STRAIGHT
    if completed is None:
        is_number = np.array([not field.categories for field in fields])[axes.field]
        knee[is_number] = _most_normal_knee(columns[:, is_number], size[is_number])
    warped = np.arcsinh(columns / knee)
    scaler = fit_scaler(warped)
    precision = factors = None
    if len(knee) <= MOST_COLUMNS_WITHOUT_FACTORS:
        mean, precision = _fit_normal(scaler.standardise(warped), rare, axes.field)
        scaler = Scaler(mean=scaler.mean + mean * scaler.scale, scale=scaler.scale)
        precision = agreeing_precision(precision, directions) if ranking else precision
    else:
        if not ranking:
            scaler = _with_unrelated_categories(scaler, layout, np.arcsinh(1 / knee), len(rows))
        z = with_rare_cells_averaged(scaler.standardise(warped), rare)
        factors = fit_factors(z, axes.field, directions if ranking else None)
    low, high = training_range(fields, values)
    return Imputer(
        layout=layout,
        ranking=ranking,
        knee=knee,
        scaler=scaler,
        precision=precision,
        factors=factors,
        low=low,
        high=high,
        resolution=_resolution(fields, values, digits=2),
    )


def _enough_rows(values: Floats) -> Ints:
    """Of a long table: a sample, and more rows for any field that is seldom given."""
    if len(values) <= _ENOUGH_ROWS:
        return np.arange(len(values))
    order = np.random.default_rng(0).permutation(len(values))
    present = ~np.isnan(values)
    scarce = np.flatnonzero(present[order[:_ENOUGH_ROWS]].sum(axis=0) < _ENOUGH_VALUES)
    more = [order[present[order, field]][:_ENOUGH_VALUES] for field in scarce]
    return np.unique(np.concatenate([order[:_ENOUGH_ROWS], *more]))


def _with_unrelated_categories(scaler: Scaler, layout: Layout, marked: Floats, rows: int) -> Scaler:
    """Scales a category by the root of its share, as correspondence analysis does.

    That one field's categories exclude each other then takes no factor to explain. `marked` is
    each column's value in the rows that have its category.
    """
    share = np.maximum(scaler.mean / marked, MIN_PATIENTS / rows)
    scale = np.where(layout.category == NUMBER, scaler.scale, marked * np.sqrt(share))
    return Scaler(mean=scaler.mean, scale=scale)


def alike_chunks(values: Floats, most: int) -> Iterator[Ints]:
    """All the rows, `most` at a time, in the order in which their gaps take least work."""
    missing = np.isnan(values)
    order = np.lexsort([*np.packbits(missing, axis=1).T, missing.sum(axis=1)])
    return (order[start : start + most] for start in range(0, len(order), most))


def filled_values(imputer: Imputer, values: Floats) -> Floats:
    """Any number of rows, with their gaps filled."""
    filled, gappy = values.copy(), np.flatnonzero(np.isnan(values).any(axis=1))
    for chunk in alike_chunks(values[gappy], imputer.rows_at_once):
        filled[gappy[chunk]] = imputer.fill(values[gappy[chunk]]).values
    return filled


def fill_without(
    imputer: Imputer, values: Floats, normal: Floats, hidden: Mask
) -> tuple[Floats, Floats]:
    """The values and oddness that `fill` gives when every row also lacks the `hidden` fields.

    `normal` is `values` on the normal scale. The gaps that the rows share are worked out once, so
    that each row's own few cost little.
    """
    gone, precision = hidden[imputer.axes.field], imputer.precision
    if precision is None:
        normal, oddness, _ = imputer.gaussian.complete(normal, np.isnan(normal) | gone)
    else:
        known, cross = normal[:, ~gone], precision[gone][:, ~gone]
        slopes = np.linalg.solve(precision[gone][:, gone], -cross)
        marginal = precision[~gone][:, ~gone] + cross.T @ slopes
        if (gappy := np.isnan(known).any(axis=1)).any():
            known[gappy] = Gaussian(marginal).complete(known[gappy], np.isnan(known[gappy]))[0]
        normal, oddness = np.empty_like(normal), np.vecdot(known @ marginal, known)
        normal[:, ~gone], normal[:, gone] = known, known @ slopes.T
    return np.where(np.isnan(values) | hidden, imputer.from_normal(normal), values), oddness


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
    present, sizes, likelihoods = (~np.isnan(columns)).sum(axis=0), np.abs(columns), []
    for knees in _KNEES[:, None] * size:
        stretch = np.sqrt(sizes**2 + knees**2)
        warped = np.copysign(np.log((sizes + stretch) / knees), columns)  # asinh, but quicker
        likelihoods.append(
            -present * np.log(fit_scaler(warped).scale) - np.nansum(np.log(stretch), axis=0)
        )
    knee: Floats = _KNEES[np.argmax(likelihoods, axis=0)] * size
    return knee


def _fit_normal(actual: Floats, rare: Mask, field: Ints) -> tuple[Floats, Floats]:
    """The mean and precision of standardised columns that have gaps.

    The `rare` cells count only within their own field.
    """
    z = with_rare_cells_averaged(actual, rare)
    rows, width = z.shape
    missing, taken_out = np.isnan(z), np.where(rare, actual - z, 0)
    rare_scatter = (taken_out.T @ taken_out) * (field[:, None] == field)
    ridge = np.eye(width) * max(_RIDGE * width / rows, 1e-4)
    mean, precision = np.zeros(width), np.eye(width)
    for _ in range(_EM_ROUNDS if missing.any() else 1):
        gaussian = Gaussian(precision)
        completed, unknown = np.empty_like(z), np.zeros(4 * width**2)
        for chunk in alike_chunks(z, gaussian.rows_at_once):
            centred, _, gaps = gaussian.complete(z[chunk] - mean, missing[chunk])
            completed[chunk] = centred + mean
            weighted = gaps.covariance * np.bincount(gaps.pattern)[:, None, None]
            unknown += np.bincount(gaps.pairs.ravel(), weighted.ravel(), len(unknown))
        mean = completed.mean(axis=0)
        completed -= mean
        scatter = completed.T @ completed + unknown.reshape(2 * width, -1)[:width, :width]
        precision = np.linalg.inv((scatter + rare_scatter) / rows + ridge)
        precision = (precision + precision.T) / 2
    return mean + taken_out.sum(axis=0) / (~missing).sum(axis=0).clip(1), precision
