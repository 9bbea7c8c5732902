"""Calibrates and conformalises a pipeline on held-out rows, under each stratum's gaps."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2

from models.inference.calibration import Calibration, conformal_rank, patients_needed, softmax
from models.inference.pipeline import Pipeline
from models.inference.predictor import CHUNK_ROWS
from models.record import Floats, Ints, Mask
from training.data.dataset import Dataset
from training.fitting.censoring import with_likely_labels
from training.fitting.imputation import filled_values
from training.fitting.platt import fit_platt
from training.fitting.strata import plan_strata
from training.fitting.telling_gaps import cautious_floors

_MOST_ROWS = 4000
_ODD_SHARE = 0.01
_ODD_CHANCE_IF_NORMAL = 0.001

HeldOut = list[tuple[Pipeline, Ints]]
"""Pipelines, each with the rows of the data that it has not seen. Every row is there once."""


@dataclass
class _Trial:
    """The calibration rows, scored under each of a list of patterns of gaps."""

    scores: Floats
    """(patterns, rows, classes)."""
    oddness: Floats
    gap_counts: Ints
    """(patterns, rows)."""


def calibrate(
    pipeline: Pipeline, held_out: HeldOut, data: Dataset, aims_at_sensitivity: bool, seed: int
) -> tuple[Calibration, Floats]:
    """`pipeline`'s calibration, and its limits on oddness by the number of missing fields."""
    task = data.task
    labelled = _with_every_label(data, held_out, seed)
    kept, weights = _sample(labelled.labels, seed)
    sample = labelled.rows(kept)
    strata, hidden = plan_strata(task, pipeline, sample.values, seed)
    trial = _try_gaps(held_out, data.values, kept, np.vstack(hidden))
    patients = data.rows(kept).patients_by_class()  # A likely label is not a patient's worth.
    floors_of = _conformal_floors(task.miss_rates, patients, sample.labels)
    by_stratum = np.split(trial.scores, np.cumsum([len(patterns) for patterns in hidden])[:-1])
    fits: list[tuple[float, Floats, float, Floats]] = []
    for scores in by_stratum:
        if not len(scores):  # Worse gaps than any measured: every class stays plausible.
            fits.append((*fits[-1][:3], np.zeros(len(task.classes))))
            continue
        labels = np.tile(sample.labels, len(scores))
        slope, shift = fit_platt(
            scores.reshape(len(labels), -1),
            labels,
            np.tile(weights, len(scores)),
            np.array(patients, float),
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
    scorers = [(scorer, np.isin(kept, unseen)) for scorer, unseen in held_out]
    floors = cautious_floors(calibration, gap_counts, pipeline, scorers, sample)
    return calibration.model_copy(update={"floors": floors}), _oddness_limits(
        trial, len(task.fields)
    )


def earns_ruling_out(data: Dataset) -> bool:
    """Whether a model that is calibrated on these rows may give a healthy answer with no flag."""
    needed = map(patients_needed, data.task.miss_rates)
    return data.is_local and all(map(operator.ge, data.patients_by_class(), needed))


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


def _try_gaps(held_out: HeldOut, values: Floats, kept: Ints, patterns: Mask) -> _Trial:
    shape = (len(patterns), len(kept))
    classes = held_out[0][0].scores(held_out[0][0].imputer.low[None]).shape[1]
    trial = _Trial(np.empty((*shape, classes)), np.empty(shape), np.empty(shape, dtype=np.intp))
    for pipeline, unseen in held_out:
        places = np.flatnonzero(np.isin(kept, unseen))
        # Rows with the same gaps, side by side, share the work of filling.
        places = places[np.lexsort(np.isnan(values[kept[places]]).T)]
        for start in range(0, len(patterns) * len(places), CHUNK_ROWS):
            flat = np.arange(start, min(start + CHUNK_ROWS, len(patterns) * len(places)))
            at = (flat // len(places), places[flat % len(places)])
            filling = pipeline.imputer.fill(np.where(patterns[at[0]], np.nan, values[kept[at[1]]]))
            trial.scores[at] = pipeline.scores(filling.values)
            trial.oddness[at] = filling.oddness
            trial.gap_counts[at] = filling.missing.sum(axis=1)
    return trial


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


def _oddness_limits(trial: _Trial, fields: int) -> Floats:
    counts = np.unique(trial.gap_counts)
    seen = [
        np.quantile(trial.oddness[trial.gap_counts == count], 1 - _ODD_SHARE) for count in counts
    ]
    every_count = np.arange(fields + 1)
    if_normal = chi2.isf(_ODD_CHANCE_IF_NORMAL, np.maximum(fields - every_count, 1))
    limits: Floats = np.maximum(np.interp(every_count, counts, seen), if_normal)
    return limits
