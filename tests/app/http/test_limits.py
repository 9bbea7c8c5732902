import json
import socket
import time
from contextlib import ExitStack

import pytest

from app import limits
from tests.support.server import eventually, serving

NUCLEI_FIELDS = ["smoothness_mean", "symmetry_mean", "concavity_mean", "area_se", "texture_se"]
HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n"


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


@pytest.mark.parametrize(
    ("route", "body", "code"),
    [
        ("/predict", b" " * (limits.MAX_PREDICT_BYTES + 1), "body_too_large"),
        ("/predict", [b" " * 100_000] * 3, "body_too_large"),
        ("/predict", b"[" * (limits.MAX_JSON_DEPTH + 2), "too_deep"),
        ("/predict/batch", b"[" + b"[]," * 600_000 + b"1]", "too_many_values"),
        (
            "/predict/batch",
            b'{"task":"glaucoma","cases":[%b1]}' % (b"1," * 10_000),
            "too_many_cases",
        ),
    ],
    ids=["size", "size in chunks", "depth", "values", "cases"],
)
def test_past_a_size_limit(server, route, body, code):
    response = server.client.post(route, content=body)
    assert (response.status_code, response.json()["errors"][0]["code"]) == (413, code)


def test_a_huge_body_is_refused_before_it_is_sent(server):
    with connect(server) as connection:
        connection.sendall(HEAD.replace(b"100", b"9" * 12))
        assert connection.recv(99).startswith(b"HTTP/1.1 413")


def test_endless_headers_are_cut_off(server):
    with connect(server) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * limits.MAX_HEAD_BYTES)
        assert connection.recv(99).startswith(b"HTTP/1.1 431")


def test_slow_senders_are_dropped_and_idle_ones_kept(tmp_path):
    with serving(tmp_path, "--request-timeout", 1) as server, ExitStack() as stack:
        idle, silent, mid_head, mid_body = (stack.enter_context(connect(server)) for _ in range(4))
        ask = b"HEAD /static/docs/start.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
        idle.sendall(ask)
        mid_head.sendall(HEAD[:20])
        mid_body.sendall(HEAD + b"{")
        assert idle.recv(9999).startswith(b"HTTP/1.1 200")
        assert mid_head.recv(99).startswith(b"HTTP/1.1 408")
        assert mid_body.recv(99).startswith(b"HTTP/1.1 408")
        assert silent.recv(99) == b""
        idle.sendall(ask)
        assert idle.recv(99).startswith(b"HTTP/1.1 200")


def test_too_many_in_flight_are_refused_until_some_leave(tmp_path):
    with serving(tmp_path, "--max-in-flight", 3) as server:
        with ExitStack() as stack:
            for _ in range(3):
                stack.enter_context(connect(server)).sendall(HEAD)
            eventually(lambda: server.client.get("/tasks").status_code == 503)
            assert server.client.get("/tasks").headers["retry-after"] == "1"
            assert server.client.get("/health/live").is_success
        eventually(lambda: server.client.get("/tasks").is_success)


def test_callers_that_do_not_read_their_answers_are_refused_and_then_dropped(tmp_path):
    case = {"features": dict.fromkeys(NUCLEI_FIELDS, 0.1)}
    sent = {"task": "breast-nuclei", "cases": [case] * limits.MAX_BATCH_CASES}
    body = json.dumps(sent).encode()
    request = HEAD.replace(b"/predict", b"/predict/batch").replace(b"100", b"%d" % len(body)) + body

    def status(connection):
        connection.sendall(request)
        return connection.recv(12)[-3:]

    with serving(tmp_path, "--audit", "off") as server, ExitStack() as stack:
        assert b"503" in (status(stack.enter_context(connect(server))) for _ in range(30))
        assert server.client.post("/predict", json={"task": "breast-nuclei", **case}).is_success
    with serving(tmp_path, "--request-timeout", 1) as server, connect(server) as deaf:
        assert status(deaf) == b"200"
        time.sleep(4)  # Twice the patience, and more: reading any sooner would keep it open.
        assert not b"".join(iter(lambda: deaf.recv(2**20), b"")).endswith(b"]}")
