"""Why one case got its answer, how far its gaps could move it, and what to measure next."""

from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from models.inference.calibration import softmax
from models.inference.pipeline import Pipeline
from models.inference.predictor import Predictions, Predictor
from models.record import Floats, Ints, Mask, Record, StoredFloats
from models.review.flags import NOT_RULED_OUT
from models.scorers.additive import AdditiveScorer
from models.scorers.boosted import BoostedScorer

_ORDERINGS = 2  # Each is also walked backwards.
_ROWS_AT_ONCE = 256
_DRAWS = 192
_SLICES = 6
_TAIL = int(_DRAWS * 0.05)


class AverageCase(Record):
    """What contributions are measured from."""

    case: StoredFloats
    """(fields,): each field's mean, or its commonest category."""
    average: StoredFloats
    """(fields, classes): the mean Shapley value over the training rows."""
    shares: StoredFloats
    """(fields,), summing to 1: how much each field moves the score over the training rows."""


class Explanation(TypedDict):
    contributions: dict[str, float]
    toward: str
    against: str
    probability_range: dict[str, dict[str, float]]
    measure_next: str | None
    evidence: dict[str, Any]


def explain(
    predictor: Predictor, average_case: AverageCase, values: Floats, given: Floats
) -> Explanation:
    """`values` and `given` are one valid row of `Checked`."""
    task = predictor.task
    predictions = predictor.predict(values[None], given[None])
    toward, against = _contrast(predictions)
    contributions = _contributions(predictor, average_case, predictions, toward, against)
    low = high = predictions.probabilities[0]
    measure_next = None
    if predictions.filling.missing.any():
        drawn, probabilities = _completions(predictor, predictions)
        ordered = np.sort(probabilities, axis=0)
        low, high = np.minimum(low, ordered[_TAIL]), np.maximum(high, ordered[-1 - _TAIL])
        measure_next = _measure_next(predictor, predictions, drawn, probabilities)
    return {
        "contributions": dict(zip(task.field_names, contributions.tolist(), strict=True)),
        "toward": task.classes[toward],
        "against": task.classes[against],
        "probability_range": {
            name: {"low": least, "high": most}
            for name, least, most in zip(task.classes, low.tolist(), high.tolist(), strict=True)
        },
        "measure_next": measure_next,
        "evidence": predictor.pipeline.scorer.evidence(predictions.x[0], predictor.legend),
    }


def _contrast(predictions: Predictions) -> tuple[int, int]:
    """The two classes whose log-odds are explained: positive or answered, and its rival."""
    if predictions.threshold is not None:
        return 1, 0
    first, second = np.argsort(-predictions.probabilities[0], kind="stable")[:2].tolist()
    return first, second


def _contributions(
    predictor: Predictor,
    average_case: AverageCase,
    predictions: Predictions,
    toward: int,
    against: int,
) -> Floats:
    """Shapley values of the log-odds, less their training average.

    The average case's own log-odds is shared out among the fields, so that they start from even
    odds and sum to the whole.
    """
    values, odds = predictions.filling.values[0], predictions.probabilities[0]
    gains = shapley_values(predictor.pipeline, average_case.case, values) - average_case.average
    by_field = (gains[:, toward] - gains[:, against]) * predictor.calibration.slope[
        predictions.stratum[0]
    ]
    starting_log_odds = np.log(odds[toward] / odds[against]) - by_field.sum()
    contributions: Floats = by_field + starting_log_odds * average_case.shares
    return contributions


def shapley_values(pipeline: Pipeline, start: Floats, end: Floats) -> Floats:
    """(fields, classes): each field's part in the change of scores from `start` to `end`.

    Curves and boosted trees have a formula. For the others it averages over a few fixed orders of
    changing the fields.
    """
    if isinstance(pipeline.scorer, AdditiveScorer | BoostedScorer):
        before, after = pipeline.standardise(np.array([start, end]))
        return pipeline.scorer.shapley_values(before, after, pipeline.imputer.layout.field)
    ranks = _ranks(len(start))
    changed = ranks[:, None, :] < np.arange(len(start) + 1)[:, None]
    masks = changed.reshape(-1, len(start))
    chunks = np.array_split(masks, len(masks) // _ROWS_AT_ONCE + 1)
    scores = np.vstack([pipeline.scores(np.where(chunk, end, start)) for chunk in chunks])
    steps = np.diff(scores.reshape(len(ranks), len(start) + 1, -1), axis=1)
    gains: Floats = steps[np.arange(len(ranks))[:, None], ranks].mean(axis=0)
    return gains


def _completions(predictor: Predictor, predictions: Predictions) -> tuple[Floats, Floats]:
    """Plausible complete cases, and the probabilities that each would get."""
    drawn = predictor.pipeline.imputer.draw(predictions.filling, _noise(predictions.x.shape[1]))
    no_gaps = np.zeros(1, dtype=np.intp)
    return drawn, softmax(predictor.calibration.logits(predictor.pipeline.scores(drawn), no_gaps))


def _measure_next(
    predictor: Predictor, predictions: Predictions, drawn: Floats, probabilities: Floats
) -> str | None:
    """The missing field whose value accounts for most of the variance in the probabilities."""
    candidates = _worth_measuring(predictor, predictions).nonzero()[0]
    if not len(candidates):
        return None
    order = drawn[:, candidates].T.argsort(axis=1, kind="stable")
    slices = probabilities[order].reshape(len(candidates), _SLICES, -1, probabilities.shape[1])
    variance = slices.mean(axis=2).var(axis=1).sum(axis=1)
    if not np.ptp(probabilities, axis=0).any() and not predictions.flagged(NOT_RULED_OUT)[0]:
        return None
    return predictor.task.field_names[int(candidates[variance.argmax()])]


def _worth_measuring(predictor: Predictor, predictions: Predictions) -> Mask:
    """The missing fields; or, where a healthy answer lacks an examination, only that one's."""
    task, missing = predictor.task, predictions.filling.missing
    lacking, needed = predictions.concerns.lacking, []
    if lacking is not None and predictions.answer[0] == task.healthy_index:
        needs = compress(task.examinations, lacking[0])
        needed = [name for names in needs for name in names]
    wanted = np.isin(task.field_names, needed) if needed else missing[0]
    # A treatment is decided and not measured, and to name it would seem to advise it.
    worth: Mask = wanted & np.array([not field.confounded for field in task.fields])
    return worth


@cache
def _ranks(fields: int) -> Ints:
    generator = np.random.default_rng(0)
    ranks = np.array([generator.permutation(fields) for _ in range(_ORDERINGS)])
    return np.concatenate([ranks, fields - 1 - ranks])


@cache
def _noise(columns: int) -> Floats:
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, columns))
    return np.concatenate([half, -half])
