from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.measures.rates import measure
from tests.support.data import generated
from training.evaluation.cross_validation import Protocol, cross_validate, fit_by
from training.fitting.folds import grouped_folds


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
        measure(
            data.task, cross_validate(data, fit_by("additive"), Protocol(4, 1), 0, 1).as_recorded
        )
        for data in (grouped, ungrouped)
    )
    assert honest.auc.low < 0.5
    assert leaky.auc.low > 0.9
