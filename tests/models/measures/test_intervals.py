import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest

from models.measures.calibration import odds_factor, surplus
from models.measures.intervals import mean_of, share_of


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(1, 5))
def test_a_share_has_the_exact_interval_however_often_each_patient_is_repeated(what, visits):
    patients = np.repeat(np.arange(len(what)), visits)
    found = share_of(np.array(what)[patients], patients)
    assert (found.low, found.high) == pytest.approx(binomtest(sum(what), len(what)).proportion_ci())


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=40), st.integers(2, 5))
def test_repeating_a_patient_does_not_narrow_a_mean(terms, visits):
    once = np.arange(len(terms))
    often = np.repeat(once, visits)
    expected = mean_of(np.array(terms), once).model_dump()
    assert mean_of(np.array(terms)[often], often).model_dump() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("visits", [1, 4])
def test_calibration_intervals_cover_the_truth(visits):
    generator, covered = np.random.default_rng(0), []
    patients = np.repeat(np.arange(200), visits)
    for _ in range(400):
        log_odds = generator.normal(0, 2.5, 200)
        happened = (generator.random(200) < expit(log_odds))[patients]
        factor = odds_factor(happened, expit(log_odds - np.log(2))[patients], patients)
        gap = surplus(happened, expit(log_odds)[patients], patients)
        covered.append([factor.low < 2 < factor.high, gap.low < 0 < gap.high])
    assert np.mean(covered, axis=0) == pytest.approx(0.955, abs=0.03)


def test_certain_and_wrong_risks_give_a_finite_factor():
    found = odds_factor(np.arange(40) < 20, np.zeros(40), np.arange(40))
    assert found.low == pytest.approx(100)
