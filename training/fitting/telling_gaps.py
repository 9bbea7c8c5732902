"""Lowers the conformal floors, so that miss rates hold when the telling fields are the absent ones.

The floors are first fitted with the same gaps in every row. A diseased case that lacks just its
most abnormal values looks healthier than any of those, and would be missed far more often.
"""

import numpy as np

from models.inference.calibration import Calibration, conformal_rank, softmax
from models.inference.pipeline import Pipeline
from models.record import Floats, Ints, Mask
from models.review.checklist import Checklist
from models.tasks.validation import Validator
from training.data.dataset import Dataset
from training.fitting.abnormal import abnormality_ranks
from training.fitting.imputation import alike_chunks

_MOST_LEVELS = 4


def cautious_floors(
    calibration: Calibration,
    gap_counts: Ints,
    pipeline: Pipeline,
    scorers: list[tuple[Pipeline, Mask]],
    data: Dataset,
) -> Floats:
    """Floors that hold with up to a third of the fields hidden, the most abnormal first.

    `gap_counts` gives the most gaps in each stratum. Each of `scorers` is a pipeline, with the
    rows of `data` that it has not seen.
    """
    task, floors = data.task, calibration.floors
    third = round(len(task.fields) / 3)
    if task.healthy_index is None or not third:
        return floors
    factors, ranks = np.ones_like(floors), abnormality_ranks(data, data.values)
    scorable = Validator(task).scorable
    for count in np.unique(np.linspace(1, third, _MOST_LEVELS).round()):
        values = np.where(ranks < count, np.nan, data.values)
        at_risk = (data.labels != task.healthy_index) & scorable(~np.isnan(values))
        margins = _margins(calibration, pipeline, scorers, data, values, at_risk)
        for label in np.unique(data.labels[at_risk]):
            ordered = np.sort(margins[at_risk & (data.labels == label)])
            patients = calibration.patients[label]
            if rank := conformal_rank(task.miss_rates[label], patients, len(ordered)):
                factor = np.where(gap_counts >= count, ordered[rank - 1] * (1 - 1e-9), 1)
                factors[:, label] = np.minimum(factors[:, label], factor)
    return floors * factors


def _margins(
    calibration: Calibration,
    pipeline: Pipeline,
    scorers: list[tuple[Pipeline, Mask]],
    data: Dataset,
    values: Floats,
    at_risk: Mask,
) -> Floats:
    """(rows,): the true class's probability over its floor. At 1, the case is not missed."""
    margins, checklist = np.ones(len(values)), Checklist(data.task)
    by_scorer = [(scorer, np.flatnonzero(unseen & at_risk)) for scorer, unseen in scorers]
    chunks = (
        (scorer, rows[chunk])
        for scorer, rows in by_scorer
        for chunk in alike_chunks(values[rows], pipeline.imputer.rows_at_once)
    )
    for scorer, rows in chunks:
        shown, labels = values[rows], data.labels[rows]
        stratum = calibration.strata.of(pipeline.imputer.fill(shown))
        scores = scorer.scores(scorer.imputer.fill(shown).values)
        chance = softmax(calibration.logits(scores, stratum))[np.arange(len(rows)), labels]
        floor = np.maximum(calibration.floors[stratum, labels], chance)
        concerns = checklist.concerns(shown, data.task.as_given(shown), np.isnan(shown))
        margins[rows] = np.where(concerns.forbid_ruling_out(len(rows)), 1, chance / floor)
    return margins
