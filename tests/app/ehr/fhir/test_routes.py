import json

import pytest

from app.ehr.chart.answers import percent
from app.ehr.fhir import conformance
from tests.support.data import outside_file
from tests.support.ehr import (
    AGE,
    OWN,
    PREDICT,
    Reply,
    bundle,
    days_ago,
    eye,
    field_test,
    form,
    hook,
    mass,
    normal_eye,
    patient,
)
from tests.support.r4 import assert_valid
from tests.support.server import clinfer

HEALTHY_EYE = [eye("md", -0.2, "left"), eye("iop", 14, "left")]
RECORD = bundle(patient(), *field_test(), *HEALTHY_EYE, eye("cct", 500, status="cancelled"))


def extensions(assessment, name):
    return [e for e in assessment["extension"] if e["url"] == f"{OWN}/StructureDefinition/{name}"]


def test_an_assessment_carries_all_that_predict_says(server):
    features = {"md": -0.2, "iop": 14, "age": AGE}
    direct = server.client.post("/predict", json={"task": "glaucoma", "features": features}).json()
    _, left = Reply(server.client, RECORD).assessments
    first, second = left["prediction"]
    assert first["probabilityDecimal"] == pytest.approx(100 * direct["probabilities"]["glaucoma"])
    assert first["probabilityDecimal"] + second["probabilityDecimal"] == pytest.approx(100)
    chance = percent(direct["probabilities"]["glaucoma"])
    assert first["outcome"]["text"] == f"Estimated probability of glaucoma, left eye: {chance}"
    assert left["method"]["coding"][0]["version"] == direct["model_version"]
    assert [basis["reference"] for basis in left["basis"]] == [
        "Observation/md-left",
        "Observation/iop-left",
        "Patient/p1",
    ]
    imputed = [e["extension"][0]["valueCode"] for e in extensions(left, "imputed")]
    flags = [e["extension"][0]["valueCode"] for e in extensions(left, "review")]
    assert imputed == list(direct["imputed"])
    assert flags == [flag["code"] for flag in direct["review"]] != []
    assert left["note"][0]["text"].startswith("Needs review")
    assert extensions(left, "class")[0]["valueCoding"]["code"] == direct["class"]


@pytest.mark.parametrize(
    ("task", "observations", "features"),
    [
        ("glaucoma", field_test(), {"md": -7.5, "psd": 8.2}),
        (
            "mammographic-mass",
            [mass("birads", "397144001"), mass("shape", "84360004")],
            {"birads": 4, "shape": "oval"},
        ),
    ],
)
def test_one_patient_gets_one_probability_by_every_route(server, task, observations, features):
    client = server.client
    direct = client.post("/predict", json={"task": task, "features": features | {"age": AGE}})
    [assessment] = Reply(client, bundle(patient(), *observations), task).assessments
    [card] = client.post(f"/cds-services/{task}", json=hook(*observations)).json()["cards"]
    expected = direct.json()["probabilities"]
    for id_ in (assessment["id"], card["uuid"]):
        stored = client.get(f"/predictions/{id_}").json()["result"]
        assert stored["probabilities"] == pytest.approx(expected, abs=1e-12)
    positive = list(expected.values())[1]
    assert assessment["prediction"][0]["probabilityDecimal"] == pytest.approx(100 * positive)
    assert card["summary"].endswith(f" is {percent(positive)}")


def test_a_flag_about_the_model_is_a_standing_line_and_not_a_warning(server):
    young = patient(birthDate=days_ago(30 * 365))
    sent = bundle(young, mass("birads", "397141009"), mass("margin", "129738007"))
    [assessment] = Reply(server.client, sent, "mammographic-mass").assessments
    notes = [note["text"] for note in assessment["note"]]
    assert notes[0].startswith("The model's class is benign")
    assert notes[1].startswith("About this model (not_ruled_out): ")
    assert "Needs review" not in str(assessment)
    [flag] = extensions(assessment, "review")
    assert {"url": "about", "valueCode": "model"} in flag["extension"]


