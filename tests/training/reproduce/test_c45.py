import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.reproduce.c45 import Branch, C45Classifier, Pruner, pessimistic_errors


def leaves(classifier):
    return sum(classifier.tree_.is_leaf)


@pytest.mark.parametrize("rows", [1, 6, 9])
def test_a_leaf_without_errors_has_the_closed_form_bound(rows):
    assert pessimistic_errors(rows, 0, 0.25) == pytest.approx(rows * (1 - 0.25 ** (1 / rows)))


def test_the_bound_is_the_rate_that_makes_so_few_errors_that_unlikely():
    rate = pessimistic_errors(16, 1, 0.25) / 16
    assert (1 - rate) ** 16 + 16 * rate * (1 - rate) ** 15 == pytest.approx(0.25)


def test_a_leaf_replaces_splits_that_only_isolate_one_row():
    # Leaves of 6, 1 and 9 rows expect 1.24 + 0.75 + 1.28 errors, and one leaf of 16 expects 2.55.
    x, labels = np.arange(16.0)[:, None], (np.arange(16) == 6).astype(int)
    assert leaves(C45Classifier(1, confidence=None).fit(x, labels)) == 3
    pruned = C45Classifier(1, confidence=0.25).fit(x, labels)
    assert pruned.predict_proba(x[:1]).tolist() == [[15 / 16, 1 / 16]]


def test_the_larger_branch_is_raised_over_a_needless_split():
    x = np.column_stack([np.arange(20.0), np.arange(20) % 2])
    useful = Branch(1, 0.5, None, None)
    pruner = Pruner(x, np.arange(20) % 2, 0.25)
    assert pruner.prune(Branch(0, 1.5, None, useful), np.arange(20)) == useful


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(2, 3))
def test_pruning_keeps_a_real_split_and_the_least_leaf_size(seed, min_leaf, classes):
    generator = np.random.default_rng(seed)
    clean = np.arange(90) % classes
    x = np.column_stack([clean, generator.normal(size=(90, 2))])
    labels = np.where(np.arange(90) < 6, (clean + 1) % classes, clean)
    pruned = C45Classifier(min_leaf, 0.15).fit(x, labels)
    assert classes <= leaves(pruned) <= leaves(C45Classifier(min_leaf, None).fit(x, labels))
    assert pruned.counts_[pruned.tree_.is_leaf].sum(axis=1).min() >= min_leaf
    assert (pruned.predict(x) == clean).mean() > 0.85
