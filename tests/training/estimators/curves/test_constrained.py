import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from models.inference.encoding import Scaler
from training.estimators.additive import AdditiveClassifier
from training.estimators.curves.constrained import fit_constrained
from training.estimators.curves.logistic import Likelihood, fit_logistic
from training.fitting.monotone import agreeing_precision

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(300, 3))
SCORE = X @ [1.5, -1, 0.5] + GENERATOR.logistic(size=300)


def constrained(labels, rules):
    """The weights with the rules and without them."""
    data = Likelihood(X.T, labels, np.ones(len(X)))
    free = fit_logistic(data, np.ones(3), np.zeros((len(data.targets), 3)))[0]
    return fit_constrained(data, np.ones(3), free, csr_array(rules), healthy=0), free


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_a_rule_that_the_data_keep_changes_nothing(cuts):
    np.testing.assert_allclose(*constrained(np.digitize(SCORE, cuts), [[1.0, 0, 0]]), atol=1e-3)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_it_finds_the_optimum_that_a_general_optimiser_finds(cuts):
    labels, rules = np.digitize(SCORE, cuts), np.array([[0, 1.0, 0], [-1, 0, 1]])

    def by_class(weights):
        return np.r_[np.zeros(3), weights.ravel()].reshape(-1, 3)[-len(cuts) - 1 :]

    def loss(weights):
        scores = X @ by_class(weights).T
        misfit = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(X)), labels]
        return misfit.sum() + weights @ weights / 2

    def slack(weights):
        return ((by_class(weights)[1:] - by_class(weights)[0]) @ rules.T).ravel()

    ours = constrained(labels, rules)[0].ravel()
    held = {"type": "ineq", "fun": slack}
    theirs = minimize(loss, 0 * ours, constraints=held, method="SLSQP", tol=1e-12).x
    np.testing.assert_allclose(ours, theirs, atol=2e-3)
    assert (slack(ours) > 0).all()


def test_with_three_classes_the_risk_of_any_disease_obeys_a_direction():
    estimator = AdditiveClassifier(monotonic_cst=[1, 1, 0], healthy_class=0)
    estimator.fit(X, np.digitize(SCORE, [-1, 1]))
    for column in (0, 1):
        sweep = np.tile(X[0], (50, 1))
        sweep[:, column] = np.linspace(-4, 4, 50)
        healthy = softmax(estimator.scorer_.scores(sweep), axis=1)[:, 0]
        assert (np.diff(healthy) < 0).all()


def test_an_order_of_categories_holds_against_the_data_and_for_one_never_seen():
    category = np.random.default_rng(1).choice([0, 1, 3], 400, p=[0.6, 0.1, 0.3])
    labels = np.random.default_rng(2).random(400) < np.array([0.5, 0.1, 0, 0.8])[category]
    one_hot = np.eye(4)[category]
    scaler = Scaler(mean=one_hot.mean(axis=0), scale=np.where(one_hot.any(0), one_hot.std(0), 1))
    estimator = AdditiveClassifier(category_order=[(0, 1), (1, 2), (2, 3)])
    estimator.fit(scaler.standardise(one_hot), labels)
    steps = np.diff(estimator.decision_function(scaler.standardise(np.eye(4))))
    assert (steps > 0).all()
    assert steps.sum() > 1


def test_the_imputers_normal_is_the_likeliest_that_agrees_with_the_directions():
    covariance = np.cov(np.random.default_rng(3).normal(size=(6, 12)))
    directions = np.array([1, -1, 1, 1, -1, 1])
    signs = np.outer(directions, directions)
    precision = agreeing_precision(np.linalg.inv(covariance), directions)
    # The optimum's conditions: signs agree, and a covariance moves only where its entry is 0.
    moved = (np.linalg.inv(precision) - covariance) * signs
    assert (precision * signs)[~np.eye(6, dtype=bool)].max() <= 0
    assert moved.min() > -1e-7
    assert np.abs(moved * precision).max() < 1e-7
    assert moved.max() > 0.01
