import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.inference.imputation import Imputer
from models.tasks.field import Field
from training.fitting.imputation import fill_without, filled_values, fit_imputer

KINDS = [f"kind_{n}" for n in range(4)]


@cache
def table(numbers, rows=600, **settings):
    """Numbers and five categorical fields, which all follow three hidden traits."""
    generator = np.random.default_rng(0)
    traits = generator.normal(size=(rows, 3))
    values = traits[:, np.arange(numbers + 5) % 3] + generator.normal(0, 0.4, (rows, numbers + 5))
    values[:, numbers:] = np.digitize(values[:, numbers:], [-0.7, 0, 0.7])
    fields = [Field(name=f"n{at}", label="", min=-50, max=50, **settings) for at in range(numbers)]
    fields += [
        Field(name=f"c{at}", label="", categories={key: [] for key in KINDS}) for at in range(5)
    ]
    return fields, values, np.where(generator.random(values.shape) < 0.3, np.nan, values)


@cache
def imputer(numbers):
    fields, _, gappy = table(numbers)
    return fit_imputer(fields, gappy[::2])


def test_a_wide_table_is_filled_from_a_few_factors():
    _, values, gappy = table(100)
    assert imputer(100).precision is None
    assert 3 <= imputer(100).factors.loadings.shape[1] <= 5
    gone = np.isnan(gappy[1::2])
    errors = np.ma.array(filled_values(imputer(100), gappy[1::2]) - values[1::2], mask=~gone)
    assert (errors[:, :100] ** 2).mean() < 0.2  # The noise alone is 0.16, and the mean gives 1.16.
    assert (errors[:, 100:] == 0).mean() > 0.45


@pytest.mark.parametrize("numbers", [4, 100])
@given(data=st.data())
def test_filling_with_shared_gaps_is_the_same_as_filling_each_row(numbers, data):
    hidden, values = data.draw(arrays(bool, numbers + 5)), table(numbers)[2][:20]
    fitted = imputer(numbers)
    filled, oddness = fill_without(fitted, values, fitted.to_normal(values), hidden)
    served = fitted.fill(np.where(hidden, np.nan, values))
    np.testing.assert_allclose(filled, served.values)
    np.testing.assert_allclose(oddness, served.oddness, atol=1e-6)


def test_in_a_wide_table_with_directions_a_worse_value_never_fills_a_better_one():
    fields, _, gappy = table(80, risk="rises")
    fields, gappy = fields[:80], gappy[:, :80] * np.where(np.arange(80) % 7, 1, -1)
    fitted = fit_imputer(fields, gappy, monotone=True)
    changes = [
        fitted.fill(gappy[:50] + (np.arange(80) == field)).values - fitted.fill(gappy[:50]).values
        for field in range(80)
    ]
    assert np.min(changes) >= 0
    assert np.max(changes, where=np.isnan(gappy[:50]), initial=0) > 0


def test_a_field_that_few_rows_of_a_long_table_have_is_still_learnt():
    fields, values, _ = table(4, rows=60_000)
    rare = values.copy()
    rare[40:, 0] = np.nan
    filled = fit_imputer(fields, rare).fill(rare[40:1000]).values
    assert filled[:, 0].mean() == pytest.approx(values[:40, 0].mean(), abs=0.15)


@pytest.mark.parametrize("is_full", [False, True], ids=["factors", "an older, full covariance"])
def test_filling_many_wide_rows_takes_little_memory(is_full):
    stored = {name: getattr(imputer(100), name) for name in Imputer.model_fields}
    if is_full:
        stored |= {"factors": None, "precision": np.eye(120)}
    gappy = np.tile(table(100)[2], (4, 1))
    tracemalloc.start()
    filled_values(Imputer(**stored), gappy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
