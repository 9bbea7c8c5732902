"""Measures how safe the answers are: python -m benchmarks.safety

The first two tables are from the shipped cards. In the others, rivals get our folds and our gaps.
Needs the public data and the xgboost extra.
"""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from benchmarks.tables import print_table
from models.inference.encoding import Layout
from models.measures.quality import AS_RECORDED
from models.measures.rates import measure
from models.reports.glossary import TERMS
from models.store.catalog import load_catalog
from models.tasks.task import find_task
from models.tasks.validation import Validator
from training.data.public import load_public
from training.evaluation.cross_validation import Protocol, cross_validate, fit_by, fold_scenarios
from training.evaluation.gaps import MOST_ABNORMAL_HIDDEN
from training.methods import PUBLIC_TASKS

INSTRUMENTS = ["without Visual field", "without OCT", "only Mean", "without Assessment"]
SCENARIOS = [AS_RECORDED, "30% hidden", "50% hidden", MOST_ABNORMAL_HIDDEN, *INSTRUMENTS]


def logistic(imputer):
    return make_pipeline(StandardScaler(), imputer, LogisticRegression(max_iter=1000))


RIVALS = {
    "Mean + logistic": lambda: logistic(SimpleImputer()),
    "MICE + logistic": lambda: logistic(IterativeImputer(max_iter=5, random_state=0)),
    "XGBoost, unfilled": lambda: XGBClassifier(n_estimators=100, max_depth=3, n_jobs=1),
}


def rival_fold(data, rival, seed, seen, unseen):
    """(label, risk) for each held-out row that can be scored, by scenario."""
    columns, scorable = Layout.of(data.task.fields).columns, Validator(data.task).scorable
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = RIVALS[rival]().fit(columns(data.values[seen]), data.labels[seen])
    by_scenario = {}
    for name, hidden in {AS_RECORDED: False, **fold_scenarios(data, seed, seen, unseen)}.items():
        values = np.where(hidden, np.nan, data.values[unseen])
        rows = scorable(~np.isnan(values))
        if name in SCENARIOS and rows.any():
            risks = fitted.predict_proba(columns(values[rows]))[:, 1]
            by_scenario[name] = data.labels[unseen[rows]], risks
    return by_scenario


def error_and_brier(labels, risk):
    return f"{((risk >= 0.5) != labels).mean():.1%}, {((risk - labels) ** 2).mean():.3f}"


def one_task(task):
    data = load_public(task)
    protocol = Protocol.suited_to(data)
    held_out = cross_validate(data, fit_by("additive"), protocol, seed=0)
    ours = {AS_RECORDED: held_out.as_recorded, **held_out.with_gaps}
    rivals = [
        Parallel(n_jobs=-1)(delayed(rival_fold)(data, name, *s) for s in protocol.splits(data, 0))
        for name in RIVALS
    ]
    for name in filter(ours.__contains__, SCENARIOS):
        answers, measures = ours[name], measure(data.task, ours[name])
        examined = measures.missed_among_examined
        flags = [
            f"{1 - measures.flag_rates['case']:.1%}",
            f"{measures.flag_rates['atypical']:.1%}",
            f"{measures.missed_unflagged.value:.1%}",
            f"{examined.value:.1%}" if examined else "-",
            f"{measures.calibration_error.value:.3f}",
        ]
        errors = [error_and_brier(answers.truth, answers.probabilities[:, 1])]
        errors += [error_and_brier(*np.hstack([fold[name] for fold in folds])) for folds in rivals]
        yield [task, name, *flags], [task, name, *errors]


def every_model():
    for model in load_catalog().all_models():
        quality = model.card.quality
        overall = quality.overall
        worst = max(group.measures.missed_unflagged.value for group in quality.by_missing)
        yield [
            model.task.name,
            model.name,
            *(
                f"{m.value:.1%}"
                for m in (overall.accuracy, overall.sensitivity, overall.specificity)
            ),
            f"{overall.auc.value:.4f} ({overall.auc.low:.3f}–{overall.auc.high:.3f})",
            f"{overall.brier.value:.4f}",
            f"{1 - overall.flag_rates['case']:.0%}",
            f"{worst:.1%}",
        ]


def at_other_hospitals():
    def shown(measures):
        for name in ("sensitivity", "specificity", "auc"):
            term, estimate = TERMS[name], getattr(measures, name)
            yield f"{term.value(estimate)} ({term.interval(estimate)})" if estimate else "-"

    for model in load_catalog().all_models():
        for result in model.card.other_hospitals:
            where = [model.task.name, result.cohort.name, str(result.measures.rows)]
            if result.beside and model.name == model.task.default_model:
                yield [*where, result.beside.name, *shown(result.beside.measures), "-"]
            yield [*where, model.name, *shown(result.measures), result.verdict]


if __name__ == "__main__":
    head = ["Task", "Model", "Accuracy", "Sensitivity", "Specificity", "AUC (95%)", "Brier"]
    print_table([*head, "No flag about the case", "Missed with no flag, worst gaps"], every_model())
    head = ["Task", "Cohort", "Cases", "Model", "Sensitivity", "Specificity", "AUC", "Verdict"]
    print_table(head, at_other_hospitals())
    # The rivals cannot allow for censoring.
    tasks = [task for task in PUBLIC_TASKS if not find_task(task).horizon_months]
    flags, errors = zip(*(rows for task in tasks for rows in one_task(task)), strict=True)
    head = ["Task", "Fields", "No flag about the case", "Atypical", "Missed with no flag"]
    print_table([*head, "The same, of the fully examined", "Calibration error"], flags)
    print_table(["Task", "Fields", "additive", *RIVALS], errors)
