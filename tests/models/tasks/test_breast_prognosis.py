"""The shipped model, on cases whose order any oncologist knows."""

from itertools import product

import pytest

from models.answers.documents import answer_cases

MILD = {"age": 58, "tumor_size": "12 mm", "grade": 2, "positive_lymph_nodes": 0}
MILD |= {"er": "positive", "pr": "positive", "endocrine_therapy": "no"}
GRAVE = {"age": 34, "tumor_size": "6 cm", "grade": 3, "positive_lymph_nodes": 12}
GRAVE |= {"er": "negative", "pr": "negative", "endocrine_therapy": "no"}


@pytest.fixture
def ask(catalog):
    return lambda *cases: answer_cases(catalog.model("breast-prognosis"), cases)


def risk(answer):
    return answer["probabilities"]["event"]


def flags(answer):
    return {flag["code"] for flag in answer["review"]}


def test_textbook_cases(ask):
    mild, grave = ask(MILD, GRAVE)
    assert risk(mild) < 0.25
    assert risk(grave) > 0.8
    assert "not_ruled_out" in flags(mild)
    assert "atypical" not in flags(mild) | flags(grave)


def test_grade_1_is_below_grade_2_and_always_flagged(ask):
    for case, hidden in product((MILD, GRAVE), MILD.keys() - {"grade"}):
        first, second = ask(*(case | {hidden: None, "grade": grade} for grade in (1, 2)))
        assert risk(first) < risk(second)
        assert "atypical" in flags(first)


def test_the_young_and_the_old_fare_worse(ask):
    young, middle, old = map(risk, ask(*(MILD | {"age": age} for age in (30, 55, 82))))
    assert min(young, old) > middle
