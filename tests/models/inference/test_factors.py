"""The factor model must give what the full normal gives, for the same covariance."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.inference.factors import FactorGaussian, Factors
from models.inference.gaussian import Directions, Gaussian


def twins(generator):
    factors = Factors(loadings=generator.normal(size=(7, 2)), noise=generator.uniform(0.1, 1, 7))
    covariance = factors.loadings @ factors.loadings.T + np.diag(factors.noise)
    return FactorGaussian(factors, np.arange(7)), Gaussian(np.linalg.inv(covariance))


@given(arrays(bool, (5, 7)), st.integers(0, 99))
def test_fills_distances_variances_and_misfits_agree(missing, seed):
    generator = np.random.default_rng(seed)
    z, scores = generator.normal(size=(5, 7)), generator.normal(size=(7, 3))

    def results(gaussian):
        completed, oddness, gaps = gaussian.complete(np.where(missing, np.nan, z), missing)
        variance, misfit = gaps.variance(Directions(scores)), gaussian.misfit(completed, missing)
        return completed, oddness, variance, misfit, gaussian.covariance_with(scores), gaps.are_none

    for ours, full in zip(*map(results, twins(generator)), strict=True):
        np.testing.assert_allclose(ours, full, atol=1e-6)


@given(arrays(bool, (1, 7)).filter(np.any), st.integers(0, 99))
def test_draws_have_the_same_covariance(missing, seed):
    ours, full = (
        gaussian.gaps(missing).deviations(np.eye(7))[1]
        for gaussian in twins(np.random.default_rng(seed))
    )
    np.testing.assert_allclose(ours.T @ ours, full.T @ full, atol=1e-9)
