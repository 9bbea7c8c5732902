"""A pathology report's Observations, as a risk by five years."""

from datetime import date

import pytest

from models.answers.documents import answer_cases
from tests.support.ehr import (
    AGE,
    LOINC,
    PREDICT,
    SNOMED,
    bundle,
    cards,
    concept,
    days_ago,
    hook,
    observation,
    patient,
    quantity,
    site,
)

TASK = "breast-prognosis"
CASE = {"age": AGE, "tumor_size": "20-50mm", "grade": 3, "positive_lymph_nodes": 2}
CASE |= {"er": "positive", "pr": "negative"}


def report(where="left breast", **changes):
    results = {
        "21889-1": {"valueQuantity": quantity(2.4, "cm")},
        "21893-3": {"valueInteger": 2},
        "44648-4": {"valueCodeableConcept": concept(SNOMED, "369792005")},
        "85337-4": {"valueQuantity": quantity(90, "%")},
        "85339-0": {"valueCodeableConcept": concept(LOINC, "LA6577-6")},
    }
    return [
        observation(concept(LOINC, code), id=code, bodySite=site(where), **value)
        for code, value in (results | changes).items()
    ]


def cards_for(server, observations):
    return cards(server, hook(*observations), f"/cds-services/{TASK}")


def test_a_risk_assessment_has_the_risk_and_its_period(server, catalog):
    sent = server.client.post(f"{PREDICT}?task={TASK}", json=bundle(patient(), *report()))
    risk = sent.json()["entry"][0]["resource"]["prediction"][0]
    (expected,) = answer_cases(catalog.model(TASK), [CASE])
    assert risk["probabilityDecimal"] == pytest.approx(100 * expected["probabilities"]["event"])
    assert risk["outcome"]["text"].startswith("Estimated risk of recurrence or death within 5 y")
    start, end = map(date.fromisoformat, risk["whenPeriod"].values())
    assert (start.isoformat(), (end - start).days) == (days_ago(10), 1826)
    assert "1978-93" in risk["rationale"]
    assert "no treatment effect" in risk["rationale"]


def test_a_card_leads_with_the_risk_and_never_points_to_treatment(server):
    (card,) = cards_for(server, report())
    assert card["summary"].startswith("Left breast: estimated risk of recurrence or death within")
    assert card["indicator"] == "info"
    assert "1978-93" in card["detail"]
    for unwanted in ("model's class", "Most worth measuring", "therapy (imputed)"):
        assert unwanted not in card["detail"]


@pytest.mark.parametrize(
    ("days", "grade", "indicator"), [(35, 3, "info"), (35, 2, "warning"), (200, 3, "warning")]
)
def test_receptors_from_the_biopsy_before_surgery_are_no_warning(server, days, grade, indicator):
    surgery, biopsy = report()[:3], report(**{"44648-4": {"valueInteger": grade}})[2:]
    earlier = [it | {"id": f"b{it['id']}", "effectiveDateTime": days_ago(days)} for it in biopsy]
    (card,) = cards_for(server, [*surgery, *earlier])
    assert card["indicator"] == indicator


def test_grade_1_is_a_warning(server):
    (card,) = cards_for(server, report(**{"44648-4": {"valueInteger": 1}}))
    assert (card["indicator"], card["summary"][:23]) == ("warning", "Needs review (atypical)")


def test_a_size_with_no_unit_is_not_guessed_at(server):
    (card,) = cards_for(server, report(**{"21889-1": {"valueInteger": 2}}))
    assert card["summary"].startswith("Not scored")


def test_a_tumour_that_may_be_of_any_organ_raises_no_card(server):
    assert cards_for(server, report("left")[:2]) == []