def test_the_trail_holds_every_flag_that_was_shown_and_replays(server):
    chart = [*normal_eye(), eye("iop", 38, status="preliminary", effectiveDateTime=days_ago(1))]
    [assessment] = Reply(server.client, bundle(patient(), *chart)).assessments
    [card] = server.client.post("/cds-services/glaucoma", json=hook(*chart)).json()["cards"]
    shown = [e["extension"][0]["valueCode"] for e in extensions(assessment, "review")]
    assert shown[0] == "skipped_result"
    assert "Intraocular pressure (latest" in card["detail"]
    for id_ in (assessment["id"], card["uuid"]):
        stored = server.client.get(f"/predictions/{id_}").json()["result"]["review"]
        assert [flag["code"] for flag in stored] == shown
        assert clinfer("audit", "replay", id_, "--state", server.state).returncode == 0


def test_parameters_may_carry_the_input_and_the_options(server):
    def sent(model):
        options = [{"name": "task", "valueCode": "glaucoma"}, {"name": model, "valueCode": chosen}]
        parameters = [*options, {"name": "input", "resource": RECORD}]
        return {"resourceType": "Parameters", "parameter": parameters}

    chosen = "centroid-cosine"
    method = Reply(server.client, sent("model"), task=None).assessments[0]["method"]
    assert method["coding"][0]["code"] == chosen
    assert Reply(server.client, sent("modle"), task=None).refusal == ["wrong_shape"]
    assert Reply(server.client, sent("model"), "breast-nuclei").refusal == ["wrong_shape"]


@pytest.mark.parametrize(
    ("query", "status"),
    [("modle=kmeans-tree", 422), ("task=glaucoma", 422), ("_format=json&_pretty=true", 200)],
)
def test_a_query_parameter_is_never_passed_over(server, query, status):
    response = server.client.post(f"{PREDICT}?task=glaucoma&{query}", json=RECORD)
    assert response.status_code == status
    assert ("unknown_parameter" in response.text) == (status == 422)


def test_every_answer_is_valid_r4(server):
    nameless = {"fullUrl": "urn:uuid:9d1c6f0e-3b7a-4e52-8c14-5f2a7d9e0b36"}
    anonymous = eye("md", -3, id=None, subject={"reference": nameless["fullUrl"]})
    for task, sent in [
        ("glaucoma", RECORD),
        ("glaucoma", bundle(nameless | {"resource": patient(id=None)}, anonymous)),
        ("mammographic-mass", bundle(patient(birthDate="1950"), mass("shape", "42700002"))),
        ("breast-cytology", form({"mitoses": 1, "bare_nuclei": 2, "clump_thickness": 3})),
    ]:
        reply = Reply(server.client, sent, task)
        assert reply.assessments
        assert_valid(reply.body)


@pytest.mark.parametrize(
    ("spoil", "caught_by"),
    [
        (lambda it: it["prediction"][0].update(probabilityDecimal=150), "ras-2"),
        (lambda it: it.update(status="done"), "status"),
        (lambda it: it["extension"][0].update(extension=[{"url": "a", "valueId": "b"}]), "ext-1"),
        (lambda it: it.pop("subject"), "subject"),
    ],
)
def test_the_check_of_r4_can_fail(server, spoil, caught_by):
    assessment = Reply(server.client, RECORD).assessments[0]
    spoil(assessment)
    with pytest.raises((AssertionError, ValueError), match=caught_by):
        assert_valid(assessment)


def test_what_metadata_lists_is_served_and_valid(server, catalog):
    statement = server.client.get("/fhir/metadata").json()
    assert_valid(statement)
    assert (statement["kind"], statement["fhirVersion"]) == ("instance", "4.0.1")
    predicting, *readable = statement["rest"][0]["resource"]
    definition = server.client.get("/fhir/OperationDefinition/predict").json()
    assert predicting["operation"][0]["definition"] == definition["url"]
    assert PREDICT == f"/fhir/{predicting['type']}/${definition['code']}"  # noqa: SIM300
    for kind in (resource["type"] for resource in readable):
        for id_ in ["predict"] if kind == "OperationDefinition" else catalog.tasks:
            resource = server.client.get(f"/fhir/{kind}/{id_}").json()
            assert (resource["resourceType"], resource["id"]) == (kind, id_)
            assert_valid(resource)


