"""The whole exchange (discovery, prefetch, card, feedback) with each vendor's stand-in."""

from uuid import uuid4

import pytest

from tests.support.ehr import (
    DCM,
    LOCAL,
    LOINC,
    SNOMED,
    concept,
    days_ago,
    eye,
    normal_eye,
    observation,
    patient,
    site,
)
from tests.support.vendors import Cerner, Epic, Standard, running

VENDORS = pytest.mark.parametrize("vendor", [Standard, Epic, Cerner])
JUNE = normal_eye(effectiveDateTime=days_ago(200))


def category(code):
    return [concept("http://terminology.hl7.org/CodeSystem/observation-category", code)]


def pressure(value, code=None, **changes):
    """As record systems send it: no UCUM code, and the side in the site."""
    usual = {
        "valueQuantity": {"value": value, "unit": "mmHg"},
        "bodySite": concept(SNOMED, "1290032005"),
        "category": category("exam"),
    }
    return observation(code or concept(LOINC, "56844-4"), **usual | changes)


@VENDORS
def test_a_warning_comes_once_and_again_when_there_is_news(server, vendor):
    me, colleague = f"Practitioner/{uuid4()}", f"Practitioner/{uuid4()}"
    with running(vendor, server, patient(), *JUNE) as system:
        [calm] = system.open_chart(user=me)
        assert calm["indicator"] == "info"
        assert "observations" not in system.refused
        system.resources.append(pressure(38))
        [alarm] = system.open_chart(user=me)
        assert (alarm["indicator"], "38 mmHg" in alarm["detail"]) == ("warning", True)
        system.override(alarm, user=me)
        assert system.open_chart(user=me) == []
        assert len(system.open_chart(user=colleague)) == 1
        system.resources.append(pressure(44, effectiveDateTime=days_ago(1)))
        [again] = system.open_chart(user=me)
        assert "44 mmHg" in again["detail"]


@VENDORS
def test_a_newer_result_under_a_local_code_is_fetched_and_flags_the_card(server, vendor):
    arm = {"bodySite": concept(SNOMED, "368209003"), "category": category("vital-signs")}
    with running(
        vendor, server, patient(), *JUNE, pressure(80, concept(LOINC, "8462-4"), **arm)
    ) as system:
        assert system.open_chart()[0]["indicator"] == "info"
        system.resources.append(pressure(38, concept(LOCAL, "7001")))
        assert system.open_chart()[0]["summary"].startswith("Needs review (skipped result")


@VENDORS
def test_a_mass_is_fetched_by_dicoms_codes_and_a_patient_with_none_gets_no_card(server, vendor):
    value = {"valueCodeableConcept": concept(SNOMED, "397145000"), "bodySite": site("left breast")}
    with running(vendor, server, patient(), *JUNE) as system:
        assert system.open_chart("mammographic-mass") == []
        system.resources.append(observation(concept(DCM, "111005"), **value))
        [card] = system.open_chart("mammographic-mass")
        assert "Left breast: estimated probability of malignant" in card["summary"]


@VENDORS
def test_a_result_in_a_panel_is_used_or_is_said_not_to_have_been_searched_for(server, vendor):
    part = {key: eye("iop", 38)[key] for key in ("code", "valueQuantity")}
    with running(vendor, server, patient(), *JUNE, observation({}, component=[part])) as system:
        [card] = system.open_chart()
    expected = "38 mmHg" if vendor is Standard else "inside panels was not run"
    assert expected in card["detail"]


def visits(count, days_apart):
    days = [days_ago(10 + days_apart * visit) for visit in reversed(range(count))]
    return [it for day in days for it in normal_eye(effectiveDateTime=day)]


def test_a_long_history_is_scored_only_if_its_first_page_is_known_to_be_enough(server):
    age = observation(concept(LOINC, "30525-0"), effectiveDateTime=days_ago(4000))
    age["category"] = category("social-history")
    with running(Cerner, server, patient(), age, *visits(40, 90)) as system:
        assert system.open_chart()[0]["indicator"] == "info"
    with running(Cerner, server, patient(), age, *visits(40, 1)) as system:
        assert system.open_chart() == 412
    with running(Standard, server, patient(), *visits(40, 90)) as oldest_first:
        assert oldest_first.open_chart() == 412


def test_what_epic_withholds_is_a_warning(server):
    with running(Epic, server, patient(), *JUNE) as system:
        system.withholds = True
        [card] = system.open_chart()
    assert (card["indicator"], "held back" in card["detail"]) == ("warning", True)


@pytest.mark.parametrize(
    ("vendor", "search"),
    [
        (Epic, "combo-code=79892-6"),
        (Cerner, "code=79892-6&_sort=-date"),
        (Cerner, "code=79892-6&_count=500"),
    ],
)
def test_the_stand_ins_refuse_what_their_vendors_do_not_document(server, vendor, search):
    with running(vendor, server) as system:
        assert system.fhir.get(f"Observation?patient=p1&{search}").status_code == 400
