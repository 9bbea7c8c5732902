import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

from models.tasks.task import find_task
from tests.support.data import as_cases, generated
from training.estimators.kmeans_tree import KMeansTreeClassifier
from training.estimators.parts.gain_ratio import best_split, grow_tree, information
from training.fitting.predictor import fit_predictor
from training.methods import METHODS

RELATIONS = {"≤": operator.le, ">": operator.gt}


def test_gain_and_split_entropy_on_paper():
    gains, split_entropy = information(np.array([[0], [0], [1], [1]]))
    # After one row: 1 - 3/4 × H(1/3) and H(1/4).
    assert gains[:, 0] == pytest.approx([0.31128, 1, 0.31128], abs=1e-5)
    assert split_entropy == pytest.approx([0.81128, 1, 0.81128], abs=1e-5)


def test_the_ratio_decides_among_columns_of_at_least_average_gain():
    targets = np.repeat([0, 1], 10)
    even = np.repeat([0, 1, 0, 1], [8, 2, 2, 8])  # Gain 0.278, ratio 0.278.
    uneven = np.repeat([0, 1], [4, 16])  # Gain 0.236, ratio 0.328.
    weak = np.repeat([0, 1, 0, 1], [6, 4, 4, 6])  # Gain 0.029: it brings the average down.
    patients = np.arange(20)
    assert best_split(np.c_[even, uneven, weak] * 1.0, targets, patients, 1)[0] == 1
    assert best_split(np.c_[even, uneven] * 1.0, targets, patients, 1)[0] == 0


@given(st.integers(0, 999))
def test_one_column_is_cut_where_scikit_learn_cuts_it(seed):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(200, 1))
    targets = np.digitize(x[:, 0] + generator.normal(size=200), [-0.5, 1])
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1, min_samples_leaf=5)
    theirs = stump.fit(x, targets).tree_.threshold[0]
    assert best_split(x, targets, np.arange(200), 5)[1] == pytest.approx(theirs, abs=1e-6)


@given(st.integers(0, 999))
def test_every_leaf_has_five_patients_and_its_rows_reach_it(seed):
    generator = np.random.default_rng(seed)
    x, patients = generator.integers(6, size=(90, 3)) * 1.0, generator.integers(30, size=90)
    tree, nodes = grow_tree(x, generator.integers(3, size=90), patients, 5, max_depth=12)
    reached = tree.leaves(x)[:, 0]
    for leaf in np.flatnonzero(tree.is_leaf):
        assert set(nodes[leaf]) == set(np.flatnonzero(reached == leaf))
        assert len(set(patients[nodes[leaf]])) >= 5


@pytest.mark.parametrize("clusters", [3, 5, 7])
def test_silhouette_finds_the_clusters_whatever_the_diagnoses(clusters):
    x, blob = make_blobs(140, 4, centers=clusters, cluster_std=0.2, random_state=0)
    estimator = KMeansTreeClassifier().fit(x, blob % 2)
    assert estimator.chosen() == {"clusters": clusters}
    assert estimator.score(x, blob % 2) == 1
    shuffled = KMeansTreeClassifier().fit(x, np.arange(140) % 3)
    np.testing.assert_array_equal(shuffled.labels_, estimator.labels_)


def test_a_field_counts_once_however_many_columns_it_has():
    side, category = np.arange(120) % 2, np.arange(120) % 3
    x = scale(np.c_[side, side, np.eye(3)[category]])
    estimator = KMeansTreeClassifier(clusters=2).fit(x, side, fields=[0, 1, 2, 2, 2])
    assert estimator.score(x, side) == 1
    assert estimator.scorer_.weights**2 == pytest.approx([1, 1, 1 / 3, 1 / 3, 1 / 3])


def test_every_rule_on_a_path_is_true_of_the_case_even_at_its_threshold():
    data = generated(find_task("glaucoma-staging"))
    predictor, estimator = fit_predictor(data, METHODS["kmeans-tree"], seed=0)
    scorer, legend = estimator.scorer_, predictor.legend
    on_the_edge = data.values.copy()
    on_the_edge[:, scorer.tree.column[0]] = float(scorer.rule(0, True, legend).split()[2])
    values = np.vstack([data.values, on_the_edge])
    for case, x in zip(as_cases(data.task, values), predictor.predict(values).x, strict=True):
        path = scorer.evidence(x, legend)["path"]
        assert path
        for field, relation, limit, *_ in map(str.split, path):
            assert RELATIONS[relation](case[field], float(limit))
