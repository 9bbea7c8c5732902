from dataclasses import replace

import numpy as np
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from models.errors import TrainingError
from tests.support.follow_up import HORIZON, RELAPSE, followed, true_risk
from training.classifier import DiagnosticClassifier
from training.evaluation.cross_validation import Protocol
from training.fitting.censoring import event_chances, with_likely_labels
from training.fitting.predictor import fit_predictor
from training.local.recalibration import recalibrate
from training.methods import METHODS
from training.train import train

NEW = followed(4000, seed=99, last_visit=1e9)
TRUTH = true_risk(NEW.values)


def answers_of(data, method="additive"):
    return fit_predictor(data, METHODS[method], seed=0)[0].predict(NEW.values)


def outcomes(data):
    return data.labels == 1, np.minimum(data.months, HORIZON)


def test_a_censored_patients_chance_is_that_of_scikit_survivals_cox_model():
    data = followed(1500)
    cox = CoxPHSurvivalAnalysis().fit(data.values, Surv.from_arrays(*outcomes(data)))
    hazard, short = cox.cum_baseline_hazard_, data.rows(data.censored)
    to_come = (hazard(HORIZON) - hazard(short.months)) * np.exp(cox.predict(short.values))
    chances = event_chances(data, data.values, np.zeros(3, dtype=bool))
    np.testing.assert_allclose(chances[data.censored], -np.expm1(-to_come), atol=0.04)
    assert np.abs(chances[data.censored] + np.expm1(-to_come)).mean() < 0.01
    np.testing.assert_array_equal(chances[~data.censored], data.labels[~data.censored])


@pytest.mark.parametrize("every", [None, 12])
def test_with_nothing_to_go_on_the_risk_is_kaplan_and_meiers(every):
    data = followed(1500, every=every)
    survival = kaplan_meier_estimator(*outcomes(data))[1][-1]
    labels = with_likely_labels(data, np.zeros(1500), seed=0).labels
    assert labels.mean() == pytest.approx(1 - survival, abs=0.002)


@pytest.mark.parametrize(
    "follow_up", [{}, {"by_marker": 0.7}, {"by_marker": -0.7}, {"every": 12}, {"early": 0.5}]
)
def test_the_risk_the_threshold_and_the_floors_hold_for_new_patients(follow_up):
    data = followed(4000, **follow_up)
    assert data.censored.mean() > 0.4
    answers, had_event = answers_of(data), NEW.labels == 1
    risk = answers.probabilities[:, 1]
    assert risk.mean() == pytest.approx(TRUTH.mean(), abs=0.025)
    assert np.abs(risk - TRUTH).mean() < 0.045
    assert answers.answer[had_event].mean() == pytest.approx(RELAPSE.target_sensitivity, abs=0.04)
    for label, rate in enumerate(RELAPSE.miss_rates):
        missed = ~answers.plausible[NEW.labels == label, label]
        assert missed.mean() == pytest.approx(rate, rel=0.6)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_allows_for_it(method):
    """Without the censored, the risk would be 0.2 too high, and as event-free, 0.13 too low."""
    risk = answers_of(followed(400), method).probabilities[:, 1]
    assert risk.mean() == pytest.approx(TRUTH.mean(), abs=0.07)


def test_events_with_no_time_are_spread_as_the_others_are():
    data = followed(2000)
    untimed = (data.labels == 1) & (np.arange(2000) % 2 == 0)
    sparse = replace(data, months=np.where(untimed, np.nan, data.months))
    risks = [answers_of(rows).probabilities[:, 1] for rows in (data, sparse)]
    assert np.abs(risks[0] - risks[1]).mean() < 0.02


def test_only_patients_whose_class_is_known_count_toward_the_floors():
    data = followed(300)
    predictor, _ = fit_predictor(data, METHODS["additive"], seed=0)
    reached = (data.months >= HORIZON).sum()
    assert predictor.calibration.patients == [reached, data.labels.sum()]


def test_an_event_on_the_horizon_counts_and_a_later_one_does_not():
    labels, months = np.array([1, 1, 0, 0]), np.array([60, 60.1, 60, 59.9])
    by_horizon = RELAPSE.by_horizon(labels, months)
    assert by_horizon.tolist() == [1, 0, 0, 0]
    assert RELAPSE.censored(by_horizon, months).tolist() == [False, False, False, True]


@pytest.mark.parametrize("last_visit", [5, 61])
def test_it_refuses_where_hardly_anyone_reached_the_horizon(last_visit):
    with pytest.raises(TrainingError, match=r"followed for 5 years.*--unit COLUMN=years"):
        train(followed(2000, last_visit=last_visit), "additive")


def test_recalibrating_on_short_follow_up_mends_the_level():
    quick, complete = Protocol(2, 1), followed(1500, last_visit=1e9)
    # Two thirds of the event-free are lost, as if the model were from a referral centre.
    referred = complete.rows((complete.labels == 1) | (np.arange(1500) % 3 == 0))
    before = train(referred, "additive", protocol=quick, jobs=1).model
    after = recalibrate(before, followed(2000, seed=1), protocol=quick, jobs=1).model
    old, new = (m.predictor.predict(NEW.values).probabilities[:, 1].mean() for m in (before, after))
    assert old > TRUTH.mean() + 0.15
    assert new == pytest.approx(TRUTH.mean(), abs=0.03)


def test_the_notebook_estimator_takes_months_and_asks_for_them():
    data = followed(500)
    cases = [dict(zip(RELAPSE.field_names, row, strict=True)) for row in data.values.tolist()]
    labels = np.array(RELAPSE.classes)[data.labels]
    with pytest.raises(TrainingError, match="followed_up=True"):
        DiagnosticClassifier(RELAPSE).fit(cases, labels)
    fitted = DiagnosticClassifier(RELAPSE).fit(cases, labels, months=data.months)
    risk = fitted.predictor_.predict(NEW.values).probabilities
    np.testing.assert_allclose(risk, answers_of(data).probabilities)
