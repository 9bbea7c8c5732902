import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from models.measures.beta import beta_cdf, beta_quantile

shapes = st.floats(0.01, 50) | st.integers(1, 1_000_000)


@given(st.floats(0, 1), shapes, shapes)
def test_the_distribution_is_scipys(x, a, b):
    assert beta_cdf(x, a, b) == pytest.approx(beta.cdf(x, a, b), abs=1e-7)


@given(st.sampled_from([0.025, 0.5, 0.975]), shapes, shapes)
def test_its_quantiles_are_scipys(probability, a, b):
    assert beta_quantile(probability, a, b) == pytest.approx(beta.ppf(probability, a, b), abs=1e-8)
