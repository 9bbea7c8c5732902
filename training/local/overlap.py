"""Recognises, in a labelled file, the rows that a model learnt from."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from pydantic import ValidationError

from models.record import Floats, Mask, Record
from models.store.model import Model
from training.data.dataset import Dataset
from training.data.fingerprints import Fingerprints, public_fingerprints
from training.data.origins import ORIGINS

SUFFIX = ".rows"
_A_THIRD = 0.33
_LITTLE_CHANCE = 0.05
_SAME_ROWS_ERRORS = 0.3
_SAME_RANGES = 0.75
_FEWEST_FIELDS_TO_RECOGNISE = 4

_NOT_AT_HAND = (
    f"The model's {SUFFIX} file, which `train` and `recalibrate` write beside it, is not at hand "
    "or cannot be read, so only the whole of its training file would be recognised. Make sure "
    "that it learnt from none of these patients."
)
_CANNOT_TELL = (
    "These rows and fields are too few to tell the model's training rows from other patients'. "
    "Make sure that it learnt from none of these patients."
)


class LearntRows(Record):
    """The content of a model's .rows file. It is as private as the patients' values."""

    model_version: str
    trained: Fingerprints | None
    """None where they are not at hand, as for a model from before these files were written."""
    recalibrated: Fingerprints | None = None


@dataclass(frozen=True)
class Overlap:
    share: float | None
    """Of the file's rows, those that the model learnt from, beyond chance. None if unknown."""
    warning: str | None

    @property
    def is_recognised(self) -> bool:
        """So much of the file was learnt from that it can neither test nor calibrate the model."""
        return self.share is not None and self.share >= _A_THIRD


def learnt_rows(model: Model) -> LearntRows:
    """From beside the model's file if they are there, or else those of its public cohort."""
    if model.path:
        # Whoever needs them says that they are not at hand.
        with suppress(OSError, ValidationError):
            stored = LearntRows.model_validate_json(model.path.with_suffix(SUFFIX).read_bytes())
            if stored.model_version == model.version:
                return stored
    card = model.card
    # A recalibrated model's `method` names the cohort that its scores came from.
    learnt_from = card.method if card.provenance.recalibrated_from else card.cohort.source
    public = [task for task, origin in ORIGINS.items() if origin.source in learnt_from]
    trained = public_fingerprints(public[0]) if public else None
    return LearntRows(model_version=model.version, trained=trained)


def trained_on(model: Model, data: Dataset, learnt: LearntRows) -> Overlap:
    """How much of `data` the model's scores were learnt from."""
    made = model.card.provenance
    if made.data_sha256 == data.sha256 and not made.recalibrated_from:
        return _recognised(1)
    overlap = _overlap(learnt.trained, data)
    return _recognised(1) if overlap.share is None and _has_same_summaries(model, data) else overlap


def fitted_on(model: Model, data: Dataset, learnt: LearntRows) -> Overlap:
    """How much of `data` the model was trained or recalibrated on."""
    made, in_training = model.card.provenance, trained_on(model, data, learnt)
    if not made.recalibrated_from or in_training.is_recognised:
        return in_training
    if made.data_sha256 == data.sha256:
        return _recognised(1)
    in_recalibration = _overlap(learnt.recalibrated, data)
    if in_recalibration.is_recognised or in_recalibration.share is None:
        return in_recalibration
    if in_training.share is None:
        return in_training
    return _of_share(min(in_training.share + in_recalibration.share, 1))


def may_have_learnt(model: Model, values: Floats, learnt: LearntRows) -> Mask | None:
    """Which of (rows, fields) `values` equal a row that it was fitted on. None if unknown."""
    cohorts = [learnt.trained]
    if model.card.provenance.recalibrated_from:
        cohorts.append(learnt.recalibrated)
    held = np.zeros(len(values), dtype=bool)
    for rows in cohorts:
        if rows is None or (in_these := rows.may_hold(model.task, values)) is None:
            return None
        held |= in_these
    return held


def with_true_origin(data: Dataset) -> Dataset:
    """A public cohort is no site's own patients, however its file was saved or headed.

    Each class must earn its miss rate, so public rows may not make up for a scarce one either.
    """
    if data.origin.is_public:
        return data
    portions = {"rows": data} | {
        f"rows with {data.task.classes[label]}": data.rows(data.labels == label)
        for label in np.unique(data.labels)
    }
    for (words, portion), (task, origin) in product(portions.items(), ORIGINS.items()):
        if (overlap := _overlap(public_fingerprints(task), portion)).is_recognised:
            fault = (
                f"About {overlap.share:.0%} of the {words} are those of the public cohort "
                f"{origin.name}, so they do not count as this site's own patients."
            )
            faults = [*data.origin.faults, fault]
            return replace(data, origin=replace(data.origin, is_public=True, faults=faults))
    return data


def _overlap(fingerprints: Fingerprints | None, data: Dataset) -> Overlap:
    if fingerprints is None:
        return Overlap(None, _NOT_AT_HAND)
    if fingerprints.is_blurred_in(data):
        return _recognised(1)
    match = fingerprints.match(data)
    if match is None or (match.share >= _A_THIRD and not match.is_clear):
        return Overlap(None, _CANNOT_TELL)
    # Where chance matches are common, a small excess may be only another mix of cases.
    counts = match.is_clear and (match.share >= _A_THIRD or match.chance < _LITTLE_CHANCE)
    return _of_share(match.share if counts else 0)


def _of_share(share: float) -> Overlap:
    if share >= _A_THIRD:
        return _recognised(share)
    warning = (
        f"About {share:.0%} of these rows are ones that the model learnt from. Leave them out."
    )
    return Overlap(share, warning if share else None)


def _recognised(share: float) -> Overlap:
    amount = "This file" if share > 0.99 else f"About {share:.0%} of this file"
    warning = (
        f"{amount} is the model's own training data, so the model does better on it than it will "
        "on new patients."
    )
    return Overlap(share, warning)


def _has_same_summaries(model: Model, data: Dataset) -> bool:
    """Whether these are all the training rows, by what the model file itself holds.

    They have the training rows' extremes, and their means and spreads too, which other patients'
    miss by a standard error or so.
    """
    pipeline = model.predictor.pipeline
    # Here, since they bring in scikit-learn, which `monitor --compare` has no use for.
    from training.fitting.imputation import filled_values, training_range
    from training.methods import find_method

    low, high = training_range(data.task.fields, data.values)
    same_range = (low == pipeline.imputer.low) & (high == pipeline.imputer.high)
    if len(same_range) < _FEWEST_FIELDS_TO_RECOGNISE or same_range.mean() < _SAME_RANGES:
        return False
    x = pipeline.standardise(filled_values(pipeline.imputer, data.values))
    spread = x.std(axis=0)
    offsets = np.r_[x.mean(axis=0), spread[spread > 1e-6] - 1]
    # A method that filled its training rows in its own way learnt from slightly other values.
    fills_its_rows = find_method(model.method).fill_training_rows is not None
    loosely = fills_its_rows and data.cohort().classes == model.card.cohort.classes
    return bool(np.sqrt(len(x) * np.mean(offsets**2)) < _SAME_ROWS_ERRORS * (3 if loosely else 1))
