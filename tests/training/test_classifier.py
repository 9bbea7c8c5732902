import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from models.errors import InputError
from tests.support.data import as_cases, public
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
