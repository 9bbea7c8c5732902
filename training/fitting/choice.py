"""Chooses between `additive` and `boosted`, by their errors on the same held-out patients.

`additive` stays unless `boosted` is clearly better: its curves can be read, and it needs fewer
patients. Only the scorers are fitted here, since calibrating under every gap would cost far more.
"""

import numpy as np

from models.inference.calibration import softmax
from models.inference.predictor import Predictor
from models.measures.censoring import Censoring
from models.measures.intervals import mean_of
from models.measures.labelled import count_distinct
from models.measures.rates import brier_terms, rounded
from models.record import Floats, Ints
from models.store.card import Choice, Estimate
from models.store.catalog import CHALLENGER
from models.tasks.task import DEFAULT_MODEL
from training.data.dataset import Dataset
from training.data.folds import grouped_folds
from training.estimators.parts.search import sample_rows
from training.fitting.imputation import filled_values
from training.fitting.platt import fit_platt
from training.fitting.predictor import fit_pipeline, fit_predictor, new_estimator
from training.methods import METHODS

CANDIDATES = (DEFAULT_MODEL, CHALLENGER)
_FOLDS = 5
_MOST_ROWS = 20_000
# Where both are nearly always right, a gain can be certain and still be worth nothing.
_LEAST_GAIN = 0.0005


def choose(data: Dataset, seed: int) -> Choice:
    """Holds out a fifth of the patients at a time, until the result is plain or none are left."""
    data = data.rows(sample_rows(data.strata, data.patients, seed, _MOST_ROWS))
    estimators = {name: new_estimator(data.task, METHODS[name], seed) for name in CANDIDATES}
    scores = {name: np.zeros((len(data.labels), len(data.task.classes))) for name in CANDIDATES}
    held_out: Ints = np.empty(0, dtype=np.intp)
    for seen, unseen in grouped_folds(data.strata, data.patients, _FOLDS, seed):
        for name, estimator in estimators.items():
            pipeline, _ = fit_pipeline(data.rows(seen), METHODS[name], estimator, seed)
            filled = filled_values(pipeline.imputer, data.values[unseen])
            scores[name][unseen] = pipeline.scores(filled)
            estimators[name] = estimator.settled()
        held_out = np.r_[held_out, unseen]
        errors = {name: _errors(scores[name][held_out], data.rows(held_out)) for name in CANDIDATES}
        gain = mean_of(errors[DEFAULT_MODEL] - errors[CHALLENGER], data.patients[held_out])
        if _is_plain(gain):
            break
    return Choice(
        chosen=CHALLENGER if gain.low > 0 and gain.value >= _LEAST_GAIN else DEFAULT_MODEL,
        patients=count_distinct(data.patients[held_out]),
        brier={name: round(float(terms.mean()), 5) for name, terms in errors.items()},
        gain=rounded(gain),
    )


def fit_chosen(data: Dataset, seed: int) -> Predictor:
    """The choice and then the fit, as one step that a cross-validation can repeat in each fold."""
    return fit_predictor(data, METHODS[choose(data, seed).chosen], seed)[0]


def _errors(scores: Floats, data: Dataset) -> Floats:
    """(rows,): each one's term of the Brier score, with the scores calibrated as when served."""
    censoring, weights = None, np.ones(len(scores))
    if data.months is not None and data.task.horizon_months and data.censored.any():
        censoring = Censoring(data.labels == 1, data.months, data.task.horizon_months)
        weights = censoring.weights
    patients = np.array(data.patients_by_class(), dtype=float)
    slope, shift = fit_platt(scores, data.labels, weights, patients)
    terms = brier_terms(softmax(scores * slope + shift), data.labels)
    return censoring.pseudo_values(terms) if censoring else terms


def _is_plain(gain: Estimate) -> bool:
    """Each look is a chance to be fooled, so `boosted` wins early only by twice the margin."""
    margin = gain.value - gain.low
    return gain.high < _LEAST_GAIN or gain.value - 2 * margin > _LEAST_GAIN
