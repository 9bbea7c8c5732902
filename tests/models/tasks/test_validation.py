import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.tasks.task import SHIPPED_TASKS, find_task, load_task
from models.tasks.validation import Validator

MASS = Validator(find_task("mammographic-mass"))
EYE = Validator(find_task("glaucoma"))
NUCLEI = Validator(find_task("breast-nuclei"))
QUADRANTS = {"rnfl_superior": 90, "rnfl_inferior": 80, "rnfl_temporal": 61}

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def faults(validator, features):
    return {(f.field, f.code) for f in validator.read([features]).faults.get(0, [])}


def value(validator, features, name):
    checked = validator.read([features])
    assert not checked.faults
    return checked.values[0, validator.task.field_names.index(name)]


@pytest.mark.parametrize("path", sorted(SHIPPED_TASKS.glob("*.toml")), ids=lambda path: path.stem)
def test_each_task_accepts_its_own_example(path):
    task = load_task(path)
    assert task.name == path.stem
    assert not np.isnan(value(Validator(task), task.example, task.field_names[-1]))


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("birads", "4A", 4),
        ("birads", " 4c ", 4),
        ("birads", "5", 5),
        ("birads", 3.0, 3),
        ("age", "6.7e1", 67),
        ("age", "+.5", 0.5),
        ("margin", "Ill Defined", 3),
        ("margin", "ILL_DEFINED", 3),
        ("margin", "indistinct", 3),
        ("density", "equal", 1),
        ("density", "fat containing", 3),
    ],
)
def test_spellings(name, sent, expected):
    assert value(MASS, {"shape": "oval", name: sent}, name) == expected


@pytest.mark.parametrize("sent", [None, "", "  "])
def test_missing(sent):
    assert math.isnan(value(MASS, {"shape": "oval", "birads": 4, "age": sent}, "age"))


@pytest.mark.parametrize(
    "sent",
    [True, False, "NaN", "inf", "1,5", "1_0", "\u0665", "5 years", "0x10", [5], {"value": 5}],
)
def test_not_numbers(sent):
    assert faults(MASS, {"shape": "oval", "age": sent}) == {("age", "not_a_number")}
    assert faults(NUCLEI, NUCLEI.task.example | {"area_se": sent}) == {("area_se", "not_a_number")}


@pytest.mark.parametrize("sent", [-1, 1e30, math.inf, 10**400, "1e999"])
def test_past_the_limits(sent):
    assert faults(NUCLEI, NUCLEI.task.example | {"area_se": sent}) == {("area_se", "out_of_range")}


@pytest.mark.parametrize("code", [1, "1", 4.0])
def test_a_public_sets_number_code_is_no_category(code):
    assert faults(MASS, {"birads": 4, "density": code}) == {("density", "unknown_category")}


@pytest.mark.parametrize(
    ("validator", "features", "reason"),
    [
        (MASS, {"birads": 0, "age": 50}, "incomplete"),
        (MASS, {"birads": 6, "age": 50}, "proven"),
        (MASS, {"birads": 4.5, "age": 50}, "whole"),
        (MASS, {"birads": 4, "age": 50, "Margins": "obscured"}, "Did you mean 'margin'"),
        (EYE, {"md": 7.5, "age": 50}, "loss as positive"),
        (EYE, {"md": -1, "cct": 0.55}, "millimetres"),
    ],
)
def test_a_refusal_says_why(validator, features, reason):
    (fault,) = validator.read([features]).faults[0]
    assert reason in fault.message


@pytest.mark.parametrize(
    ("validator", "features"),
    [
        (MASS, {}),
        (MASS, {"birads": 5}),
        (MASS, {"age": 50, "density": "low"}),
        (EYE, {"age": 50, "iop": 30, "cct": 500, "md": None}),
        (NUCLEI, dict(list(NUCLEI.task.example.items())[:4])),
    ],
)
def test_too_few_fields(validator, features):
    assert faults(validator, features) == {("features", "too_few_features")}


def test_quadrants_stand_in_for_their_mean():
    assert value(EYE, {"age": 50, **QUADRANTS}, "rnfl_sit_mean") == 77
    both = {"age": 50, "rnfl_sit_mean": 77, **QUADRANTS}
    assert faults(EYE, both) == {("rnfl_sit_mean", "conflicting_fields")}
    assert faults(EYE, {"age": 50, "rnfl_superior": 90}) == {("rnfl_sit_mean", "incomplete_parts")}
    bad_part = {"age": 50, **QUADRANTS, "rnfl_superior": "thick"}
    assert faults(EYE, bad_part) == {("rnfl_superior", "not_a_number")}


@pytest.mark.parametrize("validator", [MASS, EYE, NUCLEI], ids=lambda v: v.task.name)
@given(data=st.data())
def test_any_json_is_refused_or_within_limits_alone_as_in_a_batch(validator, data):
    task = validator.task
    names = st.sampled_from([field.name for field in task.inputs]) | st.text(max_size=5)
    changes = data.draw(st.lists(st.dictionaries(names, json_values, max_size=2), max_size=4))
    cases = [task.example | change for change in changes]
    together = validator.read(cases)
    low, high = np.array([field.limits for field in task.fields]).T
    assert not ((together.values < low) | (together.values > high)).any()
    for row, case in enumerate(cases):
        alone = validator.read([case])
        assert alone.faults.get(0) == together.faults.get(row)
        np.testing.assert_array_equal(alone.values[0], together.values[row])


def test_a_batch_of_nonsense_names_gets_only_so_much_advice():
    cases = [{f"area_{row}_{column}": 1 for column in range(99)} for row in range(50)]
    found = NUCLEI.read(cases).faults
    assert {len(faults) for faults in found.values()} == {64 + 2}
    assert sum("Did you mean" in f.message for faults in found.values() for f in faults) <= 64


@pytest.mark.parametrize(
    ("task", "name", "advice"),
    [
        ("glaucoma", "rnfl_average", "It is not rnfl_sit_mean."),
        ("glaucoma", "rnfl_nasal", "Use: age,"),
        ("glaucoma", "psa", "Use: age,"),
        ("mammographic-mass", "breast_density", "It is not density."),
    ],
)
def test_another_measurement_is_never_suggested(catalog, task, name, advice):
    fault = catalog.model(task).validator.read([{name: 1}]).faults[0][0]
    assert fault.message.startswith(f"Unknown field. {advice}")
