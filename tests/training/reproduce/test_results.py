import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from training.reproduce import results
from training.reproduce.report import lead, percent, with_margin
from training.reproduce.results import Result, Trial


def trial(truth, answers, scores=None):
    scores = np.eye(2)[answers] if scores is None else np.array(scores)
    return Trial(np.array(truth), np.array(answers), scores, 0, 0)


def scoring(right, rows=10):
    return trial([1] * rows, [1] * right + [0] * (rows - right))


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), max_size=30))
def test_measures_agree_with_scikit_learn(pairs):
    truth, answers = map(list, zip((0, 0), (1, 1), *pairs, strict=True))
    for ours, theirs in {
        results.accuracy: metrics.accuracy_score(truth, answers),
        results.precision: metrics.precision_score(truth, answers),
        results.recall: metrics.recall_score(truth, answers),
        results.specificity: metrics.recall_score(truth, answers, pos_label=0),
        results.f1: metrics.f1_score(truth, answers),
        results.auc: metrics.balanced_accuracy_score(truth, answers),
    }.items():
        assert ours(trial(truth, answers)) == pytest.approx(theirs)


def test_auc_of_many_classes_leaves_out_a_class_that_the_fold_lacks():
    scores = [[0.9, 0.5, 0], [0.8, 0.1, 0], [0.1, 0.4, 0], [0.2, 0.6, 0]]
    assert results.auc(trial([0, 0, 1, 1], [0, 0, 1, 1], scores)) == (1 + 0.75) / 2


def test_mean_accuracy_is_that_of_all_answers():
    assert Result([scoring(1, rows=1), scoring(0, rows=3)]).mean(results.accuracy) == 0.25


def test_an_undefined_measure_is_left_out_and_never_shown_as_a_number():
    assert Result([scoring(0), scoring(4)]).mean(results.precision) == 1
    assert percent(Result([scoring(0)]).mean(results.precision)) == "undefined"


def test_margin_allows_for_shared_training_rows():
    # Variance 0.01, times 1/3 + 1/2; t is 4.303 with 2 degrees of freedom.
    assert with_margin(Result([scoring(7), scoring(8), scoring(9)]), folds=3) == "80.0 ± 39.3"


def test_lead_is_paired_by_fold():
    better, worse = Result([scoring(3), scoring(9)]), Result([scoring(2), scoring(8)])
    assert lead(better, worse, folds=2) == "+10.0 ± 0.0"
    assert lead(worse, better, folds=2) == "-10.0 ± 0.0"
