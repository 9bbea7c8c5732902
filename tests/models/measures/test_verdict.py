"""The verdict's error rates, on simulated cohorts. docs/local-validation.md quotes the bounds."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from models.measures.verdict import judge
from tests.support.answers import labelled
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
    verdicts = Counter(
        validate(models[seed % len(models)], cohort(rows, seed, **population)).verdict
        for seed in range(COHORTS)
    )
    return Counter({verdict: count / COHORTS for verdict, count in verdicts.items()})


@pytest.mark.parametrize(
    ("rows", "visits", "least_holding"), [(60, 1, 0), (60, 8, 0), (300, 1, 0.8), (1000, 1, 0.9)]
)
def test_the_same_population_is_rarely_told_to_change(models, rows, visits, least_holding):
    rates = shares(models, rows, visits=visits)
    assert rates[RETRAIN] <= 0.02
    assert rates[RECALIBRATE] <= 0.1
    assert rates[HOLDS] >= least_holding


@pytest.mark.parametrize(
    "population", [{"rows": 8}, {"rows": 50}, {"rows": 25, "visits": 20}, {"rows": 300, "mix": [1]}]
)
def test_a_small_or_one_class_file_never_holds(models, population):
    rates = shares(models, **population)
    assert rates[HOLDS] == 0
    assert rates[TOO_FEW] >= 0.9


@pytest.mark.parametrize("change", [{"mix": (0.9, 0.1)}, {"mix": (0.25, 0.75)}, {"offset": -0.5}])
def test_a_shift_of_prevalence_or_instrument_needs_recalibrating(models, change):
    rates = shares(models, 300, **change)
    assert rates[RECALIBRATE] >= 0.9
    assert rates[HOLDS] == 0


@pytest.mark.parametrize(("rows", "effect"), [(300, 0.5), (60, 0)])
def test_broken_discrimination_needs_retraining(models, rows, effect):
    rates = shares(models, rows, effect=effect)
    assert rates[RETRAIN] >= 0.9
    assert rates[HOLDS] == 0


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
    validation = validate(trained(), replace(shuffled, sha256="saved again"))
    assert validation.own_training_data
    assert validation.verdict == TOO_FEW
    assert "own training data" in validation.warnings[0]


def test_swapped_labels_are_named():
    local = cohort(200, 1)
    validation = validate(trained(), replace(local, labels=1 - local.labels))
    assert validation.verdict == RETRAIN
    assert "swapped" in validation.warnings[0]


def test_rows_that_the_server_would_refuse_are_counted():
    local = cohort(200, 1)
    local.values[:7, 1:] = np.nan
    local.values[:, 3] = np.nan
    validation = validate(trained(), local)
    assert validation.cohort.rows == validation.local.overall.rows == 193
    assert validation.cohort.set_aside[0] == "Rows with too few fields to be scored: 7."
    assert any("Most cases lack delta" in warning for warning in validation.warnings)


@pytest.mark.parametrize(
    ("population", "check"),
    [
        ({"mix": (0, 1), "offset": -0.9}, "Disease missed with no flag"),
        ({"mix": (0, 1), "offset": -0.9}, "Sensitivity"),
        ({"mix": (1, 0), "offset": 0.9}, "Specificity"),
    ],
)
def test_a_file_of_one_class_can_fail(population, check):
    validation = validate(trained(), cohort(100, 1, **population))
    assert validation.verdict == RECALIBRATE
    assert check in [each.name for each in validation.checks if each.result == "failed"]
    assert "patients of every class" in validation.reason


def test_answers_that_were_really_given_are_judged_from_plain_arrays():
    local = cohort(1000, 1)
    risk = trained().predictor.predict(local.values).probabilities[:, 1]
    judged = judge(trained(), labelled(local.labels, risk / 10), "as answered")
    assert (judged.verdict, judged.local.overall.sensitivity.value) == (RECALIBRATE, 0)


def test_misses_are_not_checked_where_a_rule_flags_every_healthy_answer(catalog):
    def checked(examined):
        answers = labelled([1] * 50, [0.1] * 50, warned=not examined, examined=examined)
        checks = judge(catalog.model("glaucoma"), answers, "").checks
        return [check.result for check in checks if check.name.startswith("Disease missed")]

    assert (checked(examined=True), checked(examined=False)) == (["failed"], [])
