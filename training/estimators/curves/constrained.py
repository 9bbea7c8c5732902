"""Logistic regression whose weights obey linear inequalities, which scikit-learn lacks."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from models.record import Floats
from training.estimators.curves.logistic import Likelihood, Springs, fit_logistic

# Each inequality holds by this much, so that rounding cannot turn a flat stretch the wrong way.
_MARGIN = 1e-6
_STIFFNESS = 10  # Times that of the likelihood.
_MOST_ROUNDS = 20
_CLOSE_ENOUGH = 0.02  # Standard errors.


def fit_constrained(
    data: Likelihood, spreads: Floats, start: Floats, rules: csr_array, healthy: int
) -> Floats:
    """The likeliest (outputs, terms) weights for which every rule × weights > 0.

    `rules` is (rules, terms). With more than two classes, they hold for each other class's
    weights less those of `healthy`.

    Springs pull on the rules that are broken, and their goals move until they hold them at 0:
    the method of multipliers. What little is still broken is then mended exactly.
    """
    outputs = np.eye(len(start))
    others = np.delete(np.arange(len(start)), healthy) if len(start) > 1 else np.zeros(1, np.intp)
    contrasts = outputs[others] - outputs[healthy] if len(start) > 1 else outputs
    information = data.information(data.judge(data.scores(start))[1]).mean(axis=0)
    variance = 1 / (np.einsum("tr,tr,r->t", data.terms, data.terms, information) + spreads**-2.0)
    error = np.sqrt(rules.power(2) @ variance)
    springs = Springs(contrasts, rules, _STIFFNESS / error**2, np.zeros((len(others), len(error))))
    weights = start
    for _ in range(_MOST_ROUNDS):
        weights, _ = fit_logistic(data, spreads, weights, springs=springs)
        moved = springs.shortfall(weights) - springs.goals
        if (np.abs(moved) < _CLOSE_ENOUGH * error).all():
            break
        springs = replace(springs, goals=springs.goals + moved)
    is_broken = springs.measure(weights) < _MARGIN
    group = connected_components(abs(rules) @ abs(rules).T)[1]  # Rules that share terms.
    for number in np.unique(group[is_broken.any(axis=0)]):
        members = rules[np.flatnonzero(group == number)].toarray()
        terms = np.flatnonzero(members.any(axis=0))
        for broken in np.flatnonzero(is_broken[:, group == number].any(axis=1)):
            held = contrasts[broken] @ weights[:, terms]
            weights[others[broken], terms] += _least_change(
                members[:, terms], held, variance[terms]
            )
    return weights


def _least_change(rules: Floats, weights: Floats, variance: Floats) -> Floats:
    """What takes the weights inside the rules, by the fewest standard errors.

    This is Lawson and Hanson's reduction of least distance to non-negative least squares.
    """
    unit = np.sqrt(variance)
    system = np.vstack([(rules * unit).T, _MARGIN - rules @ weights])
    target = np.r_[np.zeros(len(weights)), 1]
    missed = system @ nnls(system, target, maxiter=30 * len(rules))[0] - target
    change: Floats = -missed[:-1] / missed[-1] * unit
    return change
