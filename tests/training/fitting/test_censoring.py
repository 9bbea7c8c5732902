import numpy as np
import pytest

from models.answers.route import answer
from models.tasks.validation import Validator
from tests.support.follow_up import RELAPSE, followed, true_risk
from training.fitting.predictor import fit_predictor
from training.methods import METHODS

NEW = followed(4000, seed=99).values


def answers_of(data, method="additive"):
    predictor, _ = fit_predictor(data, METHODS[method], seed=0)
    return answer(predictor, Validator(RELAPSE).check(NEW, {}))


@pytest.mark.parametrize("by_marker", [0, 0.7, -0.7])
def test_recovers_the_true_risk_however_follow_up_depends_on_the_fields(by_marker):
    data = followed(4000, by_marker=by_marker)
    assert data.censored.mean() > 0.4
    risk, truth = answers_of(data).probabilities[:, 1], true_risk(NEW)
    assert risk.mean() == pytest.approx(truth.mean(), abs=0.025)
    assert np.abs(risk - truth).mean() < 0.035
