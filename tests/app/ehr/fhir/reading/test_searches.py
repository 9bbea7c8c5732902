"""A search whose results are not all there never gives a calm answer."""

import pytest

from tests.support.ehr import (
    LOINC,
    Reply,
    bundle,
    cards,
    concept,
    days_ago,
    eye,
    hook,
    normal_eye,
    observation,
    patient,
    warning,
)

GLAUCOMA = "/cds-services/glaucoma"
NORMAL = normal_eye()
OLD = {"effectiveDateTime": days_ago(800)}
SMOKING = observation(concept(LOINC, "72166-2"), **OLD)
EPIC = "urn:oid:1.2.840.114350.1.13.0.1.7.2.657369"
NO_RESULTS = warning("processing", details=concept(EPIC, "4101"))


def page(*resources, relation=None, **changes):
    links = [{"relation": relation, "url": "https://ehr.invalid/page"}] if relation else []
    return bundle(*resources, type="searchset", link=links, **changes)


def moded(mode, *resources):
    return [{"resource": resource, "search": {"mode": mode}} for resource in resources]


def visits(count):
    """Newest first, and the last is past the age limit."""
    days = [days_ago(10 + 400 * visit // (count - 1)) for visit in range(count)]
    return [result for day in days for result in normal_eye(effectiveDateTime=day)]


SORTED = {"relation": "self", "url": "https://ehr.invalid/Observation?patient=p1&_sort=-date"}
EXTRAS = [*moded("include", patient()), *moded("outcome", warning("informational"))]


@pytest.mark.parametrize(
    "searched",
    [
        page(*moded("match", *NORMAL), *EXTRAS, total=len(NORMAL) + 2),
        page(*moded("match", *NORMAL), *moded("include", SMOKING), total=len(NORMAL) + 1),
        page(*NORMAL, patient(), total=len(NORMAL) + 1),
        page(*NORMAL, NO_RESULTS, total=len(NORMAL) + 1),
        page(*NORMAL, relation="previous"),
        page(*NORMAL, relation="prev", total=len(NORMAL)),
        page(*NORMAL, eye("md", -1, **OLD), relation="previous"),
        page(*NORMAL, SMOKING, relation="next"),
        page(*NORMAL, observation(concept(LOINC, "30525-0"), **OLD), relation="next"),
        page(eye("md", -1), eye("md", -1, **OLD), relation="next"),
    ],
)
def test_one_page_of_several_is_refused(server, searched):
    assert server.client.post(GLAUCOMA, json=hook(observations=searched)).status_code == 412
    assert Reply(server.client, bundle(patient(), searched)).refusal == ["not_fetched"]


@pytest.mark.parametrize(
    "searched",
    [
        page(*moded("match", *NORMAL), *EXTRAS, total=len(NORMAL)),
        page(*NORMAL, patient(), NO_RESULTS, total=len(NORMAL)),
        page(SMOKING, *visits(7), relation="next"),
        bundle(*visits(2), type="searchset", link=[SORTED, {"relation": "next"}]),
    ],
)
def test_a_whole_search_gives_a_calm_card(server, searched):
    [card] = cards(server, hook(observations=searched))
    assert card["indicator"] == "info"


@pytest.mark.parametrize(
    "results",
    [
        visits(2),
        visits(6),
        [*NORMAL, *(eye("cct", 540, effectiveDateTime=days_ago(100 * n)) for n in range(1, 9))],
    ],
)
def test_a_first_page_that_may_be_in_order_by_chance_is_flagged(server, results):
    searched = page(*results, relation="next")
    [card] = cards(server, hook(observations=searched))
    assert card["summary"].startswith("Needs review (skipped result")
    assert "withheld" in Reply(server.client, bundle(patient(), searched)).codes("warning")


@pytest.mark.parametrize(
    "outcome",
    [
        warning("incomplete"),
        warning("suppressed"),
        warning("suppressed", severity="information"),
        warning("too-costly"),
        warning("processing", details=concept(EPIC, "4119")),
    ],
)
def test_results_that_were_withheld_flag_the_answer_and_its_record(server, outcome):
    [card] = cards(server, hook(*NORMAL, outcome))
    assert card["summary"].startswith("Needs review (skipped result")
    assert card["indicator"] == "warning"
    reply = Reply(server.client, bundle(patient(), *NORMAL, outcome))
    assert reply.codes("warning") == ["withheld"]
    assert "held back" in reply.records[0]["result"]["review"][0]["message"]
    assert server.client.post(GLAUCOMA, json=hook(outcome)).status_code == 412


def test_a_search_that_is_labelled_as_redacted_flags_the_answer(server):
    label = concept("http://terminology.hl7.org/CodeSystem/v3-ObservationValue", "REDACTED")
    [card] = cards(server, hook(observations=page(*NORMAL, meta={"security": label["coding"]})))
    assert card["summary"].startswith("Needs review (skipped result")


def panel(*parts):
    components = [{key: part[key] for key in ("code", "valueQuantity")} for part in parts]
    return observation({"text": "Panel"}, component=components, effectiveDateTime=days_ago(1))


@pytest.mark.parametrize(
    ("optional", "indicator", "words"),
    [
        ({}, "info", "inside panels was not run"),
        ({"components": warning("required", severity="fatal")}, "info", "was not run"),
        ({"components": page(warning("invalid", severity="error"))}, "info", "was not run"),
        ({"components": page(SMOKING, relation="next")}, "info", "was not run"),
        ({"components": page(panel(eye("iop", 38)))}, "warning", "38 mmHg"),
        ({"components": page(panel(eye("iop", 15)), relation="next")}, "warning", "held back"),
        ({"examinations": page(*NORMAL, SMOKING, relation="next")}, "info", "14 mmHg"),
        ({"bodyStructures": page(warning("not-supported", severity="error"))}, "info", "14 mmHg"),
    ],
)
def test_an_optional_search_adds_what_it_can_and_stops_nothing(server, optional, indicator, words):
    [card] = cards(server, hook(*NORMAL, **optional))
    assert card["indicator"] == indicator
    assert words in card["detail"]
