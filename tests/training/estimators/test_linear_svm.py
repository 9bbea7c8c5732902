import numpy as np

from training.estimators.parts.linear_svm import fit_linear_svm


def test_the_fit_reaches_the_optimum():
    generator, penalty = np.random.default_rng(0), 30
    x = generator.normal(size=(500, 20)) @ generator.normal(size=(20, 20))
    labels = (x[:, 0] + 3 * generator.normal(size=500) > 0).astype(int)
    svm = fit_linear_svm(x, labels, penalty)
    design, sides = np.c_[x - svm.centre, np.ones(500)], 2 * labels - 1
    weights = np.r_[svm.fitted.coef_[0], svm.fitted.intercept_]
    # Given the rows inside the margin, the optimum of the squared hinge loss is a ridge regression.
    inside = sides * (design @ weights) < 1
    curvature = design[inside].T @ design[inside] + np.eye(21) / (2 * penalty)
    optimum = np.linalg.solve(curvature, design[inside].T @ sides[inside])
    np.testing.assert_allclose(weights, optimum, atol=1e-5)
