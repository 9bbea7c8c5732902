"""Bytes on a socket to a real server, as callers of every age and manner send them."""

import asyncio
import json
import re
import socket
import struct
from functools import partial

import pytest
import uvicorn
from starlette.responses import Response
from uvicorn.server import ServerState

from app import limits
from app.http.connection import HttpConnection
from tests.support.server import eventually, serving

CASE = {"task": "glaucoma", "features": {"age": 60, "md": -8}}
BODY = json.dumps(CASE).encode()
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
CHUNKED = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n"


def post(headers=b"", version=b"1.1"):
    start = b"POST /predict HTTP/%b\r\nHost: localhost\r\n" % version
    return b"%b%bContent-Length: %d\r\n\r\n%b" % (start, headers, len(BODY), BODY)


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


def statuses(server, sent, half_close=False):
    """Of every response, until the server closes."""
    with connect(server) as connection:
        connection.sendall(sent)
        if half_close:
            connection.shutdown(socket.SHUT_WR)
        received = b"".join(iter(lambda: connection.recv(2**16), b""))
    return [int(status) for status in re.findall(rb"HTTP/1\.1 (\d{3}) ", received)]


LAST = post(b"Connection: close\r\n")
HUGE_HEADER = b"X-Padding: %b\r\n" % (b"x" * 100_000)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        pytest.param(post(H2C) + post(H2C) + LAST, [200] * 3, id="h2c"),
        pytest.param(post(b"Connection: upgrade, close\r\nUpgrade: websocket\r\n"), [200], id="ws"),
        pytest.param(
            CHUNKED + H2C + b"\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY) + LAST,
            [200, 200],
            id="h2c in chunks",
        ),
        pytest.param(b"CONNECT localhost:1 HTTP/1.1\r\n\r\n", [400], id="connect"),
        pytest.param(b"nonsense\r\n\r\n", [400], id="malformed"),
        pytest.param(post() * 2 + b"nonsense\r\n\r\n", [200, 200, 400], id="then a bad head"),
        pytest.param(post() + CHUNKED + b"\r\nzz\r\n", [200, 400], id="then a bad body"),
        pytest.param(CHUNKED + b"\r\nzz\r\n", [400], id="a bad body"),
        pytest.param(post(HUGE_HEADER, b"1.0"), [431], id="a huge header"),
        pytest.param(post(b"a: b\r\n" * 12_000, b"1.0"), [431], id="many headers"),
        pytest.param(post() + post(HUGE_HEADER, b"1.0"), [200, 431], id="then a huge header"),
        pytest.param(
            post(b"X: %b\r\n" % (b"x" * (limits.MAX_HEAD_BYTES - 99)), b"1.0"),
            [200],
            id="just fits",
        ),
        pytest.param(CHUNKED + b"\r\n0\r\n" + HUGE_HEADER * 9, [431], id="endless trailers"),
    ],
)
def test_each_request_in_one_write_gets_its_own_response(server, sent, expected):
    assert statuses(server, sent) == expected


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        pytest.param(post(version=b"1.0"), [200], id="1.0"),
        pytest.param(post() * 3, [200] * 3, id="pipelined"),
        pytest.param(post() + post()[:-5], [200], id="the last cut short"),
        pytest.param(post()[:-5], [], id="cut short"),
    ],
)
def test_a_caller_that_closes_its_sending_half_is_answered(server, sent, expected):
    assert statuses(server, sent, half_close=True) == expected


def test_a_body_that_comes_after_an_upgrade_offer_is_read(server):
    with connect(server) as connection:
        connection.sendall(post(H2C + b"Expect: 100-continue\r\n").removesuffix(BODY))
        assert connection.recv(99).startswith(b"HTTP/1.1 100")
        connection.sendall(BODY)
        assert connection.recv(99).startswith(b"HTTP/1.1 200")


def test_a_request_that_stalls_behind_a_whole_one_times_out(tmp_path):
    with serving(tmp_path, "--request-timeout", 0.5) as server:
        assert statuses(server, post() + post()[:20]) == [200, 408]


def test_callers_that_leave_are_logged_as_499_with_no_error(tmp_path):
    def reset(connection):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with serving(tmp_path) as server:
        with connect(server) as connection:  # This one is surely in flight when it leaves.
            connection.sendall(post(b"Expect: 100-continue\r\n").removesuffix(BODY))
            connection.recv(99)
            reset(connection)
        for attempt in range(200):
            with connect(server) as connection:
                connection.sendall(post() * (1 + attempt % 3))
                if attempt % 2:
                    reset(connection)
        assert server.client.post("/predict", json=CASE).is_success
        eventually(lambda: server.metric("clinfer_requests_total", status="499"))
    lines = list(map(json.loads, server.log.read_text().splitlines()))
    assert [line for line in lines if line["level"] == "error"] == []
    assert {line["status"] for line in lines if "status" in line} == {200, 499}


def test_a_connection_outlives_a_slow_answer_and_is_closed_once_it_is_idle():
    idle_seconds = 0.05

    async def slow_app(scope, receive, send):
        await asyncio.sleep(4 * idle_seconds)
        await Response("answered")(scope, receive, send)

    async def scenario():
        config = uvicorn.Config(slow_app, timeout_keep_alive=idle_seconds, log_config=None)
        connection = partial(HttpConnection, config, ServerState(), {}, timeout_seconds=600)
        loop = asyncio.get_running_loop()
        async with await loop.create_server(connection, "127.0.0.1", 0) as listener:
            reader, writer = await asyncio.open_connection(*listener.sockets[0].getsockname())
            writer.write(post())
            received = await asyncio.wait_for(reader.read(), 60)  # Until the server closes.
            writer.close()
        return received

    assert asyncio.run(scenario()).endswith(b"answered")
