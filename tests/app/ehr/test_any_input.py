"""Whatever JSON is sent, the answer is never a 500."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.ehr.cds.schemas import example_feedback
from app.ehr.fhir import examples
from tests.support.ehr import (
    BODY_SITE,
    LOINC,
    PREDICT,
    SNOMED,
    Reply,
    bundle,
    concept,
    days_ago,
    eye,
    field_test,
    form,
    hook,
    mass,
    observation,
    own,
    patient,
    quantity,
    site,
)

LINK = {"extension": [{"url": BODY_SITE, "valueReference": {"reference": "#s"}}]}
STRUCTURE = {"resourceType": "BodyStructure", "id": "s", "locationQualifier": [site("right")]}
COMPONENT = {"code": concept(SNOMED, "41633001"), "valueQuantity": quantity(3, "kPa")}
RECORD = [
    eye("md", -7.5),
    observation(concept(LOINC, "1-8"), component=[COMPONENT], bodySite=LINK, contained=[STRUCTURE]),
    observation(concept(LOINC, "30525-0"), valueQuantity=quantity(66, "a")),
    own("glaucoma", "ght", "right eye", valueCodeableConcept={"text": "borderline"}),
    form({"body-side": "right", "rnfl_superior": 80}, authored=days_ago(3)),
]
NAMED = {"fullUrl": "urn:uuid:1", "resource": patient(identifier=[{"system": "a", "value": "1"}])}
WRAPPED = [
    {"name": "task", "valueCode": "glaucoma"},
    {"name": "input", "resource": examples.form()},
]
REQUESTS = {
    "bundle": (f"{PREDICT}?task=glaucoma", bundle(NAMED, *RECORD)),
    "parameters": (PREDICT, {"resourceType": "Parameters", "parameter": WRAPPED}),
    "eye": ("/cds-services/glaucoma", hook(*RECORD[:2])),
    "mass": ("/cds-services/mammographic-mass", hook(mass("birads", "397145000"))),
    "feedback": ("/cds-services/glaucoma/feedback", example_feedback()),
}


def places(value):
    """Each container in a document with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


PARTS = [(key, held[key]) for _, sent in REQUESTS.values() for held, key in places(sent)]
AWKWARD = [
    None,
    True,
    "",
    " ",
    "\0",
    "NaN",
    "1e999",
    "0001",
    "9999-12-31",
    0,
    1e308,
    10**400,
    [],
    {},
]
VALUES = (
    st.sampled_from(AWKWARD)
    | st.sampled_from([value for _, value in PARTS])
    | st.recursive(st.text() | st.integers(), lambda v: st.lists(v) | st.dictionaries(st.text(), v))
)


@pytest.mark.parametrize("name", REQUESTS)
@settings(max_examples=150)
@given(data=st.data())
def test_a_mutated_request_is_answered_or_refused(server, name, data):
    path, sent = copy.deepcopy(REQUESTS[name])
    for _ in range(data.draw(st.integers(1, 3))):
        held, key = (found := list(places([sent])))[data.draw(st.integers(0, len(found) - 1))]
        match data.draw(st.sampled_from(["replace", "remove", "add"])):
            case "remove":
                del held[key]
            case "add" if isinstance(held, dict):
                key, value = data.draw(st.sampled_from(PARTS))
                held[str(key)] = copy.deepcopy(value)
            case _:
                held[key] = copy.deepcopy(data.draw(VALUES))
    assert server.client.post(path, json=sent).status_code in (200, 412, 422)


@pytest.mark.parametrize("name", REQUESTS)
def test_the_request_that_is_mutated_is_sound_and_other_bodies_are_refused(server, name):
    path, sent = REQUESTS[name]
    assert server.client.post(path, json=sent).status_code == 200
    for value in AWKWARD:
        assert server.client.post(path, content=json.dumps(value)).status_code == 422


@pytest.mark.parametrize(("depth", "status"), [(11, 200), (13, 413), (60, 413)])
def test_nesting_has_a_limit(server, depth, status):
    nested, items = bundle(patient(), *field_test()), form({"md": -3, "psd": 2})["item"]
    for _ in range(depth):
        nested, items = bundle(nested), [{"linkId": "group", "item": items}]
    assert Reply(server.client, nested).status == status
    assert Reply(server.client, form({}, item=items)).status == status


def test_resources_have_a_limit(server):
    assert Reply(server.client, bundle(entry=[{}] * 20_001)).status == 413


@given(st.permutations([patient(), *RECORD, *field_test("left"), eye("md", -1, status="unknown")]))
@settings(max_examples=20)
def test_the_order_of_a_bundle_makes_no_difference(server, resources):
    assert Reply(server.client, bundle(*resources)).inputs == {
        "right": {"md": -7.5, "iop": pytest.approx(22.5, abs=0.01), "ght": "borderline", "age": 66},
        "left": {"md": -7.5, "psd": 8.2, "age": 66},
    }
