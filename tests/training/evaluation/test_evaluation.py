from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tests.support.data import generated
from training.evaluation.cross_validation import Protocol, cross_validate, fit_by
from training.fitting.folds import grouped_folds
from training.measures.outcomes import AS_RECORDED, Outcomes
from training.measures.rates import measure


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30)), min_size=1), st.integers(2, 10))
def test_each_row_is_held_out_once_with_the_rest_of_its_patient(rows, folds):
    labels, patients = np.array(rows).T
    splits = list(grouped_folds(labels, patients, folds, seed=0))
    assert sorted(np.concatenate([unseen for _, unseen in splits])) == list(range(len(rows)))
    for seen, unseen in splits:
        assert len(seen) + len(unseen) == len(rows)
        assert not set(patients[seen]) & set(patients[unseen])


def test_folds_share_out_a_rare_class():
    labels = (np.arange(200) < 20).astype(int)
    assert {labels[unseen].sum() for _, unseen in grouped_folds(labels, np.arange(200), 10, 3)} == {
        2
    }


def test_repeat_visits_do_not_leak(catalog):
    """The labels are noise, and each patient comes five times: only a leak can predict them."""
    once = generated(catalog.task("breast-nuclei"), 60)
    noise = replace(once, labels=np.random.default_rng(0).permutation(once.labels))
    grouped = noise.rows(np.repeat(np.arange(60), 5))
    ungrouped = replace(grouped, patients=np.arange(300))
    honest, leaky = (
        measure(data, cross_validate(data, fit_by("additive"), Protocol(4, 1), 0, 1)[AS_RECORDED])
        for data in (grouped, ungrouped)
    )
    assert honest.auc.low < 0.5
    assert leaky.auc.low > 0.9


def answers(risk, flagged=False):
    rows, probabilities = np.arange(len(risk)), np.c_[1 - risk, risk]
    flags = np.broadcast_to(np.c_[np.broadcast_to(flagged, len(risk))], (len(risk), 5))
    return Outcomes(rows, probabilities, (risk >= 0.5).astype(int), probabilities > 0, flags)


def test_measures_match_scikit_learn(catalog):
    data, generator = generated(catalog.task("glaucoma"), 200), np.random.default_rng(0)
    risk = (0.3 * data.labels + 0.7 * generator.random(200)).round(1)
    flagged, said, y = generator.random(200) < 0.3, risk >= 0.5, data.labels
    found = measure(data, answers(risk, flagged))
    expected = {
        "accuracy": metrics.accuracy_score(y, said),
        "sensitivity": metrics.recall_score(y, said),
        "specificity": metrics.recall_score(y, said, pos_label=0),
        "ppv": metrics.precision_score(y, said),
        "npv": metrics.precision_score(y, said, pos_label=0),
        "auc": metrics.roc_auc_score(y, risk),
        "brier": metrics.brier_score_loss(y, risk),
        "missed_unflagged": (~said & ~flagged)[y == 1].mean(),
        "error_unflagged": (said != y)[~flagged].mean(),
    }
    for name, value in expected.items():
        estimate = getattr(found, name)
        assert estimate.value == pytest.approx(value, abs=1e-5)
        assert estimate.low < value < estimate.high


def test_copies_of_a_patient_do_not_narrow_an_interval(catalog):
    data = generated(catalog.task("glaucoma"), 100)
    risk, copies = np.random.default_rng(0).random(100), np.repeat(np.arange(100), 9)
    once, often = measure(data, answers(risk)), measure(data.rows(copies), answers(risk[copies]))
    assert once.accuracy == often.accuracy
    assert once.accuracy.high - once.accuracy.low == pytest.approx(0.196, abs=0.03)


def test_no_misses_in_few_patients_is_not_certainty(catalog):
    data = generated(catalog.task("glaucoma"), 20)
    found = measure(data, answers(data.labels.astype(float)))
    assert found.sensitivity.low == pytest.approx(0.025 ** (1 / 10), abs=1e-4)
    assert measure(data, answers(np.zeros(20))).ppv is None
