import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from training.estimators.additive import AdditiveClassifier
from training.estimators.curves.knots import Knots
from training.fitting.imputation import fit_scaler


def standardised(x):
    return fit_scaler(x).standardise(x)


def error(x, risk, **settings):
    """The mean squared error of the risk, on the half of the rows that was not learnt from."""
    x, labels = standardised(x), np.random.default_rng(9).random(len(x)) < risk
    estimator = AdditiveClassifier(**settings).fit(x[::2], labels[::2])
    return np.mean((expit(estimator.decision_function(x[1::2])) - risk[1::2]) ** 2)


@pytest.mark.parametrize("settings", [{}, {"monotonic_cst": [1, 0, 0]}], ids=["free", "rising"])
def test_it_finds_a_sharp_step_in_a_heavy_tail(settings):
    hormones = np.random.default_rng(0).lognormal(0, 1.8, (6000, 3))
    risk = np.where(hormones[:, 0] > 12, 0.98, 0.002)
    assert error(hormones, risk, **settings) < 0.0025


def test_more_rows_give_a_finer_curve():
    x = np.random.default_rng(0).normal(size=(20_000, 2))
    assert error(x, expit(2 * np.sin(4 * x[:, 0]))) < 0.008


def test_a_few_telling_columns_are_not_drowned_by_many_that_say_nothing():
    x = np.random.default_rng(0).normal(size=(800, 100))
    assert error(x, expit(x[:, :2] @ [2, -1.5])) < 0.01


@pytest.mark.parametrize("visits", [1, 8])
def test_noise_adds_no_ramps_however_often_each_patient_comes(visits):
    generator, patients = np.random.default_rng(0), np.repeat(np.arange(300), visits)
    x, labels = generator.normal(size=(300, 6)), generator.integers(2, size=300)
    scorer = AdditiveClassifier().fit(x[patients], labels[patients], patients).scorer_
    assert len(scorer.column) <= 6 * (1 + 5)


def test_a_step_against_a_direction_is_flattened():
    x = np.random.default_rng(0).normal(size=(2000, 1))
    labels = (np.abs(x[:, 0] - 0.5) < 0.3) | (x[:, 0] > 1.5)
    sweep = np.linspace(-6, 6, 5000)[:, None]
    free, rising = (
        np.diff(AdditiveClassifier(monotonic_cst=held).fit(x, labels).decision_function(sweep))
        for held in (None, [1])
    )
    assert free.min() < 0 <= rising.min()


def test_a_wild_value_counts_for_no_more_than_a_very_high_one():
    x = np.random.default_rng(0).normal(size=(300, 1))
    estimator = AdditiveClassifier().fit(x, x[:, 0] > 0)
    high, wild = estimator.decision_function([[5], [500]])
    assert high == wild > 0


@given(st.integers(1, 80), st.integers(1, 9), st.integers(0, 99))
def test_a_knot_is_never_a_value_that_under_five_patients_have(count, most_visits, seed):
    generator = np.random.default_rng(seed)
    patients = np.repeat(np.arange(count), generator.integers(1, most_visits + 1, count))
    steady = generator.lognormal(size=count)[patients]
    x = np.c_[steady, generator.normal(size=len(patients)), np.where(steady > 2, steady, 0)]
    knots, noise = Knots(x, patients), generator.normal(0, 50, (1, len(x)))
    ramps = knots.between_quantiles(20).joined(knots.across_steps(noise, np.ones_like(noise))[0])
    for column, knot in zip(np.tile(ramps.column, 2), np.r_[ramps.start, ramps.end], strict=True):
        owners = np.unique(patients[np.isclose(x[:, column], knot, rtol=1e-10, atol=0)])
        assert len(owners) == 0 or len(owners) >= 5


def test_a_fields_shapley_value_is_the_change_that_it_makes_alone():
    x, field = np.random.default_rng(0).normal(size=(90, 4)), np.array([0, 1, 1, 2])
    scorer = AdditiveClassifier().fit(x, np.digitize(x.sum(axis=1), [-1, 1])).scorer_
    one_changed = np.where(field == np.arange(3)[:, None], x[1], x[0])
    alone = scorer.scores(one_changed) - scorer.scores(x[:1])
    np.testing.assert_allclose(scorer.shapley_values(x[0], x[1], field), alone, atol=1e-12)
