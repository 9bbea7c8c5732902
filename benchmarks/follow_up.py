"""Ways to train on short follow-up, against a known truth: python -m benchmarks.follow_up

Each cell is the bias of the mean risk, then the root mean squared error of a patient's risk, in
percentage points, over cohorts of 500 made-up patients.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_table
from models.measures.censoring import Censoring
from tests.support.follow_up import HORIZON, followed, true_risk
from training.fitting.predictor import fit_predictor
from training.methods import METHODS

ROWS, COHORTS = 500, 20
NEW = followed(1000, seed=1000).values
FOLLOW_UP = {
    "Complete": {"last_visit": 1e9},
    "Ends at random": {},
    "Ends at random, and few reach the horizon": {"last_visit": 70},
    "Shorter at a higher risk": {"by_marker": 0.7},
    "Shorter at a lower risk": {"by_marker": -0.7},
    "Yearly visits": {"every": 12},
    "Hazards not proportional": {"early": 0.5},
}


def clinfer(data):
    return fit_predictor(data, METHODS["additive"], seed=0)[0].predict(NEW).probabilities[:, 1]


def weighted(data):
    weights = Censoring(data.labels == 1, data.months, HORIZON).weights
    return LogisticRegression().fit(data.values, data.labels, weights).predict_proba(NEW)[:, 1]


def dropping(data):
    known = data.rows(~data.censored)
    return LogisticRegression().fit(known.values, known.labels).predict_proba(NEW)[:, 1]


def cox(data):
    outcomes = Surv.from_arrays(data.labels == 1, np.minimum(data.months, HORIZON))
    model = CoxPHSurvivalAnalysis(alpha=1, ties="efron").fit(data.values, outcomes)
    return -np.expm1(-model.cum_baseline_hazard_.y[-1] * np.exp(model.predict(NEW)))


WAYS = {
    "clinfer": clinfer,
    "Logistic, weighted by Kaplan-Meier": weighted,
    "Logistic, without the censored": dropping,
    "Cox": cox,
}


def row(name, settings):
    cohorts = [followed(ROWS, seed, **settings) for seed in range(COHORTS)]
    cells = [name, f"{np.mean([data.censored for data in cohorts]):.0%}"]
    for way in WAYS.values():
        errors = 100 * (np.array([way(data) for data in cohorts]) - true_risk(NEW))
        cells.append(f"{errors.mean():+.1f}, {np.sqrt((errors**2).mean()):.1f}")
    return cells


if __name__ == "__main__":
    with threadpool_limits(1):
        print_table(["Follow-up", "Censored", *WAYS], [row(*pair) for pair in FOLLOW_UP.items()])
