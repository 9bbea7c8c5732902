"""Calibrates and conformalises a pipeline on held-out rows, under each stratum's gaps."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import chdtri

from models.inference.calibration import Calibration, conformal_rank, scarce_classes, softmax
from models.inference.pipeline import Pipeline
from models.record import Floats, Ints, Mask
from training.data.dataset import Dataset
from training.data.folds import grouped_folds
from training.fitting.censoring import with_likely_labels
from training.fitting.imputation import alike_chunks, fill_without, filled_values
from training.fitting.platt import fit_platt
from training.fitting.strata import plan_strata
from training.fitting.telling_gaps import cautious_floors

_FOLDS = 5
_MOST_ROWS = 4000
_ODD_SHARE = 0.01
_ODD_CHANCE_IF_NORMAL = 0.001

HeldOut = list[tuple[Pipeline, Ints]]
"""Pipelines, each with the rows of the data that it has not seen: see `calibration_folds`."""


def calibration_folds(data: Dataset, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """(training rows, held-out rows), so that each row that `calibrate` needs is held out once.

    No fold holds out much more than a fifth of any class. Of a long table only a sample is needed,
    which takes fewer folds, or only one.
    """
    every_row = np.arange(len(data.labels))
    is_needed = np.isin(data.patients, data.patients[_sample(data.labels, seed)[0]])
    share = (np.bincount(data.labels, is_needed) / np.maximum(np.bincount(data.labels), 1)).max()
    folds, rows = math.ceil(_FOLDS * share), every_row[is_needed]
    if folds == _FOLDS or data.censored.any():
        folds, rows = _FOLDS, every_row
    for _, unseen in grouped_folds(data.strata[rows], data.patients[rows], folds, seed):
        yield np.delete(every_row, rows[unseen]), rows[unseen]


class _Trial:
    """Scores the calibration rows under patterns of gaps, and notes how odd they then look."""

    def __init__(self, scorers: list[tuple[Pipeline, Mask]], values: Floats, classes: int) -> None:
        self._missing, self._classes = np.isnan(values), classes
        self._chunks = []
        for pipeline, unseen in scorers:
            for chunk in alike_chunks(values[unseen], pipeline.imputer.rows_at_once):
                rows = np.flatnonzero(unseen)[chunk]
                self._chunks.append(
                    (pipeline, rows, values[rows], pipeline.imputer.to_normal(values[rows]))
                )
        self._oddness: list[Floats] = []
        self._gap_counts: list[Ints] = []

    def scores(self, hidden: Mask) -> Floats:
        """(rows, classes), with the (fields,) that are `hidden` left out of every row."""
        scores, oddness = (
            np.empty((len(self._missing), self._classes)),
            np.empty(len(self._missing)),
        )
        for pipeline, rows, values, normal in self._chunks:
            filled, oddness[rows] = fill_without(pipeline.imputer, values, normal, hidden)
            scores[rows] = pipeline.scores(filled)
        self._oddness.append(oddness)
        self._gap_counts.append((self._missing | hidden).sum(axis=1))
        return scores

    def oddness_limits(self) -> Floats:
        """By the number of missing fields, from all the patterns that were scored."""
        oddness, gap_counts = np.concatenate(self._oddness), np.concatenate(self._gap_counts)
        counts, sizes = np.unique(gap_counts, return_counts=True)
        by_count = np.split(oddness[gap_counts.argsort(kind="stable")], sizes.cumsum()[:-1])
        seen = [np.quantile(some, 1 - _ODD_SHARE) for some in by_count]
        fields = self._missing.shape[1]
        every_count = np.arange(fields + 1)
        if_normal = chdtri(np.maximum(fields - every_count, 1), _ODD_CHANCE_IF_NORMAL)
        limits: Floats = np.maximum(np.interp(every_count, counts, seen), if_normal)
        return limits


def calibrate(
    pipeline: Pipeline, held_out: HeldOut, data: Dataset, aims_at_sensitivity: bool, seed: int
) -> tuple[Calibration, Floats]:
    """`pipeline`'s calibration, and its limits on oddness by the number of missing fields."""
    task = data.task
    labelled = _with_every_label(data, held_out, seed)
    kept, weights = _sample(labelled.labels, seed)
    sample = labelled.rows(kept)
    strata, hidden = plan_strata(task, pipeline, sample.values, seed)
    scorers = [(scorer, np.isin(kept, unseen)) for scorer, unseen in held_out]
    trial = _Trial(scorers, sample.values, len(task.classes))
    patients = data.rows(kept).patients_by_class()  # A likely label is not a patient's worth.
    floors_of = _conformal_floors(task.miss_rates, patients, sample.labels)
    fits: list[tuple[float, Floats, float, Floats]] = []
    for patterns in hidden:
        if not len(patterns):  # Such gaps were not measured: every class stays plausible.
            fits.append((*fits[-1][:3], np.zeros(len(task.classes))))
            continue
        scores = np.array([trial.scores(pattern) for pattern in patterns])
        labels = np.tile(sample.labels, len(scores))
        slope, shift = fit_platt(
            scores.reshape(len(labels), -1),
            labels,
            np.tile(weights, len(scores)),
            np.array(patients, float),
            near=fits[-1][:2] if fits else None,
        )
        probabilities = softmax(scores * slope + shift)
        threshold = softmax(shift)[1]
        if aims_at_sensitivity:
            risks = probabilities[:, sample.labels == 1, 1]
            threshold = min(0.5, np.quantile(risks, 1 - task.target_sensitivity, method="lower"))
        fits.append((slope, shift, threshold, floors_of(probabilities)))
    slopes, shifts, thresholds, floors = map(np.array, zip(*fits, strict=True))
    calibration = Calibration(
        strata=strata,
        slope=slopes[:, None],
        shift=shifts,
        threshold=thresholds if len(task.classes) == 2 else None,
        floors=floors,
        patients=patients,
        aims_at_sensitivity=aims_at_sensitivity,
    )
    gap_counts = np.array([patterns.sum(axis=1).max(initial=0) for patterns in hidden])
    floors = cautious_floors(calibration, gap_counts, pipeline, scorers, sample)
    return calibration.model_copy(update={"floors": floors}), trial.oddness_limits()


