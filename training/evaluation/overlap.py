"""Recognises a model's own training rows in a labelled file."""

import numpy as np

from models.store.model import Model
from training.data.dataset import Dataset
from training.fitting.imputation import filled_values, training_range
from training.methods import find_method

_SAME_ROWS_ERRORS = 0.3
_SAME_RANGES = 0.75
_FEWEST_FIELDS_TO_RECOGNISE = 4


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
