import numpy as np
import pytest

from training.estimators.fish_forest import BOUNDS, FishForestClassifier, ForestTrials
from training.estimators.parts.forest import ForestGrower
from training.estimators.parts.search import inner_folds, sample_rows
from training.estimators.parts.selection import select_columns, without_redundant
from training.estimators.parts.smote import weighted_smote


@pytest.fixture
def rows():
    """Columns 0 and 1 tell the class, 2 is a noisier copy of 0, and the rest are noise."""
    generator = np.random.default_rng(0)
    labels = (np.arange(240) // 2 % 3 == 0).astype(np.intp)
    x = generator.normal(size=(240, 6))
    x[:, :2] += labels[:, None] * [3, 2]
    x[:, 2] = -x[:, 0] + 0.5 * x[:, 2]
    return x, labels, np.arange(240) // 2


def test_of_two_columns_alike_the_one_nearer_the_class_stays(rows):
    assert set(without_redundant(*rows[:2])) == {0, 1, 3, 4, 5}


def test_selection_ranks_by_importance_and_keeps_no_copy(rows):
    assert select_columns(*rows[:2], keep=2).tolist() == [0, 1]
    assert set(select_columns(*rows[:2])) == {0, 1, 3, 4, 5}


def test_every_leaf_has_five_real_patients_and_no_threshold_is_finer_than_the_grid(rows):
    x, _, patients = rows
    trees = FishForestClassifier(trees=20, depth=10, keep=3).fit(*rows).scorer_.trees
    reached = trees.leaves(x)
    for leaf in np.flatnonzero(trees.is_leaf):
        assert len(set(patients[(reached == leaf).any(axis=1)])) >= 5
    assert len(set(trees.column[~np.array(trees.is_leaf)])) == 3
    assert not (trees.threshold * 32 % 1).any()


def test_a_trial_is_the_held_out_brier_score_of_a_forest_of_that_size(rows):
    x, labels, patients = rows
    grower, errors = ForestGrower(np.arange(6), weighted_smote, 5, seed=0), []
    for seen, unseen in inner_folds(labels, patients, 5, seed=0):
        forest, _ = grower.grow(x[seen], labels[seen], patients[seen], 7, BOUNDS[1][1])
        errors += list((forest.votes(x[unseen])[:, 1] / 7 - labels[unseen]) ** 2)
    assert ForestTrials(grower, *rows)(7, BOUNDS[1][1]) == pytest.approx(1 - np.mean(errors), 1e-4)


def test_the_resampler_never_sees_a_held_out_patient(rows):
    x, labels, patients = rows
    sizes = []

    def spy(some, classes, generator):
        given = np.isin(x[:, 0], some[:, 0])
        assert not set(patients[given]) & set(patients[~given])
        sizes.append(len(some))
        return some, classes

    estimator = FishForestClassifier(resampler=spy).fit(x, labels, patients)
    assert sizes == [240, *[192] * 5, 240]
    assert estimator.fits_ > 10
    assert estimator.settled().fit(x, labels, patients).fits_ == 0


def test_a_sample_spares_a_rare_class_and_prefers_new_patients():
    labels, patients = np.repeat([0, 1], [9000, 30]), np.arange(9030) // 3
    sample = sample_rows(labels, patients, seed=0)
    assert np.bincount(labels[sample]).tolist() == [1993, 30]
    assert len(set(patients[sample])) == 1993 + 10
