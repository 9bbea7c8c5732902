"""Compares local cases with a model's training cases, of which its file holds only summaries."""

import numpy as np
from scipy.stats import norm

from models.record import Floats, Record
from models.store.model import Model
from training.data.dataset import Dataset
from training.fitting.imputation import filled_values, training_range
from training.measures.intervals import error_of_mean, share_of
from training.methods import find_method

_NOTABLE_DEVIATIONS = 0.3
_NOTABLE_OUTSIDE = 0.03
_FALSE_ALARM_RATE = 0.05
_FEWEST_PATIENTS = 10
_SAME_ROWS_ERRORS = 0.3
_SAME_RANGES = 0.75
_FEWEST_FIELDS_TO_RECOGNISE = 4


class FieldShift(Record):
    field: str
    category: str | None
    """For a field of categories, the one that moved most. The means are then its shares."""
    missing: float
    expected: float
    """The training mean, for a cohort with the local mix of classes."""
    local: float | None = None
    deviations: float | None = None
    """Local less expected, in training standard deviations. Null with too few values."""
    outside: float | None = None
    """The share of values that lie well outside the training range."""
    shifted: bool = False


def field_shifts(model: Model, data: Dataset) -> list[FieldShift]:
    """Each field, the most shifted first. A change of prevalence alone shifts none."""
    layout = model.predictor.pipeline.imputer.layout
    columns = layout.columns(data.values)
    shifts = [_column_shift(model, data, index, own) for index, own in enumerate(columns.T)]
    by_field: dict[str, FieldShift] = {}
    for shift in sorted(shifts, key=lambda own: (not own.shifted, -abs(own.deviations or 0))):
        by_field.setdefault(shift.field, shift)
    return list(by_field.values())


def _column_shift(model: Model, data: Dataset, column: int, values: Floats) -> FieldShift:
    predictor, present = model.predictor, ~np.isnan(values)
    legend, typicality = predictor.legend, predictor.typicality
    class_means = predictor.centroids.centroids[data.labels, column]
    patients, values = data.patients[present], values[present]
    enough = len(np.unique(patients)) >= _FEWEST_PATIENTS
    shift = FieldShift(
        field=legend.field(column).name,
        category=legend.category(column),
        missing=1 - present.mean(),
        expected=legend.in_units(column, class_means[present if enough else ...].mean()),
    )
    if not enough:
        return shift
    standardised = (values - legend.scaler.mean[column]) / legend.scaler.scale[column]
    gaps = standardised - class_means[present]
    # Never surer than the training spread allows: a few patients can all agree by chance.
    local_error = max(error_of_mean(gaps, patients), len(gaps) ** -0.5)
    error = np.hypot(local_error, model.card.cohort.patients**-0.5)
    by_chance = error * norm.isf(_FALSE_ALARM_RATE / 2 / len(legend.layout.field))
    field = legend.layout.field[column]
    sent = data.values[present, field]
    outside = share_of((sent < typicality.low[field]) | (sent > typicality.high[field]), patients)
    moved = abs(gaps.mean()) > max(_NOTABLE_DEVIATIONS, by_chance)
    return shift.model_copy(
        update={
            "local": float(values.mean()),
            "deviations": float(gaps.mean()),
            "outside": outside.value,
            "shifted": bool(moved or outside.low > _NOTABLE_OUTSIDE),
        }
    )


def trained_on(model: Model, data: Dataset) -> bool:
    """Whether these are the rows that the scorer learnt from, however they were saved since.

    They have the training rows' extremes, and their means and spreads too, which other patients'
    miss by a standard error or so.
    """
    made, pipeline = model.card.provenance, model.predictor.pipeline
    if made.data_sha256 == data.sha256:
        return not made.recalibrated_from
    low, high = training_range(data.task.fields, data.values)
    same_range = (low == pipeline.imputer.low) & (high == pipeline.imputer.high)
    if len(same_range) < _FEWEST_FIELDS_TO_RECOGNISE or same_range.mean() < _SAME_RANGES:
        return False
    x = pipeline.standardise(filled_values(pipeline.imputer, data.values))
    spread = x.std(axis=0)
    offsets = np.r_[x.mean(axis=0), spread[spread > 1e-6] - 1]
    # A method that filled its training rows in its own way learnt from slightly other values.
    own_filling = find_method(model.method).fill_training_rows is not None
    loosely = own_filling and data.cohort().classes == model.card.cohort.classes
    return bool(np.sqrt(len(x) * np.mean(offsets**2)) < _SAME_ROWS_ERRORS * (3 if loosely else 1))


def fitted_on(model: Model, data: Dataset) -> bool:
    """Whether the model was trained or recalibrated on these rows."""
    return model.card.provenance.data_sha256 == data.sha256 or trained_on(model, data)
