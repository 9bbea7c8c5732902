import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.estimators.boosting.thresholds import MOST_THRESHOLDS, binned, fit_thresholds
from training.fitting.imputation import fit_scaler


def standardised(column):
    return fit_scaler(column[:, None]).standardise(column[:, None])


def thresholds_of(x, patients=None, labels=None):
    rows = np.arange(len(x))
    labels, patients = (
        (rows % 2 if labels is None else labels),
        (rows if patients is None else patients),
    )
    return fit_thresholds(x, labels, patients, 5)[0]


COLUMNS = {
    "even": lambda generator, rows: generator.normal(size=rows),
    "skewed": lambda generator, rows: generator.lognormal(0, 2, rows).round(1),
    "grades about their mean": lambda generator, rows: np.arange(rows) % 5.0,
    "half and half": lambda generator, rows: np.arange(rows) % 2.0,
    "mostly nought": lambda generator, rows: generator.normal(-2, 1, rows).clip(0),
}


@pytest.mark.parametrize("kind", COLUMNS)
@settings(max_examples=15)
@given(seed=st.integers(0, 999), tens=st.integers(1, 150), visits=st.integers(1, 8))
def test_no_threshold_is_a_value_or_halfway_between_two(kind, seed, tens, visits):
    generator = np.random.default_rng(seed)
    x = standardised(COLUMNS[kind](generator, 10 * tens))
    patients = generator.integers(len(x) // visits + 1, size=len(x))
    thresholds, values = thresholds_of(x, patients), np.unique(x)
    telling = np.r_[values, (values[1:] + values[:-1]) / 2]
    assert np.abs(thresholds[:, None] - telling).min(initial=1) > 1e-11
    assert (np.diff(thresholds) > 0).all()
    for threshold in thresholds:
        assert len(set(patients[x[:, 0] < threshold])) >= 5


def test_the_same_thresholds_come_from_other_values():
    """So no value can be worked out from them: each may lie anywhere between its neighbours."""
    generator = np.random.default_rng(0)
    x = np.sort(generator.normal(size=(400, 1)), axis=0)
    thresholds, unmoved = thresholds_of(x), 0
    for row in range(1, 399):
        other = x.copy()
        other[row] = generator.uniform(x[row - 1], x[row + 1])
        unmoved += np.array_equal(thresholds_of(other), thresholds)
    assert unmoved > 0.9 * 398
    assert len(thresholds) < len(x) / 5


def test_a_patients_many_rows_earn_no_threshold():
    x = np.r_[np.zeros(50), np.linspace(5, 6, 200)][:, None]
    assert not len(thresholds_of(x, np.r_[np.arange(50), 50 + np.arange(200) % 4]))


def test_a_skewed_value_is_cut_finely_where_its_patients_are():
    tsh = np.random.default_rng(0).lognormal(0.3, 1.6, 4000)
    x = standardised(tsh)
    in_units = thresholds_of(x) * tsh.std() + tsh.mean()
    assert np.abs(in_units - 6).min() < 0.15 < tsh.std() / 50


def test_the_range_of_a_rare_class_is_cut_finely():
    x = np.linspace(-1, 1, 10_000)[:, None]
    thresholds = thresholds_of(x, labels=1 * (np.abs(x[:, 0]) < 0.05))
    assert (np.abs(thresholds) < 0.05).sum() > 80


def test_a_rare_category_gets_its_threshold():
    assert len(thresholds_of(standardised(1.0 * (np.arange(50_000) < 6)))) == 1


def test_many_rows_fit_in_a_byte_and_reach_both_ends():
    x = np.random.default_rng(0).normal(size=(200_000, 1))
    thresholds = thresholds_of(x)
    counts = np.bincount(binned(x, [thresholds])[:, 0])
    assert len(thresholds) <= MOST_THRESHOLDS
    assert max(counts[0], counts[-1]) < 20
