import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from training.estimators.curves.logistic import Likelihood, Posterior, fit_logistic


def problem(rows, terms, classes, dtype=float):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, terms)) + generator.normal(size=(rows, 1))
    labels = (x[:, :classes] + generator.gumbel(size=(rows, classes))).argmax(axis=1)
    data = Likelihood(x.T.astype(dtype), labels, generator.uniform(0.2, 1, rows))
    return x, labels, data, generator.uniform(0.1, 1, terms)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(200, 5, 2), (60, 150, 2), (300, 30, 15), (6000, 8, 3)], ids=str)
def test_it_gives_scikit_learns_probabilities(shape, dtype):
    x, labels, data, spreads = problem(*shape, dtype)
    _, ours = fit_logistic(data, spreads, np.zeros((len(data.targets), len(spreads))))
    library = LogisticRegression(fit_intercept=False, solver="newton-cg", tol=1e-8)
    theirs = library.fit(x * spreads, labels, data.row_weights).predict_proba(x * spreads)
    np.testing.assert_allclose(ours, theirs.T[-len(ours) :], atol=5e-3)


@pytest.mark.parametrize("shape", [(40, 9, 2), (9, 40, 2)], ids=["by terms", "by rows"])
def test_the_posterior_is_the_inverse_of_the_hessian(shape):
    x, _, data, spreads = problem(*shape)
    weights, p = fit_logistic(data, spreads, np.zeros((1, len(spreads))))
    covariance = np.linalg.inv((x.T * data.information(p)) @ x + np.diag(spreads**-2))
    posterior = Posterior(data, spreads, p)
    np.testing.assert_allclose(posterior.solve(weights), weights @ covariance, atol=1e-9)
    np.testing.assert_allclose(posterior.determined(), 1 - covariance.diagonal() / spreads**2)