def earns_ruling_out(data: Dataset) -> bool:
    """Whether a model that is calibrated on these rows may give a healthy answer with no flag."""
    return data.is_local and not scarce_classes(data.task.miss_rates, data.patients_by_class())


def _with_every_label(data: Dataset, held_out: HeldOut, seed: int) -> Dataset:
    if not data.censored.any():
        return data
    scores = np.empty((len(data.labels), 2))
    for pipeline, unseen in held_out:
        scores[unseen] = pipeline.scores(filled_values(pipeline.imputer, data.values[unseen]))
    return with_likely_labels(data, scores[:, 1] - scores[:, 0], seed)


def _sample(labels: Ints, seed: int) -> tuple[Ints, Floats]:
    """Rows enough to calibrate on, sparing rare classes, with weights that restore the mix."""
    counts = np.bincount(labels)
    most = _MOST_ROWS // len(counts)
    order = np.random.default_rng(seed).permutation(len(labels))
    kept = np.sort(np.concatenate([order[labels[order] == c][:most] for c in range(len(counts))]))
    return kept, np.maximum(counts / most, 1)[labels[kept]]


def _conformal_floors(
    rates: list[float], patients: list[int], labels: Ints
) -> Callable[[Floats], Floats]:
    members = [np.flatnonzero(labels == label) for label in range(len(rates))]
    ranks = list(map(conformal_rank, rates, patients, map(len, members)))

    def floors_of(probabilities: Floats) -> Floats:
        """The least over a stratum's patterns, so that the rate holds for each of them."""
        floors = np.zeros(len(rates))
        for label, (rows, rank) in enumerate(zip(members, ranks, strict=True)):
            if rank:
                floors[label] = np.sort(probabilities[:, rows, label], axis=1)[:, rank - 1].min()
        # Many cases can share the floor's very score; rounding must not push them under it.
        return floors * (1 - 1e-9)

    return floors_of
