"""Fits a whole predictor. Every step learns from the rows given, and from no others."""

from itertools import pairwise, product

import numpy as np

from models.errors import TrainingError
from models.inference.encoding import NUMBER, Layout
from models.inference.explanation import AverageCase, shapley_values
from models.inference.pipeline import Pipeline
from models.inference.predictor import Predictor
from models.inference.typicality import Typicality
from models.record import Floats
from models.scorers.centroid import CentroidScorer
from models.tasks.task import Task
from training.data.dataset import Dataset
from training.estimators.base import ScorerClassifier
from training.estimators.centroid import class_centroids
from training.fitting.calibration import calibrate, calibration_folds, earns_ruling_out
from training.fitting.censoring import WeightedRows
from training.fitting.imputation import filled_values, fit_imputer, fit_scaler
from training.methods import Method

_AVERAGED_ROWS = (50, 300)
_AVERAGED_CELLS = 30_000


def fit_predictor(data: Dataset, method: Method, seed: int) -> tuple[Predictor, ScorerClassifier]:
    """The predictor, and the method's fitted estimator."""
    estimator = new_estimator(data.task, method, seed)
    pipeline, x = fit_pipeline(data, method, estimator, seed)
    scorer = pipeline.scorer
    centroids = (
        scorer
        if isinstance(scorer, CentroidScorer)
        else class_centroids(x, data.labels, "euclidean")
    )
    del x
    held_out = [
        (fit_pipeline(data.rows(seen), method, estimator.settled(), seed)[0], unseen)
        for seen, unseen in calibration_folds(data, seed)
    ]
    calibration, limits = calibrate(pipeline, held_out, data, method.aims_at_sensitivity, seed)
    predictor = Predictor(
        task=data.task,
        pipeline=pipeline,
        centroids=centroids,
        calibration=calibration,
        typicality=_typicality(pipeline, data, limits),
        rules_out=earns_ruling_out(data),
    )
    return predictor, estimator


def new_estimator(task: Task, method: Method, seed: int) -> ScorerClassifier:
    """Unfitted, and told the task's directions of risk if it can obey them."""
    estimator = method.estimator(seed)
    accepted = estimator.get_params()
    estimator.set_params(**{k: v for k, v in _known_risks(task).items() if k in accepted})
    return estimator


def _known_risks(task: Task) -> dict[str, object]:
    """The task's directions of risk, as the parameters of an estimator that can obey them."""
    layout, order = Layout.of(task.fields), []
    for field, first in zip(task.fields, layout.first_columns.tolist(), strict=True):
        columns = {name: first + position for position, name in enumerate(field.categories)}
        for better, worse in pairwise(field.risk_levels):
            order += [(columns[low], columns[high]) for low, high in product(better, worse)]
    directions = np.array([field.direction for field in task.fields])
    return {
        "monotonic_cst": (directions[layout.field] * (layout.category == NUMBER)).tolist(),
        "category_order": order,
        "healthy_class": task.healthy_index or 0,
    }


def fit_pipeline(
    data: Dataset, method: Method, estimator: ScorerClassifier, seed: int
) -> tuple[Pipeline, Floats]:
    """Fits `estimator` in place. Gives the pipeline, and the columns that it learnt from."""
    fields = data.task.fields
    if len(np.unique(data.labels)) < len(data.task.classes):
        raise TrainingError("A class has too few patients to appear in every fold. Add more.")
    if method.fill_training_rows:
        columns = Layout.of(fields).columns(data.values)
        gappy = fit_scaler(columns)
        completed = method.fill_training_rows(gappy.standardise(columns), data.patients, seed)
        columns = gappy.restore(completed)
        imputer = fit_imputer(fields, data.values, columns, patients=data.patients)
    else:
        monotone = "monotonic_cst" in estimator.get_params()
        imputer = fit_imputer(fields, data.values, monotone=monotone, patients=data.patients)
        columns = imputer.layout.columns(filled_values(imputer, data.values))
    scaler = fit_scaler(columns)
    x = scaler.standardise(columns)
    if data.censored.any():
        weighted = WeightedRows.of(data, x)
        rows, field = weighted.rows, imputer.layout.field
        estimator.fit(x[rows], weighted.labels, data.patients[rows], field, weighted.weights)
    else:
        estimator.fit(x, data.labels, groups=data.patients, fields=imputer.layout.field)
    return Pipeline(imputer=imputer, scaler=scaler, scorer=estimator.scorer_), x


def _typicality(pipeline: Pipeline, data: Dataset, oddness_limits: Floats) -> Typicality:
    imputer = pipeline.imputer
    first = imputer.axes.first_columns
    # With many fields and few rows, an ordinary case often sets a new record in one of them.
    deviations = min(0.5 + 5 * len(first) / len(data.labels), 2)
    knee, margin = imputer.knee[first], deviations * imputer.scaler.scale[first]
    varies = imputer.high > imputer.low
    low, high = (
        np.where(varies, np.sinh(np.arcsinh(bound / knee) + side * margin) * knee, bound)
        for bound, side in ((imputer.low, -1), (imputer.high, 1))
    )
    return Typicality(low=low, high=high, oddness_limits=oddness_limits)


def fit_average_case(pipeline: Pipeline, data: Dataset, seed: int) -> AverageCase:
    layout = pipeline.imputer.layout
    case = layout.values(pipeline.scaler.mean[None])[0]
    count = np.clip(_AVERAGED_CELLS // len(case), *_AVERAGED_ROWS)
    rows = np.random.default_rng(seed).permutation(len(data.values))[:count]
    filled = filled_values(pipeline.imputer, data.values[rows])
    gains = np.array([shapley_values(pipeline, case, row) for row in filled])
    average = gains.mean(axis=0)
    gains -= average
    effect = np.abs(gains - gains.mean(axis=2, keepdims=True)).mean(axis=(0, 2))
    effect = effect if effect.any() else np.ones_like(effect)
    return AverageCase(case=case, average=average, shares=effect / effect.sum())
