"""The servers under test: how each is installed, started, asked and understood."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from models.tasks.task import find_task
from tests.support.server import CLINFER, environment

ENVIRONMENTS = Path.home() / ".cache" / "clinfer-benchmark"
PEER_CODE = Path(__file__).parent / "peers"
TASK = "breast-nuclei"
FIELDS = find_task(TASK).field_names
PATIENT = "#" * 12  # load.lua puts a new id in its place each time.
QUIET = {
    "BENTOML_DO_NOT_TRACK": "True",
    "ORT_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
REQUIREMENTS = {
    "onnx": "fastapi uvicorn uvloop httptools onnxruntime==1.32.0 skl2onnx scikit-learn",
    "kserve": "kserve==0.21.0 scikit-learn",
    "mlserver": "mlserver==1.7.1 mlserver-sklearn==1.7.1 uvloop==0.21.0 httptools",
    "bentoml": "bentoml==1.4.40 scikit-learn uvloop httptools",
}


@dataclass
class Route:
    path: str
    request: Callable
    """From a list of named cases to a JSON body."""
    risks: Callable
    """From a JSON response to each case's probability of the positive class."""
    marker: str
    """Text that every good response holds."""


@dataclass
class Contender:
    name: str
    command: list
    port: int
    folder: Path
    single: Route
    batch: Route | None = None
    env: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _identified(features):
    return {"patient": PATIENT, "features": features}


def clinfer_route(task=TASK, model="additive", **extra):
    return Route(
        "/predict",
        lambda cases: {"task": task, "model": model, **_identified(cases[0]), **extra},
        lambda answer: [[*answer["probabilities"].values()][1]],
        '"probabilities"',
    )


def clinfer_server(name, folder, *flags, program=CLINFER):
    """With a key, metrics, request logs and review flags, as it is deployed."""
    folder.mkdir()
    port, state = free_port(), ["--state", folder / "state"]
    audit = flags[flags.index("--audit") :][:2] if "--audit" in flags else ()
    add_key = [program, "keys", "add", "benchmark", *state, *audit]
    key = subprocess.check_output(
        add_key, env=environment(), stderr=subprocess.DEVNULL, text=True
    ).strip()
    batch = Route(
        "/predict/batch",
        lambda cases: {"task": TASK, "cases": [*map(_identified, cases)]},
        lambda answer: [result["probabilities"]["malignant"] for result in answer["results"]],
        '"probabilities"',
    )
    command = [program, "serve", "--port", port, *state, *flags]
    return Contender(name, command, port, folder, clinfer_route(), batch, {}, {"X-API-Key": key})


def _installed(name, scratch):
    """The peer's programs, and a folder with its code and its fitted model."""
    venv, folder = ENVIRONMENTS / name, scratch / name
    quiet = ["--quiet", "--no-config"]
    if not venv.exists():
        subprocess.run(["uv", "venv", *quiet, "--python", sys.executable, venv], check=True)
    install = ["uv", "pip", "install", *quiet, "--compile-bytecode", "--python", venv]
    subprocess.run([*install, *REQUIREMENTS[name].split()], check=True)
    shutil.copytree(PEER_CODE, folder)
    programs = venv / "bin"
    subprocess.run([programs / "python", "fit.py"], cwd=folder, env=os.environ | QUIET, check=True)
    return programs, folder, free_port()


def _rows(cases):
    return [[case.get(name) for name in FIELDS] for case in cases]


def onnx(scratch):
    programs, folder, port = _installed("onnx", scratch)
    command = [programs / "uvicorn", "onnx_peer:app", "--port", port, "--no-access-log"]
    command += ["--no-proxy-headers", "--no-server-header"]
    single = Route(
        "/predict", lambda cases: {"features": cases[0]}, lambda a: [a["probability"]], "diagnosis"
    )
    batch = Route(
        "/predict/batch",
        lambda cases: {"cases": [{"features": case} for case in cases]},
        lambda answers: [answer["probability"] for answer in answers],
        "diagnosis",
    )
    env = {"FIELDS": ",".join(FIELDS)}
    return Contender("FastAPI + ONNX Runtime", command, port, folder, single, batch, env)


def kserve(scratch):
    programs, folder, port = _installed("kserve", scratch)
    route = Route(
        "/v1/models/wdbc:predict",
        lambda cases: {"instances": _rows(cases)},
        lambda answer: [row[1] for row in answer["predictions"]],
        "predictions",
    )
    command = [programs / "python", "kserve_peer.py", "--http_port", port]
    return Contender("KServe", command, port, folder, route)


def mlserver(scratch):
    programs, folder, port = _installed("mlserver", scratch)
    tensor = {"name": "x", "datatype": "FP64", "shape": [1, len(FIELDS)]}
    route = Route(
        "/v2/models/wdbc/infer",
        lambda cases: {
            "inputs": [tensor | {"data": _rows(cases)[0]}],
            "outputs": [{"name": "predict_proba"}],
        },
        lambda answer: answer["outputs"][0]["data"][1::2],
        "predict_proba",
    )
    settings = {
        "HOST": "127.0.0.1",
        "HTTP_PORT": port,
        "GRPC_PORT": free_port(),
        "METRICS_ENDPOINT": "",
        "PARALLEL_WORKERS": 0,
        "DEBUG": "false",
        "GZIP_ENABLED": "false",
    }
    env = {f"MLSERVER_{name}": str(value) for name, value in settings.items()}
    return Contender(
        "MLServer", [programs / "mlserver", "start", "."], port, folder, route, None, env
    )


def bentoml(scratch):
    programs, folder, port = _installed("bentoml", scratch)
    route = Route(
        "/predict", lambda cases: {"instances": _rows(cases)}, lambda a: [r[1] for r in a], "[["
    )
    command = [programs / "bentoml", "serve", "bentoml_peer:Wdbc", "--host", "127.0.0.1"]
    env = {"BENTOML_HOME": str(folder / "home")}
    return Contender("BentoML", [*command, "--port", port], port, folder, route, None, env)


MODEL_SERVERS = {"kserve": kserve, "mlserver": mlserver, "bentoml": bentoml}
