import math

import numpy as np
import pytest

from models.answers.documents import answer_cases
from models.inference.explanation import shapley_values
from models.store.catalog import SHIPPED_MODELS, model_files


def explained(model, features):
    (answer,) = answer_cases(model, [features], [True])
    return answer, answer["explanation"]


@pytest.mark.parametrize(
    "path", model_files(SHIPPED_MODELS), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_every_model_explains_itself(catalog, path):
    model = catalog.model(path.parent.name, path.stem)
    for check in model.file.self_tests:
        answer, why = explained(model, check.features)
        odds = answer["probabilities"][why["toward"]] / answer["probabilities"][why["against"]]
        assert list(why["contributions"]) == model.task.field_names
        assert sum(why["contributions"].values()) == pytest.approx(math.log(odds))
        for name, span in why["probability_range"].items():
            assert 0 < span["low"] <= answer["probabilities"][name] <= span["high"] <= 1
            assert answer["imputed"] or span["low"] == span["high"]
        assert why["measure_next"] in [*answer["imputed"], None]
        assert why["evidence"]
        assert explained(model, check.features)[1] == why


def test_an_additive_contribution_depends_on_its_own_field_alone(catalog):
    model = catalog.model("glaucoma")
    before = explained(model, model.task.example)[1]["contributions"]
    after = explained(model, model.task.example | {"rnfl_sit_mean": 110})[1]["contributions"]
    assert after.pop("rnfl_sit_mean") < 0 < before.pop("rnfl_sit_mean")
    assert after == pytest.approx(before)


def test_shapley_values_split_an_interaction_evenly():
    class Product:
        scorer = None

        def scores(self, x):
            return (x[:, 0] * x[:, 1] + x[:, 2])[:, None]

    gains = shapley_values(Product(), np.zeros(3), np.array([2.0, 3.0, 1.0]))
    assert gains[:, 0].tolist() == [3, 3, 1]


def test_the_range_is_wider_with_more_missing_and_the_telling_field_comes_next(catalog):
    model = catalog.model("glaucoma")
    known = {"iop": 18, "md": -3, "psd": 3, "ght": "borderline"}
    _, without_oct = explained(model, known)
    _, with_oct = explained(model, known | {"rnfl_sit_mean": 88})
    wide, narrow = (why["probability_range"]["glaucoma"] for why in (without_oct, with_oct))
    assert wide["high"] - wide["low"] > narrow["high"] - narrow["low"]
    assert without_oct["measure_next"] == "rnfl_sit_mean"


def test_a_healthy_answer_asks_for_the_examination_that_it_lacks(catalog):
    answer, why = explained(catalog.model("glaucoma"), {"age": 40, "rnfl_sit_mean": 125})
    assert answer["class"] == "healthy"
    assert why["measure_next"] in ("md", "psd", "ght")
