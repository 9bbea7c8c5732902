import json
import logging
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.telemetry.logs import JsonFormatter
from models.store.catalog import SHIPPED_MODELS, model_path
from tests.support.data import generated
from tests.support.models import quick_model
from tests.support.server import clinfer, eventually, serving
from training.packaging import write_model

CASE = {"task": "mammographic-mass", "features": {"birads": 3, "age": 40, "shape": "oval"}}


def total(server, name, **labels):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics_sum_over_workers(tmp_path):
    with serving(tmp_path, "--workers", 2) as server, ThreadPoolExecutor(8) as pool:
        eventually(lambda: server.log.read_text().count("Loaded") == 2)
        closing, workers, sent = {"connection": "close"}, set(), 0
        while len(workers) < 2:
            answers = pool.map(
                lambda _: server.client.post("/predict", json=CASE, headers=closing), range(40)
            )
            workers |= {answer.headers["x-request-id"].split("-")[0] for answer in answers}
            sent += 40
            assert sent < 4000
        eventually(
            lambda: total(server, "clinfer_predictions_total", **{"class": "benign"}) == sent
        )
        assert total(server, "clinfer_requests_total", route="/predict", status="200") == sent
        assert total(server, "clinfer_request_seconds_count", route="/predict") == sent
        assert total(server, "clinfer_review_flags_total", code="not_ruled_out") == sent
        eventually(lambda: total(server, "clinfer_imputed_fields_total") == 2 * sent)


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


@pytest.mark.parametrize("workers", [1, 2])
def test_models_are_swapped_and_rolled_back_with_no_failed_request(tmp_path, catalog, workers):
    folder, old = tmp_path / "models", tmp_path / "old"
    first, second = (quick_model(generated(catalog.task(CASE["task"]), seed=s)) for s in (1, 2))
    path = model_path(folder, CASE["task"], "additive")
    write_model(first, path)
    shutil.copytree(folder, old)
    versions, done = [], threading.Event()

    def keep_asking():
        while not done.wait(0.002):
            answer = server.client.post("/predict", json=CASE).raise_for_status()
            versions.append(answer.json()["model_version"])

    with (
        serving(tmp_path, "--models", folder, "--workers", workers) as server,
        ThreadPoolExecutor() as pool,
    ):
        eventually(lambda: server.log.read_text().count("Loaded") == workers)
        asking = pool.submit(keep_asking)
        try:
            eventually(lambda: versions)
            write_model(second, path)
            eventually(lambda: total(server, "clinfer_model_reloads_total") == workers)
            path.write_bytes(second.content[:-50])
            eventually(lambda: server.log.read_text().count(f"{path} cannot be") == workers)
            assert server.client.get("/health/ready").json() == {"status": "ok", "models": "stale"}
            assert versions[-1] == second.version
            server.process.send_signal(signal.SIGHUP)
            eventually(lambda: server.log.read_text().count(f"{path} cannot be") == 2 * workers)
            folder.rename(tmp_path / "bad")
            old.rename(folder)
            eventually(lambda: versions[-1] == first.version)
        finally:
            done.set()
        asking.result()
    assert set(versions) == {first.version, second.version}
    changes = clinfer("audit", "export", "--kind", "models_loaded", "--state", server.state).stdout
    assert second.version in changes


def test_a_damaged_model_stops_the_start(tmp_path):
    path = tmp_path / "additive.json"
    path.write_bytes(model_path(SHIPPED_MODELS, "glaucoma", "additive").read_bytes()[:999])
    done = clinfer("serve", "--port", 0, "--models", tmp_path, "--state", tmp_path / ".state")
    assert done.returncode == 1
    assert done.stderr.startswith(f"clinfer: {path} cannot be loaded: it is damaged")


def test_sigterm_lets_a_request_finish(tmp_path):
    body = json.dumps(CASE).encode()
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"

    def refuses_connections():
        try:
            return not httpx.get(f"{server.url}/health/live")
        except httpx.TransportError:
            return True

    with serving(tmp_path) as server, socket.create_connection(("127.0.0.1", server.port)) as call:
        call.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body))
        assert call.recv(99).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        eventually(refuses_connections)
        call.sendall(body)
        assert call.recv(99).startswith(b"HTTP/1.1 200")
        server.process.wait(60)
    assert '"prediction"' in clinfer("audit", "export", "--state", server.state).stdout


def test_serving_imports_no_heavy_library_and_opens_no_connection(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def spy(event, args):\n"
        "    if event in ('import', 'socket.connect', 'socket.sendto'):\n"
        "        print(event, args[0], file=sys.stderr)\n"
        "sys.addaudithook(spy)\n"
    )
    env = {"PYTHONPATH": str(tmp_path), "FASTAPI_OTEL_AUTO_CONFIGURE": "true"}
    with serving(tmp_path, env=env) as server:
        assert server.client.post("/predict", json=CASE | {"explain": True}).is_success
        assert server.client.get("/openapi.json").is_success
    events = set(server.log.read_text().splitlines())
    heavy = ("sklearn", "scipy", "joblib", "polars", "pandas", "psycopg", "jwt", "matplotlib")
    assert "import numpy" in events
    assert not events & {f"import {name}" for name in heavy}
    assert not [event for event in events if event.startswith("socket.")]
