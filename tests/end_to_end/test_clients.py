"""The clients that integrators really use: the JDK's, curl, and one generated from the schema."""

import io
import json
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from app.api.docs.requests import PLACEHOLDER_ID
from tests.support.openapi import examples_in
from tests.support.server import serving

CASE = {"task": "glaucoma", "features": {"age": 60, "md": -8}}


def output(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program} on PATH")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_jdks_own_client_gets_predictions(server):
    source = Path(__file__).with_name("Predict.java")
    lines = output("java", source, f"{server.url}/predict", json.dumps(CASE)).splitlines()
    assert [json.loads(line).get("class") for line in lines] == ["glaucoma"] * 2


def test_curl_may_offer_http2(server):
    options = ["--silent", "--noproxy", "*", "--http2", "--data", json.dumps(CASE)]
    assert json.loads(output("curl", *options, f"{server.url}/predict")).get("class") == "glaucoma"


def test_the_schema_names_a_server_only_by_its_whole_address(server, tmp_path):
    assert "servers" not in server.client.get("/openapi.json").json()
    with serving(tmp_path, "--public-url", "https://clinic.invalid/clinfer/") as public:
        servers = public.client.get("/openapi.json").json()["servers"]
    assert servers == [{"url": "https://clinic.invalid/clinfer"}]


def test_a_generated_client_can_call_every_route(server, tmp_path, monkeypatch):
    schema = server.client.get("/openapi.json").json()
    (tmp_path / "openapi.json").write_text(json.dumps(schema))
    (tmp_path / "config.yml").write_text("post_hooks: []")
    output(
        "openapi-python-client",
        *("generate", "--fail-on-warning", "--meta", "none", "--path", tmp_path / "openapi.json"),
        *("--config", tmp_path / "config.yml", "--output-path", tmp_path / "generated"),
    )
    monkeypatch.syspath_prepend(tmp_path)
    models, types = import_module("generated.models"), import_module("generated.types")
    modules = {path.stem: path.parent.name for path in tmp_path.glob("generated/api/*/*.py")}
    operations = {
        it["operationId"]: it for path in schema["paths"].values() for it in path.values()
    }
    statuses = {}

    def example(operation):
        [content] = operations[operation]["requestBody"]["content"].values()
        return json.loads(json.dumps(examples_in(content)[0]).replace(PLACEHOLDER_ID, answer.id))

    def call(operation, **arguments):
        module = import_module(f"generated.api.{modules[operation]}.{operation}")
        if "requestBody" in operations[operation] and "body" not in arguments:
            body_class = module.sync_detailed.__annotations__["body"]
            arguments["body"] = body_class.from_dict(example(operation))
        response = module.sync_detailed(client=client, **arguments)
        assert response.parsed is not None, (operation, response.content)
        statuses[operation] = response.status_code
        return response.parsed

    with import_module("generated").Client(server.url, raise_on_unexpected_status=True) as client:
        refusal = call("get_task", task="none")
        assert refusal.errors[0].code == "unknown_task"
        features = models.GlaucomaFeatures(age=60, md=-8)
        request = models.GlaucomaRequest.from_dict(CASE | {"explain": True})
        answer = call("predict", body=request)
        assert (answer.class_, request.features) == ("glaucoma", features)
        assert call("get_prediction", id=answer.id).result.probabilities == answer.probabilities
        cases = [{"features": CASE["features"]}, {"features": {"age": -1}}]
        batch = models.GlaucomaBatch.from_dict({"task": "glaucoma", "cases": cases})
        good, bad = call("predict_batch", body=batch).results
        assert (good.class_, bad.errors[0].code) == ("glaucoma", "out_of_range")
        table = b"age,iop,md,psd,ght,cct,rnfl_sit_mean\n60,20,-8,7,,540,70\n"
        task = models.PredictFileTask.GLAUCOMA
        scored = call("predict_file", task=task, body=types.File(io.BytesIO(table)))
        assert "glaucoma" in scored.splitlines()[1]

        # Any other route: its own example as the body, and these for its parameters.
        values = {"task": task, "service": "glaucoma", "model": models.PredictFileModel.ADDITIVE}
        for operation in sorted(operations.keys() - statuses.keys() | {"get_task"}):
            names = {it["name"] for it in operations[operation].get("parameters", [])}
            arguments = {name: values[name] for name in names & values.keys()}
            content = operations[operation].get("requestBody", {}).get("content", {})
            if file := content.get("application/octet-stream"):
                arguments["body"] = types.File(io.BytesIO(file["example"].encode()))
            call(operation, **arguments)
    assert statuses == dict.fromkeys(operations, 200) | {"acknowledge_alarm": 404}  # There is none.
