"""clinfer as `train` fits it, and the rivals, with their libraries' own settings unless stated."""

import warnings

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from training.evaluation.answering import answer_rows
from training.fitting.choice import fit_chosen

# With its own 14 bags, and several pairs for each field, EBM takes some twenty times as long.
QUICKER_EBM = {"outer_bags": 2, "interactions": 10}


def clinfer(seen, unseen):
    predictor = fit_chosen(seen, seed=0)
    return predictor.pipeline.scorer.kind, answer_rows(predictor, unseen)


def _is_category(task):
    return np.array([bool(field.categories) for field in task.fields])


def _columns(task, numbers):
    """A category becomes a column for each value, a gap included."""
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("categories", categories, _is_category(task))], remainder=numbers)


def logistic(task):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    return make_pipeline(_columns(task, numbers), LogisticRegression(max_iter=2000))


def forest(task):
    return make_pipeline(_columns(task, "passthrough"), RandomForestClassifier(random_state=0))


def boosting(task):
    return HistGradientBoostingClassifier(categorical_features=_is_category(task), random_state=0)


def ebm(task):
    from interpret.glassbox import ExplainableBoostingClassifier  # `tables.install` supplies it.

    warnings.filterwarnings("ignore", module="interpret")  # They are about its plots.
    kinds = ["nominal" if field.categories else "continuous" for field in task.fields]
    return ExplainableBoostingClassifier(feature_types=kinds, n_jobs=1, **QUICKER_EBM)


RIVALS = {"Logistic": logistic, "Forest": forest, "Boosting": boosting, "EBM": ebm}
