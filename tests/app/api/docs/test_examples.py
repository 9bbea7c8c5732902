"""Every example in the OpenAPI document, against a running server."""

import json

import pytest
from jsonschema import Draft202012Validator

from tests.support.clinic import visits
from tests.support.openapi import examples_in, operations_of
from tests.support.server import serving

# The standards give these routes' shapes, and their schemas' own examples fill them in.
OUTLINED = ("/fhir", "/cds-services")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("examples")) as running:
        yield running


@pytest.fixture(scope="module")
def document(server):
    return server.client.get("/openapi.json").json()


@pytest.fixture(scope="module")
def operations(document):
    return operations_of(document)


@pytest.fixture(scope="module")
def answers(server, operations):
    """What each route says to its first example, on a new site."""
    made_up = operations["predict"].send(server.client).json()["id"]
    return {id_: it.send(server.client, prediction=made_up) for id_, it in operations.items()}


def check(document, schema, value):
    Draft202012Validator({**schema, "components": document["components"]}).validate(value)


def outline(value):
    """Its keys, at every depth."""
    if isinstance(value, dict):
        return {key: outline(member) for key, member in value.items()}
    return [outline(item) for item in value[:1]] if isinstance(value, list) else None


def test_every_route_has_an_example_that_works_as_it_stands(server, document, operations, answers):
    made_up = answers["predict"].json()["id"]
    for operation in operations.values():
        assert operation.bodies, operation.id
        if operation.id == "acknowledge_alarm":  # It needs an alarm, and has a test below.
            continue
        for body in operation.bodies:
            response = operation.send(server.client, body, prediction=made_up)
            assert response.status_code == 200, (operation.id, response.text)
            assert '"errors"' not in response.text, operation.id
            if "json" in response.headers["content-type"]:
                check(document, operation.response(200)["schema"], response.json())
    assert answers["predict_file"].headers["x-rows-failed"] == "0"
    assert answers["preview_file"].json()["questions"] == []
    monitoring = server.client.get("/tasks/glaucoma/monitoring").json()
    assert (monitoring["predictions"], monitoring["cases_with_outcome"]) == (0, 0)


def test_every_cds_service_scores_the_example(server, operations, answers):
    services = [service["id"] for service in answers["discover_services"].json()["services"]]
    [parameter] = operations["call_service"].described["parameters"]
    assert examples_in(parameter) == services
    for service in services:
        cards = operations["call_service"].send(server.client, service=service).json()["cards"]
        assert any(": estimated " in card["summary"] for card in cards), service


def test_each_response_is_shown_as_the_server_gives_it(document, operations, answers):
    for operation in operations.values():
        if operation.path.startswith(OUTLINED):
            continue
        content, answer = operation.response(200), answers[operation.id]
        assert "example" in content, operation.id
        if isinstance(example := content["example"], str):
            assert example.splitlines()[0] in answer.text.splitlines(), operation.id
            continue
        check(document, content["schema"], example)
        if operation.id == "list_tasks":
            assert example["tasks"] == [operations["get_task"].response(200)["example"]]
        elif operation.id == "get_session":
            assert example.keys() == answer.json().keys()
        elif operation.id != "acknowledge_alarm":
            assert outline(example) == outline(answer.json()), operation.id
    shown = operations["preview_file"].response(200)["example"]["columns"]
    assert shown == answers["preview_file"].json()["columns"][: len(shown)]


def test_each_error_is_shown_as_the_server_gives_it(server, document, operations, tmp_path):
    for operation in operations.values():
        for status in operation.described["responses"].keys() - {"200"}:
            check(
                document,
                operation.response(status)["schema"],
                operation.response(status)["example"],
            )

    def compare(client, operation_id, status, *body, **changes):
        response = operations[operation_id].send(client, *body, **changes)
        assert response.json() == operations[operation_id].response(status)["example"]

    case = json.loads(operations["predict"].bodies[0])
    case["features"]["iop"] = 240
    hook = json.loads(operations["call_service"].bodies[0])
    del hook["prefetch"]["observations"]
    client = server.client
    compare(client, "predict", 400, "x")
    compare(client, "predict_fhir", 400, "x")
    compare(client, "predict_file", 400, headers={"content-type": "multipart/form-data"})
    compare(client, "predict", 403, headers={"x-forwarded-for": "127.0.0.1"})
    compare(client, "get_prediction", 404)
    compare(client, "get_task", 404, task="x")
    compare(client, "call_service", 404, service="x")
    compare(client, "acknowledge_alarm", 404)
    compare(client, "call_service", 412, json.dumps(hook))
    compare(client, "predict", 413, " " * 300_000)
    compare(client, "predict", 422, json.dumps(case))
    compare(client, "predict_file", 422, task="x")
    compare(client, "write_profile", 431, headers={"x-long": "x" * 70_000})
    with serving(tmp_path, "--audit", "off") as guarded:
        compare(guarded.client, "search_predictions", 409)
        key = {"x-api-key": guarded.add_key("pacs")}
        compare(guarded.client, "predict", 401)
        compare(guarded.client, "post_outcomes", 403, headers=key)
        compare(guarded.client, "get_monitoring", 403, headers=key)


def test_an_alarm_is_acknowledged_as_shown(tmp_path, operations):
    cases = visits(520)
    for case in cases[500:]:
        del case["features"]["psd"]
    acknowledge = operations["acknowledge_alarm"]
    with serving(tmp_path) as server:
        server.client.post("/predict/batch", json={"task": "glaucoma", "cases": cases})
        [alarm] = operations["get_monitoring"].send(server.client).json()["alarms"]
        body = json.loads(acknowledge.bodies[0]) | {"alarm": alarm["id"]}
        signed = acknowledge.send(server.client, json.dumps(body)).json()
    assert signed.keys() == acknowledge.response(200)["example"].keys()


def test_task_is_always_a_list(operations, catalog):
    parameters = [it for op in operations.values() for it in op.described.get("parameters", [])]
    lists = [it["schema"]["enum"] for it in parameters if it["name"] == "task"]
    assert lists
    assert all(offered == [*catalog.tasks] for offered in lists)


def test_a_field_starts_with_its_label_and_offers_every_value(server, document, catalog):
    schemas = document["components"]["schemas"]
    for task in (task for task in catalog.tasks.values() if catalog.models[task.name]):
        features = schemas[f"{task.name.title().replace('-', '')}Features"]
        for field in task.inputs:
            assert features["properties"][field.name]["description"].startswith(field.label)
            for word in (*field.categories, *field.qualified):
                check(document, features, task.example | {field.name: word})
    assert "4A" in str(schemas["MammographicMassFeatures"]["properties"]["birads"]["anyOf"])
