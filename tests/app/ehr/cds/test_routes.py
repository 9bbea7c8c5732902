import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from app.ehr.cds.cards import as_text
from tests.support.data import outside_file
from tests.support.ehr import (
    BODY_SITE,
    EYE_CODES,
    LOINC,
    SNOMED,
    bundle,
    cards,
    concept,
    days_ago,
    eye,
    field_test,
    hook,
    mass,
    patient,
    quantity,
    site,
)
from tests.support.r4 import assert_no_empty_values
from tests.support.server import clinfer, serving

GLAUCOMA = "/cds-services/glaucoma"
FAILED = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "timeout"}]}
NEXT_PAGE = [{"relation": "next", "url": "https://ehr.invalid/page-2"}]


def feedback(card, **changes):
    usual = {"card": card, "outcome": "overridden", "outcomeTimestamp": "2026-12-01T10:00:00Z"}
    return usual | changes


def stored_feedback(server):
    lines = clinfer("audit", "export", "--kind", "feedback", "--state", server.state).stdout
    return [json.loads(line) for line in lines.splitlines()]


def example(name):
    return json.loads(outside_file("CLINFER_STANDARDS_DIR", f"cds-hooks/{name}.json").read_bytes())


def test_discovery_asks_for_every_code_that_is_read(server):
    services = server.client.get("/cds-services").json()["services"]
    assert_no_empty_values(services)
    assert [(s["hook"], s["id"]) for s in services] == [
        ("patient-view", "glaucoma"),
        ("patient-view", "mammographic-mass"),
        ("patient-view", "breast-prognosis"),
    ]
    [asked] = parse_qs(urlsplit(services[0]["prefetch"]["observations"]).query)["code"]
    codes = {f"{LOINC}|{code}" for _, *of_field in EYE_CODES.values() for code in of_field}
    assert codes <= set(asked.split(","))


def test_a_card_gives_the_values_used_those_imputed_and_the_reasons(server):
    [card] = cards(server, hook(*field_test(), eye("iop", 30, status="preliminary")))
    assert card["indicator"] == "warning"
    assert "Right eye: estimated probability of glaucoma is " in card["summary"]
    sections = dict(re.findall(r"\*\*(.+)\*\*\n\n((?:- .+\n)+)", card["detail"]))
    assert f"(MD): -7.5 dB ({days_ago(10)}, Observation/md-right)" in sections["Values used"]
    assert "Intraocular pressure" in sections["Not measured, so imputed"]
    assert "(PSD) raises the model's estimate of glaucoma" in sections["Main reasons"]
    assert "Observation/iop-right (iop): Skipped" in sections["About the record"]


def test_a_healthy_answer_with_only_the_models_flags_is_calm_and_says_so(server):
    request = hook(mass("birads", "397141009"), mass("margin", "129738007"))
    request["prefetch"]["patient"] = patient(birthDate=days_ago(30 * 365))
    [card] = cards(server, request, "/cds-services/mammographic-mass")
    assert card["indicator"] == "info"
    assert re.fullmatch(r"Left breast: .* of this model: not ruled out", card["summary"])
    assert "**About this model**\n\n- Malignancy is not ruled out" in card["detail"]
    assert "Needs review" not in card["detail"]


@pytest.mark.parametrize(
    "request_",
    [
        hook(),
        hook(observations=None),
        hook(patient=None, observations=None),
        hook(eye("iop", 14)),
        hook(mass("birads", "397145000")),
        hook(eye("md", -9, status="entered-in-error")),
        hook(eye("md", -9, effectiveDateTime=days_ago(500))),
    ],
)
def test_a_patient_with_no_relevant_data_gets_no_card(server, request_):
    assert server.client.post(GLAUCOMA, json=request_).json() == {"cards": []}


def test_a_side_that_is_refused_is_shown_and_does_not_hide_the_other(server):
    bad = eye("cct", 0, "left", valueQuantity=quantity(0.0209, "[in_i]"))
    scored, refused = cards(server, hook(*field_test(), *field_test("left"), bad))
    assert "Right eye" in scored["summary"]
    assert refused["summary"].startswith("Not scored. Left eye")
    assert "Observation/cct-left" in refused["detail"]
    assert not re.search("%|0209", refused["summary"] + refused["detail"])


@pytest.mark.parametrize(
    "request_",
    [
        hook() | {"prefetch": None},
        hook() | {"prefetch": {"patient": patient()}},
        hook() | {"prefetch": {"observations": bundle(*field_test())}},
        hook(*field_test(), patient=FAILED),
        hook(observations=FAILED),
        hook(*field_test(), FAILED),
        hook(observations=bundle(*field_test(), link=NEXT_PAGE)),
        hook(observations=bundle(*field_test(), total=3)),
    ],
)
def test_what_was_not_fetched_is_412(server, request_):
    assert server.client.post(GLAUCOMA, json=request_).status_code == 412


def test_a_query_parameter_is_refused(server):
    response = server.client.post(f"{GLAUCOMA}?model=kmeans-tree", json=hook(*field_test()))
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, "model")


