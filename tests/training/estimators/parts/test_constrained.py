import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from models.inference.encoding import Scaler
from training.estimators.additive import AdditiveClassifier
from training.estimators.parts.constrained import fit_constrained
from training.fitting.monotone import agreeing_precision

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(300, 3))
SCORE = X @ [1.5, -1, 0.5] + GENERATOR.logistic(size=300)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_a_rule_that_the_data_keep_changes_nothing(cuts):
    labels = np.digitize(SCORE, cuts)
    theirs = LogisticRegression(tol=1e-10, max_iter=1000).fit(X, labels)
    rule = np.zeros((1, *theirs.coef_.shape))
    rule[0, -1, 0] = 1
    np.testing.assert_allclose(fit_constrained(X, labels, rule)[0], theirs.coef_, atol=1e-4)


def test_it_finds_the_optimum_that_a_general_optimiser_finds():
    labels = (SCORE > 0).astype(int)
    rules = np.array([[0, 1.0, 0], [-1, 0, 1]])

    def loss(w):
        scores = X @ w[:3] + w[3]
        return np.logaddexp(0, scores).sum() - scores @ labels + w[:3] @ w[:3] / 2

    held = {"type": "ineq", "fun": lambda w: rules @ w[:3]}
    theirs = minimize(loss, np.zeros(4), constraints=held, method="SLSQP", tol=1e-12).x
    weights, intercept = fit_constrained(X, labels, rules[:, None])
    np.testing.assert_allclose([*weights[0], *intercept], theirs, atol=1e-4)
    assert (rules @ weights[0] > 0).all()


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
