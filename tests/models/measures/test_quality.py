import numpy as np
import pytest
from sklearn import metrics

from models.measures.quality import assess, brier_over_baseline, by_group
from tests.support.answers import labelled
from tests.support.population import TASK


def simulated(count, prevalence, seed=0):
    generator = np.random.default_rng(seed)
    truth = (generator.random(count) < prevalence).astype(int)
    return labelled(truth, 1 / (1 + np.exp(-generator.normal(2 * truth - 1))))


def test_predictive_values_are_those_of_a_population_with_that_prevalence():
    stated = assess(TASK, simulated(50_000, 0.5), "").at_lower_prevalence
    assert [values.prevalence for values in stated] == [0.2, 0.1, 0.05, 0.02]
    screened = assess(TASK, simulated(200_000, 0.02, seed=1), "").overall
    assert stated[-1].ppv.value == pytest.approx(screened.ppv.value, abs=0.005)
    assert stated[-1].npv.value == pytest.approx(screened.npv.value, abs=0.001)
    assert stated[-1].ppv.low < stated[-1].ppv.value < stated[-1].ppv.high
    assert len(assess(TASK, simulated(2000, 0.08), "").at_lower_prevalence) == 2


def test_the_curves_are_scikit_learns_and_the_definitions():
    answers = simulated(777, 0.4)
    (curves,) = assess(TASK, answers, "").curves
    risk, has = answers.probabilities[:, 1], answers.truth
    false_alarms, detected, _ = metrics.roc_curve(has, risk)
    x, y = np.array(curves.roc[1:]).T
    np.testing.assert_allclose(y, np.interp(x, false_alarms, detected), atol=1e-4)
    for cut, by_model, by_treating_all in curves.decision:
        worth = np.where(has, 1, -cut / (1 - cut))
        expected = [(worth * (risk >= cut)).mean(), worth.mean()]
        assert [by_model, by_treating_all] == pytest.approx(expected, abs=1e-4)
    assert sum(size for _, _, size in curves.calibration) == 777


def test_ages_fall_in_their_bands_and_an_unknown_one_in_none():
    ages = np.array([0, 39.9, 40, 69, 70, 101, np.nan])
    bands = assess(TASK, simulated(7, 0.5), "", ages).by_age
    assert {band.name: band.measures.rows for band in bands if band.measures.rows} == {
        "under 40": 2,
        "40 to 49": 1,
        "60 to 69": 1,
        "70 and over": 2,
    }


def test_a_small_group_shows_its_size_and_nothing_else():
    small, large = by_group(TASK, simulated(100, 0.5), ["a", "b"], (np.arange(100) >= 9) * 1)
    assert small.measures.model_dump(exclude_defaults=True) == {"rows": 9}
    assert large.measures.auc


def test_no_answers_give_no_measures():
    assert assess(TASK, simulated(0, 0.5), "", np.zeros(0)).overall.rows == 0


def test_only_informative_risks_beat_the_average_risk():
    informed = simulated(300, 0.5)
    assert brier_over_baseline(informed).high < 0
    assert brier_over_baseline(labelled(informed.truth, np.full(300, 0.47))).high > 0
