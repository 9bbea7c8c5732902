"""Chooses the patterns of gaps on which each stratum is calibrated."""

from itertools import combinations

import numpy as np
from sklearn.linear_model import ridge_regression

from models.inference.calibration import LossStrata, PatternStrata
from models.inference.pipeline import Pipeline
from models.record import Floats, Mask
from models.tasks.task import Task
from models.tasks.validation import Validator
from training.fitting.imputation import alike_chunks, filled_values

MAX_FIELDS_FOR_EVERY_PATTERN = 9
_LOSS_BANDS = np.array([0, 0.003, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7])
_CANDIDATES = 600
_PATTERNS_PER_BAND = 8
_MOST_GROUPS_COMBINED = 5


def plan_strata(
    task: Task, pipeline: Pipeline, values: Floats, seed: int
) -> tuple[PatternStrata | LossStrata, list[Mask]]:
    """The strata, and for each a (patterns, fields) mask of what to hide. It may have none."""
    count, scorable = len(task.fields), Validator(task).scorable
    if count <= MAX_FIELDS_FOR_EVERY_PATTERN:
        bits = 2 ** np.arange(count)
        patterns = (np.arange(2**count)[:, None] & bits) > 0
        # A case with too few fields is refused, so its pattern needs no calibration.
        by_stratum = [
            pattern[None] if scorable(~pattern[None])[0] else patterns[:0] for pattern in patterns
        ]
        return PatternStrata(bits=bits), by_stratum

    directions = _directions(pipeline, values)
    generator = np.random.default_rng(seed)
    instruments = _instrument_gaps(task)
    candidates = np.vstack([instruments, _random_gaps(directions, pipeline, generator)])
    is_instrument = np.arange(len(candidates)) < len(instruments)
    imputer, loss = pipeline.imputer, np.empty(len(candidates))
    gappy, unbanded = (
        np.where(candidates, np.nan, imputer.low),
        LossStrata(directions=directions, edges=np.zeros(1)),
    )
    for chunk in alike_chunks(gappy, imputer.rows_at_once):
        loss[chunk] = unbanded.loss(imputer.fill(gappy[chunk]))
    band = np.where(scorable(~candidates), _LOSS_BANDS.searchsorted(loss), 0)
    edges, hidden = [0.0], [np.zeros((1, count), dtype=bool)]
    for members in (np.flatnonzero(band == index) for index in np.unique(band[band > 0])):
        worst = members[loss[members].argmax()]
        chosen = {worst, *members[is_instrument[members]]}
        chosen.update(generator.permutation(members)[:_PATTERNS_PER_BAND])
        edges.append(loss[worst] * (1 + 1e-6))
        hidden.append(candidates[sorted(chosen)])
    return LossStrata(directions=directions, edges=np.array(edges)), [*hidden, candidates[:0]]


def _directions(pipeline: Pipeline, values: Floats) -> Floats:
    """A ridge regression of the scores on the imputer's normal scale."""
    filled = filled_values(pipeline.imputer, values)
    z, scores = pipeline.imputer.to_normal(filled), pipeline.scores(filled)
    z, scores = z - z.mean(axis=0), scores - scores.mean(axis=1, keepdims=True)
    weights = ridge_regression(z, scores, 0.01 * len(z), solver="cholesky").T
    directions: Floats = weights / np.sqrt((z @ weights).var(axis=0).sum() + 1e-12)
    return directions


def _instrument_gaps(task: Task) -> Mask:
    """Whole groups absent, which is how fields really go missing."""
    groups = [np.isin(task.field_names, names) for names in task.groups.values()]
    sizes = range(1, len(groups)) if len(groups) <= _MOST_GROUPS_COMBINED else (1, len(groups) - 1)
    absent = [np.any(chosen, axis=0) for size in sizes for chosen in combinations(groups, size)]
    return np.array(absent, dtype=bool).reshape(-1, len(task.fields))


def _random_gaps(directions: Floats, pipeline: Pipeline, generator: np.random.Generator) -> Mask:
    """Any number of fields. In half of the patterns, the most telling ones tend to go first."""
    imputer = pipeline.imputer
    by_column = np.linalg.norm(imputer.gaussian.covariance_with(directions), axis=1)
    telling = np.maximum.reduceat(by_column, imputer.axes.first_columns)
    count = len(telling)
    bias = generator.choice([0, 0, 1, 4], size=(_CANDIDATES, 1))
    rank = (generator.random((_CANDIDATES, count)) - bias * telling).argsort().argsort()
    hidden: Mask = rank < generator.integers(1, count, size=(_CANDIDATES, 1))
    return hidden