def test_a_first_page_will_do_if_the_rest_is_too_old(server):
    page = [*field_test(), eye("md", -1, effectiveDateTime=days_ago(400))]
    assert len(cards(server, hook(observations=bundle(*page, link=NEXT_PAGE)))) == 1
    oldest_first = hook(observations=bundle(*page[::-1], link=NEXT_PAGE))
    assert server.client.post(GLAUCOMA, json=oldest_first).status_code == 412


def test_body_structures_are_needed_once_an_observation_points_to_one(server):
    link = {"extension": [{"url": BODY_SITE, "valueReference": {"reference": "BodyStructure/s"}}]}
    psd = eye("psd", 8.2, bodySite=link) | {"code": concept(SNOMED, "421362004")}
    assert server.client.post(GLAUCOMA, json=hook(psd)).status_code == 412
    left = {"resourceType": "BodyStructure", "id": "s", "locationQualifier": [site("left")]}
    [card] = cards(server, hook(psd, bodyStructures=bundle(left)))
    assert "Left eye" in card["summary"]


@pytest.mark.parametrize(
    "changes",
    [
        {"context": {"patientId": "p2"}},
        {"context": {"patientId": "p2"}, "prefetch": hook(*field_test(), patient=None)["prefetch"]},
        {"context": {}},
        {"hook": "order-sign"},
        {"prefetch": {"patient": patient(), "observations": []}},
    ],
)
def test_another_patients_data_or_a_misshapen_call_is_refused(server, changes):
    assert server.client.post(GLAUCOMA, json=hook(*field_test()) | changes).status_code == 422


@pytest.mark.parametrize("path", ["breast-nuclei", "none/feedback"])
def test_an_unknown_service_is_404(server, path):
    assert server.client.post(f"/cds-services/{path}", json=hook()).status_code == 404


@pytest.mark.parametrize("id_", ["[x](https://a.invalid)", "<b>x</b>", "_x_", "www.a.invalid"])
def test_text_from_the_record_stays_text(server, id_):
    [card] = cards(server, hook(eye("md", -7.5, id=id_), eye("iop", 9, id=id_, status="unknown")))
    tags = set(re.findall(r"<(\w+)", MarkdownIt().render(card["detail"])))
    assert tags == {"p", "strong", "ul", "li"}
    assert "www.a" not in card["detail"]


@given(st.text(st.sampled_from("\\`*_[]()<>&#|~!-+=:/.;@$ \nawx"), min_size=1))
def test_escaped_text_renders_as_itself(text):
    tokens = MarkdownIt().enable("strikethrough").parse(as_text(text))
    shown = [child for token in tokens for child in token.children or []]
    assert {child.type for child in shown} <= {"text"}
    assert "".join(child.content for child in shown) == " ".join(text.split())


def test_feedback_is_kept_whole_and_tied_only_to_this_services_card(server):
    context = {"userId": "Practitioner/overriding", "patientId": "p1"}
    [card] = cards(server, hook(*field_test()) | {"context": context})
    assert all(reason["display"] for reason in card["overrideReasons"])
    comment = {"userComment": "Tilted disc.\0", "extension": {"n": 10**30}}
    items = [feedback(card["uuid"], overrideReason=comment), feedback("no-such-card")]
    for service, unmatched in ((GLAUCOMA, [1]), ("/cds-services/mammographic-mass", [0, 1])):
        receipt = server.client.post(f"{service}/feedback", json={"feedback": items}).json()
        assert receipt == {"stored": 2, "unmatched": unmatched}
    records = stored_feedback(server)[-4:]
    assert [record["input"] for record in records] == items * 2
    assert [(r["result"]["prediction"], r["reference"]) for r in records] == [
        (card["uuid"], "Patient/p1 right eye"),
        *[(None, None)] * 3,
    ]
    assert "Tilted" not in server.log.read_text()


@pytest.mark.parametrize(
    ("items", "status"),
    [
        ([feedback("a"), feedback("b", outcome="ignored")], 422),
        ([feedback("a", outcomeTimestamp="noon")], 422),
        ([feedback("a")] * 1001, 413),
    ],
    ids=["outcome", "time", "count"],
)
def test_bad_feedback_is_refused(server, items, status):
    response = server.client.post(f"{GLAUCOMA}/feedback", json={"feedback": items})
    assert response.status_code == status


def test_with_no_trail_feedback_is_neither_invited_nor_swallowed(tmp_path):
    with serving(tmp_path, "--audit", "off") as server:
        [card] = cards(server, hook(*field_test()))
        response = server.client.post(f"{GLAUCOMA}/feedback", json={"feedback": [feedback("a")]})
    assert "uuid" not in card
    assert response.status_code == 409


def test_hl7s_examples(server):
    # The example's own server is replaced, so that no fault of ours could ever reach it.
    request = example("request-patient-view") | {"fhirServer": "https://ehr.invalid"}
    response = server.client.post(GLAUCOMA, json=request)
    assert response.status_code == 412
    request["prefetch"] = {"patient": request["prefetch"]["patientToGreet"], "observations": None}
    assert cards(server, request) == []
    for name in ("feedback-accepted", "feedback-overridden-with-reason"):
        receipt = server.client.post(f"{GLAUCOMA}/feedback", json=example(name)).json()
        assert receipt == {"stored": 1, "unmatched": [0]}
    leaked = request["fhirAuthorization"]["access_token"] in server.log.read_text() + response.text
    assert not leaked
