import numpy as np
import pytest

from tests.support.data import public
from training.estimators.h_svm import HSvmClassifier
from training.estimators.parts.ward import ClassTrees, theta


def blobs(centres_by_class, rows=20):
    centres = np.array([centre for own in centres_by_class for centre in own], dtype=float)
    labels = [label for label, own in enumerate(centres_by_class) for _ in own]
    x = centres.repeat(rows, axis=0)
    return x + np.random.default_rng(0).normal(0, 0.3, x.shape), np.repeat(labels, rows)


def test_theta_on_paper():
    # Centres 1, 12 and 30. Distances to them are 1, 1, 2, 2 and 0.
    x = np.array([[0.0], [2], [10], [14], [30]])
    assert theta(x, np.array([0, 0, 1, 1, 2])) == pytest.approx((6 / 5) / 11)


def test_theta_finds_each_classs_own_number_of_patterns():
    x, labels = blobs([[(0, 0), (0, 9), (9, 0)], [(9, 9), (20, 20)]])
    estimator = HSvmClassifier(patterns="theta").fit(x, labels)
    assert estimator.patterns_ == (3, 2)
    assert estimator.scorer_.patterns.label.tolist() == [0, 0, 0, 1, 1]
    assert estimator.score(x, labels) == 1


def test_theta_picks_two_and_two_on_wdbc():
    data = public("breast-nuclei")
    assert ClassTrees(data.values, data.labels, data.patients).best_counts() == (2, 2)


def test_bounds_hold_every_member_and_are_no_members_values():
    x, labels = blobs([[(0, 0), (0, 9)], [(9, 9), (9, 0)]])
    trees = ClassTrees(x, labels, np.arange(len(x)))
    patterns, cluster = trees.patterns((2, 2)), trees.clusters((2, 2))
    assert ((patterns.low[cluster] < x) & (x < patterns.high[cluster])).all()
    steps = (np.r_[patterns.low, patterns.high] - x.mean(axis=0)) / (x.std(axis=0) / 2)
    np.testing.assert_allclose(steps, steps.round(), atol=1e-9)


@pytest.mark.parametrize("rows", [150, 2100])
def test_every_row_is_in_a_cluster_of_five_patients_of_its_class(rows):
    x = np.random.default_rng(0).standard_cauchy((rows + 30, 3))
    labels, patients = np.repeat([0, 1], [rows, 30]), np.arange(rows + 30) // 2
    cluster = ClassTrees(x, labels, patients).clusters((30, 30))
    assert cluster.min() == 0
    for index in range(cluster.max() + 1):
        assert len(set(patients[cluster == index])) >= 5
        assert len(set(labels[cluster == index])) == 1


def test_no_landmark_is_one_patients_memberships():
    x, labels = blobs([[(0, 0), (0, 2)], [(2, 2), (2, 0)]])
    scorer = HSvmClassifier().fit(x, labels).scorer_
    offsets = scorer.patterns.memberships(x)[:, None] - scorer.landmarks
    assert np.abs(offsets).max(axis=2).min() > 1e-4
    assert len(scorer.landmarks) <= len(x) / 5