def test_a_sites_own_task_gives_a_valid_form(catalog):
    example = catalog.task("glaucoma")
    field = {"name": "x", "label": "", "unit": "per field", "min": 0, "max": 1e12, "whole": True}
    choice = {"name": "y", "label": "Y", "categories": {"x": [], " two  words ": []}}
    task = type(example)(name="1_own", title="", classes=["x", "z"], fields=[field, choice])
    for resource in (conformance.questionnaire(task), conformance.code_system(task)):
        assert_valid(resource)
        assert conformance.task_name(resource["id"]) == task.name
    assert [c["code"] for c in resource["concept"]] == ["x", "y", "two words", "z"]


@pytest.mark.parametrize(
    ("method", "path", "more", "status"),
    [
        ("POST", PREDICT, {"content": b"<Bundle/>"}, 400),
        ("POST", PREDICT, {"content": b" " * (8 * 2**20 + 1)}, 413),
        ("POST", PREDICT, {"json": RECORD}, 422),
        ("POST", PREDICT + "?task=glaucoma", {"json": patient()}, 422),
        ("POST", PREDICT + "?task=glaucoma", {"json": form({"a\0b": 1})}, 422),
        ("POST", PREDICT + "?task=glaucoma&as_of=2026", {"json": RECORD}, 422),
        ("POST", PREDICT + "?task=glaucoma&model=none", {"json": RECORD}, 422),
        ("POST", PREDICT + "?task=glaucoma-staging", {"json": RECORD}, 422),
        ("GET", PREDICT, {}, 405),
        ("GET", "/fhir/Questionnaire/none", {}, 404),
        ("GET", "/fhir/Patient/1", {}, 404),
        ("GET", "/fhir/metadata", {"headers": {"via": "a proxy"}}, 403),
    ],
    ids=lambda value: "" if isinstance(value, dict) else None,
)
def test_every_error_is_a_valid_outcome(server, method, path, more, status):
    response = server.client.request(method, path, **more)
    assert (response.status_code, response.json()["resourceType"]) == (status, "OperationOutcome")
    assert response.headers["content-type"] == "application/fhir+json"
    assert_valid(response.json())


def examples(folder):
    found = sorted(outside_file("CLINFER_STANDARDS_DIR", folder).glob("*.json"))
    assert found
    return {path.name: json.loads(path.read_bytes()) for path in found}


def test_each_of_hl7s_examples_is_skipped_with_a_reason_or_refused(server):
    for name, example in (examples("fhir-r4") | examples("eyecare")).items():
        for task in ("glaucoma", "mammographic-mass"):
            assert Reply(server.client, example, task).refusal, name
            reply = Reply(server.client, bundle(example), task)
            accounted = example["resourceType"] in ("Patient", "BodyStructure")
            assert len(reply.issues) > 1 or reply.refusal != ["too_few_features"] or accounted, name
        assert_valid(reply.body)


def test_hl7s_eye_examination_is_used_but_for_its_unsigned_mean_deviation(server):
    reply = Reply(server.client, bundle(*examples("eyecare").values()), as_of="2013-12-31")
    assert reply.inputs == {
        "right": {"iop": 25.4, "psd": 4.5, "age": 54},
        "left": {"iop": 26, "psd": 4.8, "age": 54},
    }
    assert reply.codes() == ["sign_unknown", "sign_unknown", "not_read"]
    assert_valid(reply.body)


@pytest.mark.parametrize("route", [PREDICT, "/cds-services/{service}"])
def test_the_examples_in_openapi_are_stored_as_made_up(server, route):
    operation = server.client.get("/openapi.json").json()["paths"][route]["post"]
    [content] = operation["requestBody"]["content"].values()
    url, query = route.format(service="glaucoma"), {"task": "glaucoma"} if route == PREDICT else {}
    assert content["examples"]
    for example in content["examples"].values():
        answer = server.client.post(url, json=example["value"], params=query).json()
        id_ = answer["entry"][0]["resource"]["id"] if query else answer["cards"][0]["uuid"]
        assert server.client.get(f"/predictions/{id_}").json()["example"]
