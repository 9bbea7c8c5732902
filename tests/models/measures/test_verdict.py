"""The verdict's error rates, on simulated cohorts. docs/local-validation.md quotes the bounds."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.support.population import QUICK, THREE_CLASSES, cohort, trained, training_cohort
from training.local.validation import validate
from training.train import train

COHORTS = 50
HOLDS, TOO_FEW = "holds", "too few cases to say"
RECALIBRATE, RETRAIN = "needs recalibrating", "needs retraining"


@pytest.fixture(scope="module")
def models():
    """Several, since a model's own sampling error is part of what the rules must bear."""
    return [train(cohort(600, 1000 + n), "additive", 0, QUICK, jobs=1).model for n in range(5)]


def shares(models, rows, **population):
    found = Counter(
        validate(models[seed % len(models)], cohort(rows, seed, **population)).verdict
        for seed in range(COHORTS)
    )
    return Counter({verdict: count / COHORTS for verdict, count in found.items()})


@pytest.mark.parametrize(
    ("rows", "visits", "least_holding"), [(60, 1, 0), (60, 8, 0), (300, 1, 0.8), (1000, 1, 0.9)]
)
def test_the_same_population_is_rarely_told_to_change(models, rows, visits, least_holding):
    found = shares(models, rows, visits=visits)
    assert found[RETRAIN] <= 0.02
    assert found[RECALIBRATE] <= 0.1
    assert found[HOLDS] >= least_holding


@pytest.mark.parametrize(
    "population", [{"rows": 8}, {"rows": 50}, {"rows": 25, "visits": 20}, {"rows": 300, "mix": [1]}]
)
def test_a_small_or_one_class_file_never_holds(models, population):
    found = shares(models, **population)
    assert found[HOLDS] == 0
    assert found[TOO_FEW] >= 0.9


@pytest.mark.parametrize("change", [{"mix": (0.9, 0.1)}, {"mix": (0.25, 0.75)}, {"offset": -0.5}])
def test_a_shift_of_prevalence_or_instrument_needs_recalibrating(models, change):
    found = shares(models, 300, **change)
    assert found[RECALIBRATE] >= 0.9
    assert found[HOLDS] == 0


@pytest.mark.parametrize(("rows", "effect"), [(300, 0.5), (60, 0)])
def test_broken_discrimination_needs_retraining(models, rows, effect):
    found = shares(models, rows, effect=effect)
    assert found[RETRAIN] >= 0.9
    assert found[HOLDS] == 0


def test_a_new_mix_of_three_classes_needs_retraining_since_calibration_has_no_shift():
    even = {"mix": (0.34, 0.33, 0.33), "task": THREE_CLASSES}
    model = train(cohort(900, 1000, **even), "additive", 0, QUICK, jobs=1).model
    assert validate(model, cohort(900, 1, **even)).verdict == HOLDS
    skewed = validate(model, cohort(900, 1, **even | {"mix": (0.85, 0.1, 0.05)}))
    assert skewed.verdict == RETRAIN
    assert "overstates the risk of mild" in skewed.reason


def test_lost_sensitivity_needs_retraining_where_the_method_makes_its_own_decision():
    local = cohort(500, 1, offset=-0.7)
    assert validate(trained(), local).verdict == RECALIBRATE
    assert validate(trained("centroid-euclidean"), local).verdict == RETRAIN


def test_own_training_data_never_holds_however_it_was_saved():
    shuffled = training_cohort().rows(np.random.default_rng(0).permutation(600)[:598])
    found = validate(trained(), replace(shuffled, sha256="saved again"))
    assert found.own_training_data
    assert found.verdict == TOO_FEW
    assert "own training data" in found.warnings[0]


def test_swapped_labels_are_named():
    local = cohort(200, 1)
    found = validate(trained(), replace(local, labels=1 - local.labels))
    assert found.verdict == RETRAIN
    assert "swapped" in found.warnings[0]


def test_rows_that_the_server_would_refuse_are_counted():
    local = cohort(200, 1)
    local.values[:7, 1:] = np.nan
    local.values[:, 3] = np.nan
    found = validate(trained(), local)
    assert found.cohort.rows == found.local.overall.rows == 193
    assert found.cohort.set_aside == ["7 row(s) with too few fields to be scored."]
    assert "Most cases lack delta" in found.warnings[0]
