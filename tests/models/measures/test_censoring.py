import numpy as np
import pytest
from sksurv.nonparametric import kaplan_meier_estimator

from models.measures.censoring import Censoring

HORIZON = 60


def follow_up(*cases):
    event, months = zip(*cases, strict=True)
    return Censoring(np.array(event, dtype=bool), np.array(months, dtype=float), HORIZON)


def tied_cohort(seed, size=80):
    """Times in steps of six months, so that events, losses and the horizon all tie."""
    random = np.random.default_rng(seed)
    event_at, lost_at = 6.0 * random.integers(0, 25, size), 6.0 * random.integers(0, 16, size)
    return event_at <= lost_at, np.minimum(event_at, lost_at)


def test_a_censored_case_hands_its_weight_to_those_followed_for_longer():
    censoring = follow_up((1, 10), (0, 20), (1, 30), (0, 70))
    assert censoring.weights.tolist() == [1, 0, 1.5, 1.5]
    assert censoring.risk == 0.625


def test_an_event_comes_before_a_loss_at_the_same_time():
    assert follow_up((1, 20), (0, 20), (0, 60)).weights.tolist() == [1, 0, 2]


def test_the_horizon_itself_is_within_the_horizon():
    censoring = follow_up((1, 60), (0, 60), (1, 60.1), (0, 59.9))
    assert censoring.event.tolist() == [True, False, False, False]
    assert censoring.known.tolist() == [True, True, True, False]
    assert censoring.risk == pytest.approx(1 / 3)


def test_a_case_with_no_months_has_its_label_at_the_horizon():
    censoring = follow_up((1, np.nan), (0, np.nan), (0, np.nan))
    assert censoring.weights.tolist() == [1, 1, 1]
    assert censoring.event.tolist() == [True, False, False]


@pytest.mark.parametrize("last", [(0, 40), (1, 40)])
def test_follow_up_that_nobody_completes_does_not_reach_the_horizon(last):
    censoring = follow_up((1, 10), (0, 20), last)
    assert not censoring.reaches_horizon
    assert np.isfinite(censoring.pseudo_values(censoring.event)).all()


def test_no_cases_are_no_fault():
    censoring = Censoring(np.zeros(0, dtype=bool), np.zeros(0), HORIZON)
    assert censoring.risk == 0
    assert not len(censoring.pseudo_values(np.zeros(0)))


@pytest.mark.parametrize("seed", range(10))
def test_the_risk_and_its_error_are_kaplan_meiers_and_greenwoods(seed):
    event, months = tied_cohort(seed)
    censoring = Censoring(event, months, HORIZON)
    times, survival, (low, _) = kaplan_meier_estimator(event, months, conf_type="log-log")
    at = times.searchsorted(HORIZON, "right") - 1
    free, low = survival[at], low[at]
    greenwood = np.log(np.log(low) / np.log(free)) / 1.959964 * free * -np.log(free)
    pseudo_values = censoring.pseudo_values(censoring.event)
    assert censoring.risk == pytest.approx(1 - free)
    assert pseudo_values.mean() == pytest.approx(1 - free)
    assert pseudo_values.std() / np.sqrt(len(event)) == pytest.approx(greenwood)


@pytest.mark.parametrize("seed", range(10))
def test_no_weight_is_lost_and_neither_order_nor_repeats_matter(seed):
    event, months = tied_cohort(seed)
    censoring = Censoring(event, months, HORIZON)
    rows = np.random.default_rng(seed).permutation(np.tile(np.arange(len(event)), 3))
    shuffled = Censoring(event[rows], months[rows], HORIZON)
    assert censoring.weights.sum() == pytest.approx(len(event))
    assert censoring.pseudo_values(np.ones(len(event))) == pytest.approx(1)
    assert shuffled.weights == pytest.approx(censoring.weights[rows])
