import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from training.estimators.parts.smote import quotas, weighted_smote


def test_rows_far_from_their_class_get_more_new_rows():
    x = np.array([[0.0], [1], [5]])  # Summed distances: 6, 5 and 9.
    assert quotas(x, 20).tolist() == [6, 5, 9]
    assert quotas(x, 3).tolist() == [1, 1, 1]
    assert quotas(x, 4).tolist() == [1, 1, 2]


def test_new_rows_lie_between_neighbours_in_both_directions():
    x = np.array([[0.0, 4], [2, 0], *[[9, 9]] * 50])
    rows, _ = weighted_smote(x, np.repeat([1, 0], [2, 50]), np.random.default_rng(0))
    new = rows[52:]
    np.testing.assert_allclose(new[:, 1], 4 - 2 * new[:, 0])
    assert ((new[:, 0] > 0) & (new[:, 0] < 2)).all()


@given(st.lists(st.integers(1, 12), min_size=2, max_size=4))
def test_classes_end_equal_and_real_rows_come_first(counts):
    generator, labels = np.random.default_rng(0), np.repeat(range(len(counts)), counts)
    x = generator.random((len(labels), 2)) + labels[:, None]
    rows, classes = weighted_smote(x, labels, generator)
    assert np.bincount(classes).tolist() == [max(counts)] * len(counts)
    np.testing.assert_array_equal(rows[: len(x)], x)
    assert (rows.astype(int) == classes[:, None]).all()
