from dataclasses import replace

import numpy as np
import pytest

from models.tasks.field import Field
from tests.support.population import TASK, cohort
from training.fitting.imputation import fit_imputer
from training.fitting.predictor import fit_pipeline
from training.methods import METHODS

KIND = Field(name="kind", label="Kind", categories={"one": [], "other": [], "rare": []})
DOSE = Field(name="dose", label="Dose", min=0, max=9)


def with_last_field(field, holders, visits=1):
    """The first `holders` patients alone have the value 2 there, and their markers are high."""
    data = cohort(100, seed=0, visits=visits)
    holds = data.patients < holders
    last = np.where(holds, 2, data.patients % 2 if field.categories else 0)
    task = type(TASK).model_validate(TASK.model_dump() | {"fields": [*TASK.fields, field]})
    return replace(data, task=task, values=np.c_[data.values + 30 * holds[:, None], last])


def imputer_of(data, method="centroid-euclidean"):
    return fit_pipeline(data, METHODS[method], METHODS[method].estimator(0), 0)[0].imputer


def pull_of_the_value(imputer, data):
    filled = imputer.fill(np.array([[np.nan] * 4 + [2]])).values[0]
    return np.abs(filled - data.values.mean(axis=0))[:4].max()


@pytest.mark.parametrize("method", ["additive", "kmeans-knn-svm"])
@pytest.mark.parametrize("field", [KIND, DOSE], ids=["a category", "a number"])
@pytest.mark.parametrize(("holders", "visits"), [(1, 1), (1, 6), (4, 1)])
def test_a_rare_value_tells_nothing_of_the_patients_who_had_it(method, field, holders, visits):
    data = with_last_field(field, holders, visits)
    imputer = imputer_of(data, method)
    assert np.abs(np.linalg.inv(imputer.precision)[-1, :4]).max() < 1e-9
    assert pull_of_the_value(imputer, data) < 2


def test_a_value_that_five_patients_share_is_learnt():
    data = with_last_field(KIND, holders=5)
    assert pull_of_the_value(imputer_of(data), data) > 20


def test_a_rare_value_is_as_odd_as_it_is_rare():
    data = with_last_field(KIND, holders=2)
    oddness = imputer_of(data).fill(np.array([[np.nan] * 4 + [2]])).oddness
    assert oddness == pytest.approx(100 / 2, rel=0.1)


def test_the_factors_of_a_wide_table_do_not_follow_it_either():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(100, 1)) + generator.normal(0, 0.3, (100, 70))
    values[0] += 5
    values = np.c_[values, np.r_[2, np.arange(99) % 2]]
    fields = [*(Field(name=f"n{at}", label="", min=-50, max=50) for at in range(70)), KIND]
    imputer = fit_imputer(fields, values, patients=np.arange(100))
    assert np.abs(imputer.factors.loadings[-1]).max() < 1e-3


def test_a_field_that_one_patient_had_at_every_visit_is_lacking():
    data = cohort(40, seed=0, visits=6)
    values = data.values.copy()
    values[data.patients > 0, 3] = np.nan
    assert replace(data, values=values).lacking_fields == ["delta"]
