import pytest

CASE = {"task": "glaucoma", "features": {"age": 60, "md": -8}}


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/predict", CASE),
        ("POST", "/predict", {}),
        ("POST", "/predict/batch", {"task": "glaucoma", "cases": []}),
        ("GET", "/fhir/metadata", None),
        ("GET", "/health/live", None),
        ("GET", "/nothing", None),
    ],
)
def test_no_response_is_cached_or_sniffed(server, method, path, body):
    headers = server.client.request(method, path, json=body).headers
    assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")
    assert headers["x-request-id"]


@pytest.mark.parametrize(
    ("path", "media_type"),
    [
        ("/fhir", "application/fhir+json"),
        ("/fhir/nothing", "application/fhir+json"),
        ("/fhirst", "application/problem+json"),
        ("/cds-services/a/b/c", "application/problem+json"),
    ],
)
def test_a_refusal_is_in_the_format_of_the_paths_protocol(server, path, media_type):
    response = server.client.get(path)
    assert response.status_code == 404
    assert response.headers["content-type"].startswith(media_type)


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("/predict?model=additive", "unexpected_query"),
        ("/predict/batch?explain", "unexpected_query"),
        ("/cds-services/glaucoma?model=additive", "unknown_parameter"),
        ("/fhir/RiskAssessment/$predict?task=glaucoma&task=glaucoma", "unknown_parameter"),
    ],
)
def test_a_stray_query_is_refused(server, target, code):
    response = server.client.post(target, json=CASE)
    assert response.status_code == 422
    assert f'"{code}"' in response.text


def test_a_prediction_has_the_same_headers_whether_or_not_the_connection_stays_open(server):
    kept = server.client.post("/predict", json=CASE)
    closed = server.client.post("/predict", json=CASE, headers={"connection": "close"})
    assert {*kept.headers, "connection"} == {*closed.headers} > {"date", "content-type"}
    assert kept.json()["probabilities"] == closed.json()["probabilities"]
