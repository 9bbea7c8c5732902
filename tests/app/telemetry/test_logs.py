import json
import logging

from app.telemetry.logs import JsonFormatter
from tests.support.server import clinfer, serving

CASE = {"task": "mammographic-mass", "features": {"birads": 3, "age": 40, "shape": "oval"}}


def test_a_planted_marker_reaches_no_log_metric_or_error(tmp_path):
    word, number = "MARKER", "73.19731"
    with serving(tmp_path) as server:
        client = server.client
        good = CASE | {"reference": word, "features": {"birads": 4, "age": number}}
        assert client.post("/predict", json=good).is_success
        bad = {"birads": number, "age": word, "shape": word, "margin": [word], "density": number}
        table = f"birads,age,shape\n{number},{word},{word},{word}\n".encode("utf-16")[:-1]
        resource = {"resourceType": word, "entry": word, "hook": word, "context": number}
        refusals = [
            client.post("/predict", json={"task": word, "model": word, "explain": word}),
            client.post("/predict", json=CASE | {"model": word, "features": bad}),
            client.post("/predict", content=f'{{"{word}": 1, "{word}": {number}}}'),
            client.post("/predict", content=f'{{"age": {number}{word}}}'),
            client.post(
                "/predict/batch", json={"task": CASE["task"], "cases": [{"features": bad}]}
            ),
            client.post(f"/predict/file?task={word}", content=table),
            client.post("/fhir/RiskAssessment/$predict?task=glaucoma", json=resource),
            client.post(f"/cds-services/{word}", json=resource),
            client.get(f"/tasks/{word}", headers={"x-request-id": word}),
            client.get(f"/predictions/{word}?{word}"),
            client.get(f"/static/docs/{word}"),
            client.get(f"/{word}", headers={"authorization": f"Bearer {word}"}),
        ]
        assert all(400 <= r.status_code < 500 or "errors" in r.text for r in refusals)
        seen = [response.text for response in (*refusals, client.get("/metrics"))]
    log = server.log.read_text()
    assert [text for text in (*seen, log) if word in text or number in text] == []
    logged = {line.get("request_id") for line in map(json.loads, log.splitlines())}
    assert {response.headers["x-request-id"] for response in refusals} <= logged
    assert number in clinfer("audit", "export", "--state", server.state).stdout


def test_an_unexpected_error_is_logged_without_its_text(caplog):
    try:
        float("".join(["MAR", "KER"]))
    except ValueError:
        logging.getLogger("test").exception("It failed.")
    line = JsonFormatter().format(caplog.records[0])
    assert json.loads(line)["exception"] == "ValueError"
    assert "MARKER" not in line
