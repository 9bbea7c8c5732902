import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.data import public
from training.data.copies import with_copies_joined


def joined(values, labels):
    return with_copies_joined(np.asarray(values, float), labels, np.arange(len(labels)))


def measured(rows, seed=0):
    generator = np.random.default_rng(seed)
    values = generator.normal([55, 13.5, 130], [11, 1.4, 13], (rows, 3))
    return (values * [1, 10, 1]).round(), generator.integers(2, size=rows)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(2, 4))
def test_a_file_that_was_pasted_over_and_over_has_no_more_patients(seed, times):
    values, labels = measured(60, seed)
    origins = np.random.default_rng(seed).permutation(np.tile(np.arange(60), times))
    patients = joined(values[origins], labels[origins])
    assert len(set(patients)) == len(np.unique(values, axis=0))
    assert len(set(zip(origins, patients, strict=True))) == 60


def test_a_few_copies_are_found_among_many_rows():
    values, labels = measured(200)
    origins = np.r_[np.arange(200), np.arange(12)]
    patients = joined(values[origins], labels[origins])
    np.testing.assert_array_equal(patients[200:], patients[:12])
    assert len(set(patients)) >= 199


def test_a_copy_joins_all_the_rows_of_its_two_patients():
    values = np.random.default_rng(0).normal(size=(40, 5))
    values[39] = values[0]
    patients = with_copies_joined(values, np.zeros(40, int), np.arange(40) // 2)
    assert (len(set(patients)), len(set(patients[[0, 1, 38, 39]]))) == (19, 1)


@pytest.mark.parametrize("rows", [40, 300, 5000])
@pytest.mark.parametrize("fields", [1, 3, 6, 12])
def test_equal_rows_of_discrete_fields_that_go_together_are_no_copies(rows, fields):
    generator = np.random.default_rng(rows + fields)
    severity = generator.normal(size=(rows, 1))
    values = np.digitize(severity + generator.normal(size=(rows, fields)), [0, 1.5])
    assert len(set(joined(values, (severity[:, 0] > 0).astype(int)))) == rows


def test_rows_that_share_their_gaps_are_no_copies():
    generator = np.random.default_rng(0)
    values = np.c_[generator.integers(30, 80, 300), generator.normal(size=(300, 20))]
    values[:40, 1:] = np.nan
    assert len(set(joined(values, generator.integers(2, size=300)))) == 300


def test_real_masses_are_equal_by_chance_until_they_are_pasted_twice():
    data = public("mammographic-mass")
    assert len(set(joined(data.values, data.labels))) == 961
    patients = joined(np.tile(data.values, (2, 1)), np.tile(data.labels, 2))
    np.testing.assert_array_equal(patients[:961], patients[961:])
