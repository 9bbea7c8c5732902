import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

from models.errors import InputError
from tests.support.data import as_cases, public
from tests.support.population import TASK, THREE_CLASSES, cohort
from training.classifier import DiagnosticClassifier


def test_it_works_in_a_notebook_and_validates_as_the_server_does():
    data = public("breast-nuclei")
    frame = pd.DataFrame(as_cases(data.task, data.values)).drop(columns="area_se")
    frame["area_se"] = pd.Series(data.values[::2, 13], index=frame.index[::2])
    names = [data.task.classes[label] for label in data.labels]
    classifier = DiagnosticClassifier(data.task)
    assert cross_val_score(classifier, frame, names, cv=2, scoring="roc_auc").min() > 0.98
    with pytest.raises(InputError, match=r"row 0, radius: Unknown field"):
        classifier.fit(frame.rename(columns={"radius_mean": "radius"}), names)


@pytest.mark.parametrize("classes", [["well", "ill"], ["well", "mild", "severe"]])
def test_columns_follow_the_sorted_classes_as_scikit_learns_scorers_assume(classes):
    task = TASK if len(classes) == 2 else THREE_CLASSES
    data = cohort(240, 1, mix=np.full(len(classes), 1 / len(classes)), task=task)
    cases, names = as_cases(task, data.values), np.array(classes)[data.labels]
    fitted = DiagnosticClassifier(task).fit(cases, names)
    assert fitted.classes_.tolist() == sorted(classes)
    assert (fitted.classes_[fitted.predict_proba(cases).argmax(axis=1)] == names).mean() > 0.75
    assert get_scorer("roc_auc" if len(classes) == 2 else "roc_auc_ovr")(fitted, cases, names) > 0.9
    assert get_scorer("neg_log_loss")(fitted, cases, names) > -0.6
    assert fitted.score(cases, names) > 0.75


def test_it_refuses_labels_that_do_not_match_the_cases_and_answers_only_once_fitted():
    cases = as_cases(TASK, cohort(40, 1).values)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        DiagnosticClassifier(TASK).fit(cases, ["well", "ill"] * 15)
    with pytest.raises(NotFittedError):
        DiagnosticClassifier(TASK).predict(cases)
