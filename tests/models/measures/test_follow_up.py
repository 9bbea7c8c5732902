"""The measures and the verdict under censoring: against scikit-survival, and a known truth."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sksurv import metrics
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from models.measures.quality import assess, by_group
from models.measures.ranking import harrell_c
from models.measures.rates import differences, measure
from models.measures.verdict import judge
from models.reports.glossary import AT_HORIZON, TERMS
from tests.support.answers import labelled
from tests.support.follow_up import HORIZON, RELAPSE, followed, true_risk
from tests.support.population import QUICK, TASK
from training.evaluation.answering import answer_rows
from training.local.validation import validate
from training.reports.pages import report_page
from training.reports.validation import validation_report
from training.train import train

HOLDS, TOO_FEW, RECALIBRATE = "holds", "too few cases to say", "needs recalibrating"
MEASURED = [name for name in TERMS if name != "missed_among_examined"]
NOBODY_LEAVES = 1e12


def answered(data, odds=1.0, spread=1.0):
    """By a model that knows the true risk, or is wrong by a factor on its odds or log odds."""
    risk = expit(spread * logit(true_risk(data.values).clip(1e-6, 1 - 1e-6)) + np.log(odds))
    answers = labelled(data.labels, risk, warned=data.values[:, 2] > 1, patient=data.patients)
    return replace(answers, months=data.months, horizon=HORIZON)


@cache
def truth():
    return measure(RELAPSE, answered(followed(100_000, 999, NOBODY_LEAVES)))


@pytest.fixture(scope="module")
def model():
    return train(followed(2000, 1000, last_visit=200), "additive", 0, QUICK, jobs=1).model


def test_the_measures_are_scikit_survivals():
    data = followed(500, 1)
    answers, outcomes = answered(data), Surv.from_arrays(data.labels == 1, data.months)
    measures, risk = measure(RELAPSE, answers), answers.probabilities[:, 1]
    observed = 1 - kaplan_meier_estimator(data.labels == 1, data.months)[1][-1]
    known = answers.weights > 0
    line = LogisticRegression(C=np.inf, tol=1e-9).fit(
        logit(risk[known, None]), data.labels[known], answers.weights[known]
    )
    expected = {
        "auc": metrics.cumulative_dynamic_auc(outcomes, outcomes, risk, [HORIZON])[0][0],
        "brier": metrics.brier_score(outcomes, outcomes, 1 - risk, [HORIZON])[1][0],
        "observed_risk": observed,
        "observed_over_expected": observed / risk.mean(),
        "calibration_slope": line.coef_[0, 0],
    }
    for name, value in expected.items():
        assert getattr(measures, name).value == pytest.approx(value, abs=2e-5), name
    shifted = expit(logit(risk) + measures.calibration_intercept.value)
    assert shifted.mean() == pytest.approx(observed, abs=1e-5)
    assert measures.censored == data.censored.sum()


@pytest.mark.parametrize("seed", range(8))
def test_harrells_c_is_scikit_survivals_whatever_ties(seed):
    data = followed(150, seed)
    months, risk = np.ceil(data.months / 12) * 12, true_risk(data.values).round(1 + seed % 3)
    answers = replace(labelled(data.labels, risk), months=months, horizon=HORIZON)
    expected = metrics.concordance_index_censored(data.labels == 1, months, risk)[0]
    assert harrell_c(answers).value == pytest.approx(expected)


def test_every_measure_finds_the_truth_though_two_fifths_are_censored():
    measures = measure(RELAPSE, answered(followed(40_000, 2)))
    assert measures.censored > 0.4 * measures.rows
    for name in MEASURED:
        margin = 0.06 if name in AT_HORIZON else 0.015
        expected = getattr(truth(), name).value
        assert getattr(measures, name).value == pytest.approx(expected, abs=margin), name


def test_the_curves_find_the_truth_too():
    censored, whole = (
        assess(RELAPSE, answered(followed(20_000, 3, last_visit)), "").curves[0]
        for last_visit in (90, NOBODY_LEAVES)
    )
    for name in ("roc", "decision"):
        points = [np.array(getattr(curves, name))[:-3, 1] for curves in (censored, whole)]
        assert points[0] == pytest.approx(points[1], abs=0.03)
    predicted, observed, rows = np.array(censored.calibration).T
    assert observed == pytest.approx(predicted, abs=0.05)
    assert rows.sum() == 20_000


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    # Harrell's C is of the pairs that follow-up can order, and the calibration error is never 0.
    names = [name for name in MEASURED if name != "calibration_error"]
    true = {name: getattr(truth(), name).value for name in names}
    true["harrell_c"] = harrell_c(answered(followed(30_000, 998))).value
    held, cohorts = Counter(), 150
    for seed in range(cohorts):
        rows = np.repeat(np.arange(400), 1 + seed % 2)  # A patient's second row is no evidence.
        measures = measure(RELAPSE, answered(followed(400, seed).rows(rows)))
        estimates = {name: getattr(measures, name) for name in names}
        held.update(name for name, it in estimates.items() if it.low <= true[name] <= it.high)
    assert {name: held[name] for name in names if held[name] < 0.9 * cohorts} == {}


def test_a_group_is_weighed_by_its_own_follow_up():
    long, short = answered(followed(3000, 4, NOBODY_LEAVES)), answered(followed(3000, 5, 80))
    both, group = type(long).joined([long, short]), np.repeat([0, 1], 3000)
    groups = by_group(RELAPSE, both, ["long", "short"], group)
    assert [each.measures for each in groups] == [measure(RELAPSE, long), measure(RELAPSE, short)]


def test_whole_follow_up_gives_the_plain_measures():
    answers = answered(followed(300, 6, NOBODY_LEAVES))
    plain = measure(TASK, replace(answers, months=None, horizon=None))
    added = dict.fromkeys([*AT_HORIZON, "censored"])
    assert measure(RELAPSE, answers).model_copy(update=added) == plain


def test_a_paired_difference_is_that_of_the_measures():
    data = followed(600, 7)
    before, after = answered(data, odds=3), answered(data)
    changes = differences(RELAPSE, before, after)
    old, new = measure(RELAPSE, before), measure(RELAPSE, after)
    for name, change in changes.items():
        expected = getattr(new, name).value - getattr(old, name).value
        assert change.value == pytest.approx(expected, abs=2e-5)
    assert changes["brier"].high < 0


@pytest.mark.parametrize("rows", range(1, 9))
def test_a_handful_of_cases_is_measured_without_a_fault(model, rows):
    for seed in range(10):
        assert judge(model, answered(followed(rows, seed)), "").verdict == TOO_FEW


def verdicts(model, rows, last_visit, cohorts=30, by_marker=0, **wrong):
    """The classes and flags are the model's, and the risks are known to be right or wrong."""
    tally = Counter()
    for seed in range(cohorts):
        data = followed(rows, seed, last_visit, by_marker)
        risks = answered(data, **wrong).probabilities
        answers = replace(answer_rows(model.predictor, data), probabilities=risks)
        tally[judge(model, answers, "").verdict] += 1
    return tally


