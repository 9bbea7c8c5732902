from dataclasses import replace

import numpy as np
import pytest

from tests.support.data import generated
from tests.support.population import cohort, trained
from training.evaluation.gaps import MOST_ABNORMAL_HIDDEN
from training.fitting.abnormal import most_abnormal_third


@pytest.mark.parametrize("sign", [1, -1], ids=["high is ill", "low is ill"])
def test_the_value_furthest_toward_disease_goes_and_not_the_most_unusual(sign):
    seen = cohort(400, 1)
    cases = np.array([[50, 80, 0, 55], [np.nan, 52, 51, 70], [np.nan, np.nan, np.nan, 90]])
    hidden = most_abnormal_third(replace(seen, values=sign * seen.values), sign * cases)
    assert np.argwhere(hidden).tolist() == [[0, 1], [1, 3]]


def test_a_category_is_as_abnormal_as_its_share_of_disease(catalog):
    seen = generated(catalog.task("mammographic-mass"), 400)
    shape = seen.task.field_names.index("shape")
    seen.values[:10, shape] = 0
    seen.values[10:, shape] = np.where(seen.labels[10:], 0, 3)
    cases = np.tile(seen.values[seen.labels == 0].mean(axis=0).round(), (2, 1))
    cases[:, shape] = [0, 3]
    assert most_abnormal_third(seen, cases)[:, shape].tolist() == [True, False]


def test_every_card_has_its_results():
    aucs = {gaps.name: gaps.measures.auc.value for gaps in trained().card.quality.by_missing}
    assert aucs[MOST_ABNORMAL_HIDDEN] < aucs["as recorded"]
