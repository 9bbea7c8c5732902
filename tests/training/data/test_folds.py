import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from training.data.folds import grouped_folds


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
