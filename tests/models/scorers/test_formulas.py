"""Each scorer on a case small enough to work out on paper."""

from math import exp, log, sqrt

import numpy as np
import pytest

from models.scorers.additive import AdditiveScorer
from models.scorers.centroid import CentroidScorer
from models.scorers.fish_forest import FishForestScorer
from models.scorers.h_svm import HSvmScorer, Patterns
from models.scorers.kmeans_knn_svm import KMeansKnnSvmScorer
from models.scorers.kmeans_tree import KMeansTreeScorer
from models.scorers.trees import Trees, log_votes

PATTERNS = Patterns(
    label=[0, 1, 1],
    centres=[[0, 0], [4, 4], [9, 9]],
    low=[[-1, -4], [0, 3], [8, 8]],
    high=[[2, 1], [6, 5], [10, 10]],
)
# ght is not outside: a leaf. Otherwise md ≤ -6.2: a leaf. Otherwise age ≤ 70.5.
TREE = KMeansTreeScorer(
    centres=[[0, 0, 1, -1], [-3, 5, -1, 1]],
    weights=[1, 1, 0.5, 0.5],
    tree=Trees(
        count=1,
        depth=3,
        column=[3, 0, 0, 0, 1, 0, 0],
        threshold=[0, 0, -1.1, 0, 1.05, 0, 0],
        left=[1, 1, 3, 3, 5, 5, 6],
    ),
    cluster=[0, 0, 1, 1, 1, 0, 1],
    diagnoses=[[19, 21], [9, 1], [10, 20], [0, 14], [10, 6], [7, 3], [3, 3]],
)


def test_a_ramp_is_flat_past_its_ends():
    scorer = AdditiveScorer(
        column=[0, 1], start=[0, -1], end=[2, 1], weights=[[0, 0], [3, -1]], intercept=[0, 0.5]
    )
    assert scorer.scores(np.array([[1, 0.5], [5, -7]])).tolist() == [[0, 3], [0, 7.5]]


@pytest.mark.parametrize(
    ("metric", "distances"),
    [("euclidean", [4, sqrt(13)]), ("manhattan", [4, 5]), ("cosine", [0.4, 0.2])],
)
def test_distances_to_centroids(metric, distances):
    scorer = CentroidScorer(metric=metric, centroids=[[3, 0], [0, 2]])
    assert -scorer.scores(np.array([[3.0, 4.0]]))[0] == pytest.approx(distances)


def test_membership_falls_with_distance_and_is_nothing_outside_the_range():
    found = PATTERNS.memberships(np.array([[1, -1], [-1.5, 0], [4, 4], [2, 3.5]]))
    # Reaches are (2, 4) and (4, 1). -1.5 is within the first reach, but below the range.
    assert found.tolist() == [[0.625, 0.125, 0], [0.5, 0, 0], [0, 1, 0], [0, 0.5, 0]]


def test_h_svm_gives_each_similarity_and_the_margin(legend):
    scorer = HSvmScorer(
        patterns=PATTERNS,
        landmarks=[[1, 0, 0], [0, 1, 0]],
        gamma=0.5,
        weights=[[2, -3], [-2, 3]],
        intercept=[1, -1],
    )
    margin = -2 * exp(-0.5 * 2) + 3 * exp(0) - 1
    assert scorer.evidence(np.array([4.0, 4.0]), legend) == {
        "similarity": {"healthy pattern 1": 0, "glaucoma pattern 1": 1, "glaucoma pattern 2": 0},
        "margin": pytest.approx({"healthy": -margin, "glaucoma": margin}),
    }


def test_the_linear_margin(legend):
    scorer = KMeansKnnSvmScorer(weights=[[-1, 2], [1, -2]], intercept=[-0.5, 0.5])
    evidence = scorer.evidence(np.array([3.0, 1.0]), legend)
    assert evidence == {"margin": {"healthy": -1.5, "glaucoma": 1.5}}


def test_the_path_reads_in_clinical_units(legend):
    assert TREE.evidence(np.array([0.0, 1, -1, 1]), legend) == {
        "cluster": "cluster 1",
        "distance": {"cluster 1": pytest.approx(sqrt(3)), "cluster 2": 5},
        "path": ["ght is outside", "md > -6.2 dB", "age ≤ 70"],
        "path_display": ["GHT is outside", "MD > -6.2 dB", "Age ≤ 70"],
        "diagnoses_in_leaf": {"healthy": 7, "glaucoma": 3},
    }
    assert TREE.evidence(np.array([0.0, 1, 1, -1]), legend)["path"] == ["ght is not outside"]


def test_a_leaf_scores_by_its_diagnoses_and_not_by_its_cluster():
    x = np.array([[0, 0, 1, -1], [-1.1, 0, -1, 1], [0, 2, -1, 1]])
    assert np.diff(TREE.scores(x))[:, 0] == pytest.approx([log(2 / 10), log(15), 0], abs=1e-5)
    assert TREE.clusters(x).tolist() == [0, 1, 1]


def test_a_tie_goes_to_the_positive_class():
    assert log_votes(np.array([[3.0, 3.0], [5000.0, 5000.0]])).argmax(axis=1).tolist() == [1, 1]


def test_the_forest_adds_its_trees_votes(legend):
    stump_and_leaf = Trees(
        count=2, depth=1, column=[3, 0, 0, 0], threshold=[0, 0, 0, 0], left=[2, 1, 2, 3]
    )
    shares = [[0.5, 0.25, 1, 0], [0.5, 0.75, 0, 1]]
    scorer = FishForestScorer(kept=[3, 0, 2], trees=stump_and_leaf, shares=shares)
    assert scorer.evidence(np.array([9.0, 9, -1, 1]), legend) == {
        "votes": {"healthy": 0.25, "glaucoma": 1.75},
        "trees": 2,
        "fields_kept": ["ght", "md"],
    }
    assert scorer.votes(np.array([[9.0, 9, 1, -1]])).tolist() == [[1.25, 0.75]]
