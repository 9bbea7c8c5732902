"""Starts a server on one core, checks its answers, and loads it from the other with wrk."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.serving.contenders import QUIET, TASK
from models.tasks.validation import Validator
from tests.support.data import as_cases
from tests.support.server import environment
from training.data.public import load_public

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
SHARE_HIDDEN = 0.1
# On rows that the model has seen. It tells a working model from a miswired one, and no more.
LEAST_AUC = {
    "breast-recurrence": 0.6,
    "breast-prognosis": 0.65,
    "mammographic-mass": 0.8,
}


@dataclass
class Cohort:
    cases: list
    labels: np.ndarray
    least_auc: float


@cache
def cohort(task=TASK, count=4000):
    """Real rows, shuffled, each with gaps of its own."""
    data, generator = load_public(task), np.random.default_rng(1)
    data = data.rows(generator.integers(len(data.labels), size=2 * count))
    values = np.where(generator.random(data.values.shape) < SHARE_HIDDEN, np.nan, data.values)
    kept = np.flatnonzero(Validator(data.task).scorable(~np.isnan(values)))[:count]
    return Cohort(as_cases(data.task, values[kept]), data.labels[kept], LEAST_AUC.get(task, 0.85))


def client_of(server):
    url = f"http://127.0.0.1:{server.port}"
    return httpx.Client(base_url=url, headers=server.headers, timeout=60)


def on_cores(cores, command):
    return ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]


@contextmanager
def started(server, cores=(SERVER_CORE,)):
    """Gives the process, and the seconds from its launch to its first answer."""
    body = server.single.request(cohort().cases[:1])
    with (server.folder / "log").open("wb") as log, client_of(server) as client:
        launched = time.perf_counter()
        process = subprocess.Popen(
            on_cores(cores, server.command),
            cwd=server.folder,
            env=environment(QUIET | server.env),
            stdout=log,
            stderr=log,
        )
        try:
            while not _answers(client, server.single.path, body):
                if process.poll() is not None or time.perf_counter() > launched + 120:
                    raise SystemExit(f"{server.name} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.01)
            yield process, time.perf_counter() - launched
        finally:
            for pid in _family(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.wait()


def _answers(client, path, body):
    with suppress(httpx.TransportError):
        return client.post(path, json=body).is_success
    return False


def _family(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [pid, *(member for child in children for member in _family(child))]


def memory_mb(pid):
    """Resident memory of a process and its descendants."""
    files = [Path(f"/proc/{member}/statm") for member in _family(pid)]
    pages = sum(int(file.read_text().split()[1]) for file in files)
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def check_answers(server, route, patients, size=1):
    count = max(size, 300)
    with client_of(server) as client:
        risks = [
            risk
            for start in range(0, count, size)
            for risk in route.risks(
                client.post(route.path, json=route.request(patients.cases[start : start + size]))
                .raise_for_status()
                .json()
            )
        ]
    auc = roc_auc_score(patients.labels[:count], risks)
    if auc < patients.least_auc:
        raise SystemExit(f"{server.name} gives wrong answers: the AUC is {auc:.2f}.")


def run_wrk(server, route, patients, seconds, connections=32, size=1):
    """Cases a second, and the 99th percentile of latency in milliseconds."""
    bodies = server.folder / "bodies"
    groups = [patients.cases[start : start + size] for start in range(0, len(patients.cases), size)]
    lines = [json.dumps(route.request(group), separators=(",", ":")) for group in groups]
    bodies.write_text("\n".join(lines))
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s"]
    for name, value in {"Content-Type": "application/json", **server.headers}.items():
        command += ["-H", f"{name}: {value}"]
    command += ["--timeout", "30s", "-s", Path(__file__).with_suffix(".lua")]
    command += [f"http://127.0.0.1:{server.port}{route.path}", "--", bodies, route.marker]
    command = on_cores([CLIENT_CORE], [*command, random.randrange(10**12)])
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    result = json.loads(printed.splitlines()[-1])
    if result["failed"] or not result["requests"]:
        raise SystemExit(f"{server.name} failed {result['failed']} requests to {route.path}.")
    time.sleep(0.2)  # Requests that wrk left in flight must not run into the next round.
    return result["requests"] * size / result["seconds"], result["p99_ms"]
