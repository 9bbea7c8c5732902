import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.answers.documents import Refused, answer_cases
from models.inference.gaussian import Gaussian
from tests.support.data import public
from training.fitting.imputation import fit_imputer


@given(arrays(bool, (6, 5)), st.integers(0, 99))
def test_conditioning_matches_the_textbook_formulas(missing, seed):
    generator = np.random.default_rng(seed)
    root, z = generator.normal(size=(5, 8)), generator.normal(size=(6, 5))
    covariance = root @ root.T
    gaussian = Gaussian(np.linalg.inv(covariance))
    completed, oddness, gaps = gaussian.complete(np.where(missing, np.nan, z), missing)
    for row, gone in enumerate(missing):
        known, cross = z[row, ~gone], covariance[np.ix_(gone, ~gone)]
        inverse = np.linalg.inv(covariance[np.ix_(~gone, ~gone)])
        assert completed[row, gone] == pytest.approx(cross @ inverse @ known)
        assert oddness[row] == pytest.approx(known @ inverse @ known)
        left = gaps.covariance[gaps.pattern[row], : gone.sum(), : gone.sum()]
        assert left == pytest.approx(covariance[np.ix_(gone, gone)] - cross @ inverse @ cross.T)


def test_a_missing_area_follows_from_the_radius(catalog):
    model = catalog.model("breast-nuclei")
    others = {"texture_mean": 19, "smoothness_mean": 0.1, "symmetry_mean": 0.18, "texture_se": 1}
    for radius in (9, 14, 22):
        (answer,) = answer_cases(model, [others | {"radius_mean": radius}])
        assert answer["imputed"]["area_mean"] == pytest.approx(np.pi * radius**2, rel=0.06)


def test_a_missing_category_follows_from_the_others(catalog):
    cases = [{"margin": "spiculated", "birads": 5}, {"margin": "circumscribed", "birads": 3}]
    worrying, calm = answer_cases(catalog.model("mammographic-mass"), cases)
    assert worrying["imputed"]["shape"] == "irregular"
    assert calm["imputed"]["shape"] in ("round", "oval")


def test_learning_from_gappy_rows_beats_the_column_mean():
    data = public("breast-nuclei")
    hidden = np.random.default_rng(0).random(data.values.shape) < 0.3
    gappy = np.where(hidden, np.nan, data.values)
    filled = fit_imputer(data.task.fields, gappy[::2]).fill(gappy[1::2]).values
    errors = ((filled - data.values[1::2]) / data.values.std(axis=0))[hidden[1::2]]
    assert np.mean(errors**2) < 0.3  # The mean would give 1.


@pytest.mark.parametrize("task", ["glaucoma", "mammographic-mass", "breast-recurrence"])
@given(data=st.data())
def test_filled_values_are_ones_that_a_caller_could_send(catalog, task, data):
    model = catalog.model(task)
    extreme = {
        field.name: field.shown(data.draw(st.sampled_from(field.limits)))
        for field in model.task.fields
        if field.name in model.task.field_names[:5] or data.draw(st.booleans())
    }
    del extreme[data.draw(st.sampled_from(model.task.field_names[:5]))]
    (answer,) = answer_cases(model, [extreme])
    if isinstance(answer, Refused):
        assert [fault.code for fault in answer.faults] == ["too_few_features"]
        return
    (again,) = answer_cases(model, [extreme | answer["imputed"]])
    assert again["imputed"] == {}
    assert again["scores"] == answer["scores"]
