"""Every route, with every right, for keys and for people."""

from contextlib import ExitStack

import pytest
from fastapi.routing import iter_route_contexts

from app.application import create_app
from app.audit.store import open_store
from app.auth.keys import add_key
from app.auth.principal import Right
from app.runtime import Runtime
from app.settings import Settings
from tests.support.openapi import operations_of
from tests.support.server import eventually

PUBLIC, ANY_CALLER = "public", "any caller"
NEEDS = {
    "GET /": PUBLIC,
    "GET /docs": PUBLIC,
    "GET /docs/": PUBLIC,
    "GET /openapi.json": PUBLIC,
    "GET /health/live": PUBLIC,
    "GET /health/ready": PUBLIC,
    "GET /sign-in": PUBLIC,
    "GET /sign-in/start": PUBLIC,
    "GET /sign-in/callback": PUBLIC,
    "POST /sign-out": PUBLIC,
    "GET /session": ANY_CALLER,
    "GET /metrics": ANY_CALLER,
    "POST /predict": ANY_CALLER,
    "POST /predict/batch": ANY_CALLER,
    "POST /predict/file": ANY_CALLER,
    "POST /predict/file/preview": ANY_CALLER,
    "GET /predict/file/profile": ANY_CALLER,
    "POST /predict/file/profile": ANY_CALLER,
    "GET /predictions/{id}": ANY_CALLER,
    "POST /predictions/search": ANY_CALLER,
    "GET /tasks": ANY_CALLER,
    "GET /tasks/{task}": ANY_CALLER,
    "GET /tasks/{task}/template": ANY_CALLER,
    "GET /tasks/{task}/models/{model}": ANY_CALLER,
    "GET /tasks/{task}/models/{model}/report": ANY_CALLER,
    "POST /fhir/RiskAssessment/$predict": ANY_CALLER,
    "GET /fhir/metadata": ANY_CALLER,
    "GET /fhir/Questionnaire/{task}": ANY_CALLER,
    "GET /fhir/CodeSystem/{task}": ANY_CALLER,
    "GET /fhir/OperationDefinition/predict": ANY_CALLER,
    "GET /cds-services": ANY_CALLER,
    "POST /cds-services/{service}": ANY_CALLER,
    "POST /cds-services/{service}/feedback": ANY_CALLER,
    "POST /outcomes": Right.OUTCOMES,
    "GET /tasks/{task}/monitoring": Right.MONITORING,
    "GET /tasks/{task}/monitoring/report": Right.MONITORING,
    "POST /tasks/{task}/monitoring/acknowledge": Right.MONITORING,
}
PEOPLE = {None: "ada", Right.RECORDS: "bea", Right.OUTCOMES: "cem", Right.MONITORING: "dov"}


@pytest.fixture(scope="module")
def operations(shared_site):
    return operations_of(shared_site.replicas[0].client.get("/openapi.json").json())


@pytest.fixture(scope="module")
def callers(shared_site):
    """A client for each (kind, right)."""
    shared_site.provider.configure()
    clients = {}
    with ExitStack() as stack, open_store(shared_site.replicas[0].state, None) as store:
        for right in (None, *Right):
            key = add_key(store, f"with-{right}", rights=[right] if right else [])
            clients["key", right] = stack.enter_context(shared_site.browser())
            clients["key", right].headers["x-api-key"] = key
            clients["person", right] = stack.enter_context(shared_site.browser())
            shared_site.sign_in(clients["person", right], PEOPLE[right])
        last = {"x-api-key": key}
        eventually(
            lambda: all(
                it.client.get("/session", headers=last).is_success for it in shared_site.replicas
            )
        )
        yield clients


def try_each(client, operations):
    """Whether each documented route let the caller in, or else its status."""
    own = operations["predict"].send(client).json().get("id", "none")
    statuses = {
        f"{it.method} {it.path}": it.send(client, prediction=own).status_code
        for it in operations.values()
    }
    # To be told that there is no such alarm is to have been let in.
    if statuses[route := "POST /tasks/{task}/monitoring/acknowledge"] == 404:
        statuses[route] = 200
    return statuses


def test_every_route_is_listed(tmp_path):
    policy = tmp_path / "sign-in.toml"
    policy.write_text('issuer = "https://localhost"\nclient_id = "c"\ngroups = { a = [] }')
    runtime = Runtime(Settings(tmp_path, sign_in=policy, public_url="http://localhost"))
    try:
        routes = list(iter_route_contexts(create_app(runtime)._routes.routes))
    finally:
        runtime.close()
    served = {f"{method} {it.path}" for it in routes for method in it.methods or ["any"]}
    assert {route for route in served if not route.startswith("any /static/")} == NEEDS.keys()


def test_a_stranger_gets_only_the_public_routes(visitor, operations):
    for route, need in NEEDS.items():
        method, path = route.split()
        assert (visitor.request(method, path).status_code == 401) == (need != PUBLIC), route
    documented = {f"{it.method} {it.path}" for it in operations.values()}
    assert {need for route, need in NEEDS.items() if route not in documented} == {PUBLIC}


@pytest.mark.parametrize("right", [None, *Right])
@pytest.mark.parametrize("kind", ["key", "person"])
def test_a_right_opens_its_own_routes_and_no_others(callers, operations, kind, right):
    client = callers[kind, right]
    statuses = try_each(client, operations)
    allowed = (PUBLIC, ANY_CALLER, right)
    assert statuses == {route: 200 if NEEDS[route] in allowed else 403 for route in statuses}

    other = callers["person" if kind == "key" else "key", None]
    theirs = operations["predict"].send(other).json()["id"]
    newest = client.post("/predictions/search", json={"limit": 1}).json()["results"][0]["id"]
    read = client.get(f"/predictions/{theirs}").is_success
    assert read == (newest == theirs) == (right == Right.RECORDS)


def test_with_no_key_and_no_provider_a_local_caller_has_every_right(server, operations):
    assert set(try_each(server.client, operations).values()) == {200}
    assert server.client.get("/session").json()["rights"] == sorted(Right)
