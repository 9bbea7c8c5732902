import json
import os
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from models.store.catalog import SHIPPED_MODELS, model_path
from tests.support.server import clinfer, eventually, serving

CASE = {"task": "mammographic-mass", "features": {"birads": 3, "age": 40, "shape": "oval"}}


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


def can_listen_on(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_workers_stop_when_their_parent_is_killed(tmp_path):
    with serving(tmp_path, "--workers", 2, env={"TMPDIR": str(tmp_path)}) as server:
        eventually(lambda: server.log.read_text().count("Loaded") == 2)
        pid = server.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        assert len(children) >= 2
        server.process.kill()
        try:
            eventually(lambda: not any(map(is_running, children)), seconds=30)
        finally:
            for child in filter(is_running, children):
                os.kill(int(child), signal.SIGKILL)
        assert can_listen_on(server.port)


@pytest.mark.parametrize("workers", [1, 2])
def test_it_serves_where_there_is_no_sighup(tmp_path, workers):
    (tmp_path / "sitecustomize.py").write_text("import signal\ndel signal.SIGHUP\n")
    with serving(tmp_path, "--workers", workers, env={"PYTHONPATH": str(tmp_path)}) as server:
        assert server.client.post("/predict", json=CASE).is_success


def said_at_start(folder, *arguments):
    with serving(folder, *arguments) as server:
        server.process.terminate()
        return server.process.stdout.read()


def test_it_says_where_the_trail_is_kept(tmp_path, postgres):
    assert str(tmp_path / "state" / "audit.db") in said_at_start(tmp_path)
    assert "The audit trail is off" in said_at_start(tmp_path, "--audit", "off")
    url = urlsplit(postgres.new_database())
    said = said_at_start(tmp_path, "--audit", url.geturl())
    assert f"PostgreSQL database {url.path[1:]}" in said
    assert url.password not in said
