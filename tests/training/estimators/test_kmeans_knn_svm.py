import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import KNNImputer

from training.estimators.kmeans_knn_svm import kmeans_knn_fill


def test_a_gap_takes_the_mean_of_its_nearest_neighbours_in_its_own_cluster():
    near = [[0, 10], [1, 12], [2, 20], [3, 30]]
    far = [[6.5, 1000], [20, 1000], [21, 1000], [22, 1000]]
    filled = kmeans_knn_fill(np.array([*near, *far, [6, np.nan]]), clusters=2, neighbours=2)
    # 6 is nearer to the centre 1.5 than to 17.4, so the row at 6.5 is no neighbour.
    np.testing.assert_allclose(filled[-1], [6, 25])


def test_the_cluster_is_the_nearest_by_manhattan_distance():
    rows = np.array([[3, 0, 10.0]] * 2 + [[2, 2, 20]] * 2 + [[0, 0, np.nan]])
    # Manhattan: 3 against 4. Euclidean would be 3 against 2.8.
    assert kmeans_knn_fill(rows, clusters=2, neighbours=1)[-1, 2] == 10


@given(st.integers(1, 40), st.sampled_from([0.05, 0.5, 0.95]), st.integers(0, 99))
def test_any_gaps_are_filled_within_range_and_values_stay(rows, share, seed):
    generator = np.random.default_rng(seed)
    full = generator.integers(-2, 3, (rows, 4)).astype(float)
    absent = generator.random(full.shape) < share
    filled = kmeans_knn_fill(np.where(absent, np.nan, full))
    np.testing.assert_array_equal(filled[~absent], full[~absent])
    assert (np.abs(filled) <= 2 + 1e-9).all()


def test_rows_that_tie_with_the_last_neighbour_all_count():
    rows = np.array([[0.1, 10], [0.3, 20], [0.9, 90], [0.2, np.nan]])
    assert kmeans_knn_fill(rows, clusters=1, neighbours=1)[-1, 1] == 15


def test_without_ties_one_cluster_is_scikit_learns_knn_imputer():
    generator = np.random.default_rng(0)
    rows = np.where(generator.random((400, 6)) < 0.1, np.nan, generator.normal(size=(400, 6)))
    np.testing.assert_allclose(kmeans_knn_fill(rows, clusters=1), KNNImputer().fit_transform(rows))
