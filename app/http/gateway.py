"""What every request passes through: an id, access, limits, errors, logs and metrics.

It is plain ASGI, and hands POST /predict straight to its handler, because FastAPI's routing and
dependency solving cost more than the prediction does.
"""

import itertools
import secrets
from time import perf_counter

from fastapi import FastAPI
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.api.predictions import predict_one
from app.auth.access import Headers, is_public
from app.core.service import Call
from app.http.problems import RETRY_SOON, Refusal, error_response
from app.runtime import Runtime

_CLIENT_LEFT = 499
_JSON = (b"content-type", b"application/json")
_PRIVATE = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


class Gateway:
    def __init__(self, api: FastAPI, runtime: Runtime) -> None:
        self.api = api
        self._runtime = runtime
        self._max_in_flight = runtime.settings.max_in_flight
        self._in_flight = 0
        self._bytes_in_flight = 0
        self._request_ids = map(f"{secrets.token_hex(6)}-{{:x}}".format, itertools.count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.api(scope, receive, send)
        started, runtime, path = perf_counter(), self._runtime, scope["path"]
        request_id = next(self._request_ids)
        route, caller, reserved = "other", None, 0
        self._in_flight += 1
        try:
            if is_public(path):
                status = await self._forward(self.api, scope, receive, send, request_id)
            else:
                route = path if path in limits.MAX_BODY_BYTES else route
                headers = dict(scope["headers"])
                caller = await runtime.access.caller(scope, headers, route)
                reserved = self._admit(scope, headers)
                body = await _read_body(receive, reserved)
                call = Call(caller, path, body, perf_counter())
                if scope["query_string"] and path in ("/predict", "/predict/batch"):
                    message = "This route takes no query. Put task, model and explain in the body."
                    raise Refusal.because(422, "unexpected_query", message)
                if path == "/predict" and scope["method"] == "POST":
                    status = 200
                    await _send_json(send, await predict_one(runtime, call), request_id)
                else:
                    scope["call"] = call
                    status = await self._forward(self.api, scope, receive, send, request_id)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        except Exception as error:
            response = error_response(error, path, request_id)
            status = await self._forward(response, scope, receive, send, request_id)
        finally:
            self._in_flight -= 1
            self._bytes_in_flight -= reserved
        if "route" in scope:
            route = scope["route"].path  # The template: a path can hold a caller's text.
        return runtime.monitor.note((request_id, route, status, caller, perf_counter() - started))

    def _admit(self, scope: Scope, headers: Headers) -> int:
        """Sets aside room for the body, and says how many bytes."""
        limit = limits.MAX_BODY_BYTES.get(scope["path"], limits.MAX_OTHER_BODY_BYTES)
        size = limit if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))
        if size > limit:
            raise _too_large(limit)
        # Single cases are small, and are not turned away because large bodies fill the room.
        crowded = size > limits.MAX_BODY_BYTES["/predict"] and (
            self._bytes_in_flight + size > limits.MAX_BYTES_IN_FLIGHT
        )
        if crowded or self._in_flight > self._max_in_flight:
            message = "Too many requests are in flight. Try again shortly."
            raise Refusal.because(503, "busy", message, RETRY_SOON)
        self._bytes_in_flight += size
        return size

    @staticmethod
    async def _forward(
        app: ASGIApp, scope: Scope, receive: Receive, send: Send, request_id: str
    ) -> int:
        """Lets `app` respond, and gives the status that it sent."""
        status = _CLIENT_LEFT

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = int(message["status"])
                own = message.get("headers", [])
                message["headers"] = [*own, *_PRIVATE, (b"x-request-id", request_id.encode())]
            await send(message)

        await app(scope, receive, send_with_headers)
        return status


async def _read_body(receive: Receive, limit: int) -> bytes:
    chunks, size = [], 0
    while (message := await receive())["type"] == "http.request":
        chunks.append(chunk := message.get("body", b""))
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit)
        if not message.get("more_body"):
            return b"".join(chunks)
    raise ClientDisconnect


async def _send_json(send: Send, body: bytes, request_id: str) -> None:
    headers = [
        _JSON,
        (b"content-length", b"%d" % len(body)),
        (b"x-request-id", request_id.encode()),
    ]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _too_large(limit: int) -> Refusal:
    return Refusal.because(413, "body_too_large", f"Send at most {limit:,} bytes to this route.")
