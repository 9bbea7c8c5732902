"""Compares local cases with a model's training cases, of which its file holds only summaries."""

from statistics import NormalDist

import numpy as np

from models.measures.intervals import error_of_mean, share_of
from models.measures.labelled import LabelledAnswers, count_distinct
from models.record import Floats, Ints, Record
from models.store.model import Model

_NOTABLE_DEVIATIONS = 0.3
_NOTABLE_OUTSIDE = 0.03
_FALSE_ALARM_RATE = 0.05
_FEWEST_PATIENTS = 10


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


def field_shifts(model: Model, values: Floats, answers: LabelledAnswers) -> list[FieldShift]:
    """Each field of (answers, fields) `values`, the most shifted first.

    A change of prevalence alone shifts none.
    """
    layout, patients = model.predictor.pipeline.imputer.layout, answers.patient
    classes = _classes(answers)
    shifts = [
        _column_shift(model, column, in_column, values[:, layout.field[column]], classes, patients)
        for column, in_column in enumerate(layout.columns(values).T)
    ]
    by_field: dict[str, FieldShift] = {}
    for shift in sorted(shifts, key=lambda shift: (not shift.shifted, -abs(shift.deviations or 0))):
        by_field.setdefault(shift.field, shift)
    return list(by_field.values())


def _classes(answers: LabelledAnswers) -> Floats:
    """(answers, classes): how much of each class a case is, or else by its risk."""
    if not answers.reaches_horizon:
        return answers.probabilities
    labels = range(answers.probabilities.shape[1])
    return np.column_stack([answers.pseudo_values(answers.truth == label) for label in labels])


def _column_shift(
    model: Model, column: int, values: Floats, sent: Floats, classes: Floats, patients: Ints
) -> FieldShift:
    """`values` are the scorer's column, and `sent` the field that it comes from."""
    predictor, present = model.predictor, ~np.isnan(values)
    legend, typicality = predictor.legend, predictor.typicality
    class_means = classes @ predictor.centroids.centroids[:, column]
    patients, values, sent = patients[present], values[present], sent[present]
    enough = count_distinct(patients) >= _FEWEST_PATIENTS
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
    by_chance = error * NormalDist().inv_cdf(1 - _FALSE_ALARM_RATE / 2 / len(legend.layout.field))
    field = legend.layout.field[column]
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