@pytest.mark.parametrize(("rows", "last_visit"), [(300, 90), (700, 90), (2000, 70), (3000, 62)])
def test_right_risks_are_not_told_to_recalibrate(model, rows, last_visit):
    assert verdicts(model, rows, last_visit)[RECALIBRATE] <= 1


@pytest.mark.parametrize("wrong", [{"odds": 3}, {"odds": 1 / 3}, {"spread": 3}])
def test_wrong_risks_are_caught(model, wrong):
    assert verdicts(model, 700, 90, **wrong)[RECALIBRATE] >= 27


def test_right_risks_hold_among_healthier_patients_though_fewer_get_the_class(model):
    data = followed(8000, 10, last_visit=200)
    generator = np.random.default_rng(0)
    kept = generator.random(8000) < np.where(true_risk(data.values) < 0.35, 1, 0.25)
    validation = validate(model, data.rows(kept))
    assert validation.local.overall.sensitivity.high < 0.6
    assert validation.verdict == HOLDS
    assert "If you use the class" in validation.reason


@pytest.mark.parametrize("by_marker", [0.7, -0.7])
def test_follow_up_that_depends_on_risk_fails_wrong_risks_only(model, by_marker):
    assert verdicts(model, 2000, 90, 10, by_marker)[RECALIBRATE] == 0
    for odds in (4, 1 / 4):
        assert verdicts(model, 2000, 90, 3, by_marker, odds=odds)[RECALIBRATE] == 3
    assert "depends on their risk" in validate(model, followed(2000, 1, 90, by_marker)).reason


def test_a_model_holds_where_dropping_the_censored_would_fail_it(model):
    data = followed(3000, 8)
    validation = validate(model, data)
    assert validation.verdict == HOLDS
    assert not any(shift.shifted for shift in validation.fields)
    assert validate(model, data.rows(~data.censored)).verdict == RECALIBRATE
    page = report_page(validation_report(model, validation))
    assert f"{data.censored.sum():,} of 3,000 cases had no event" in page
    assert "Observed over expected" in page


def test_follow_up_that_stops_short_is_too_little_whatever_the_number_of_patients(model):
    validation = validate(model, followed(3000, 9, last_visit=40))
    overall = validation.local.overall
    assert validation.verdict == TOO_FEW
    assert "too little follow-up" in validation.reason
    assert "too low" not in validation.reason
    assert "--unit COLUMN=years" in validation.warnings[0]
    assert [name for name in MEASURED if getattr(overall, name)] == ["harrell_c"]
    assert not any(shift.shifted for shift in validation.fields)


def test_events_that_already_outnumber_the_predicted_are_told_of(model):
    judged = judge(model, answered(followed(3000, 9, last_visit=50), odds=0.1), "")
    assert "the risks look too low" in judged.reason
