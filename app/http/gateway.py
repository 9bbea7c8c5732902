"""Gives every request an id, a principal, its limits, an error format, a log line and metrics.

The rules come from the adapter that the path belongs to. It is plain ASGI, and hands an adapter's
shortcuts (POST /predict) straight to their handlers, because FastAPI's routing and dependency
solving cost more than the prediction does.
"""

import asyncio
import itertools
import secrets
from contextlib import suppress
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.auth.access import Access, read_credentials
from app.auth.principal import Headers
from app.core.service import Call
from app.core.workload import BusyError
from app.http.adapter import Adapters
from app.http.connection import CALLER_LEFT, CONNECTION, PRIVATE_HEADERS, HttpConnection
from app.http.foreign import naming_foreign_body
from app.http.problems import Refusal, body_too_large, refusal_for
from app.telemetry.requests import RequestLog

_CALLER_LEFT_STATUS = 499  # As nginx logs it. It is never sent.
_PEEK_SECONDS = 0.1


class Gateway:
    def __init__(
        self,
        routes: ASGIApp,
        adapters: Adapters,
        access: Access,
        request_log: RequestLog,
        max_in_flight: int,
    ) -> None:
        self.access = access
        self._routes = routes
        self._adapters = adapters
        self._request_log = request_log
        self._max_in_flight = max_in_flight
        self._in_flight = 0
        self._bytes_in_flight = 0
        self._request_ids = map(f"{secrets.token_hex(6)}-{{:x}}".format, itertools.count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._routes(scope, receive, send)
        started, path, request_id = perf_counter(), scope["path"], next(self._request_ids)
        rules = self._adapters.for_path(path)
        adapter, route, shortcut = rules.adapter, rules.route, rules.shortcut
        caller, reserved_bytes, body = None, 0, b""
        self._in_flight += 1
        try:
            if rules.is_public:
                status = await _respond(self._routes, scope, receive, send, request_id)
            else:
                headers = dict(scope["headers"])
                credentials = read_credentials(headers, path, scope["client"][0])
                principal = await self.access.principal(credentials, adapter.authenticators, route)
                caller = principal.name
                reserved_bytes = self._admit(headers, rules.max_body_bytes)
                body = await _read_body(receive, reserved_bytes)
                call = Call(principal, path, body, perf_counter(), principal.user)
                if shortcut and scope["method"] == "POST" and not scope["query_string"]:
                    status, answer = 200, await shortcut(call)
                    if not scope[CONNECTION].send_json_at_once(send, answer, request_id):
                        response = Response(answer, media_type="application/json")
                        await _respond(response, scope, receive, send, request_id)
                else:
                    scope["call"] = call
                    status = await _respond(self._routes, scope, receive, send, request_id)
        except ClientDisconnect:
            status = _CALLER_LEFT_STATUS
        except Exception as error:
            refusal = await _explained(refusal_for(error, request_id), scope, receive, body)
            response = adapter.refusal_response(refusal)
            status = await _respond(response, scope, receive, send, request_id)
        finally:
            self._in_flight -= 1
            self._bytes_in_flight -= reserved_bytes
        del scope[CONNECTION]  # A reference cycle would keep the body until a collection.
        if "route" in scope:
            route = scope["route"].path
        if CALLER_LEFT in scope:
            status = _CALLER_LEFT_STATUS
        return self._request_log.note((request_id, route, status, caller, perf_counter() - started))

    def _admit(self, headers: Headers, limit: int) -> int:
        """Sets aside room for the body, and says how many bytes."""
        size = limit if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))
        if size > limit:
            raise body_too_large(limit)
        # Single cases are small, and are not turned away because large bodies fill the room.
        crowded = size > limits.MAX_PREDICT_BYTES and (
            self._bytes_in_flight + size > limits.MAX_BYTES_IN_FLIGHT
        )
        if crowded or self._in_flight > self._max_in_flight:
            raise BusyError("Too many requests are in flight. Try again shortly.")
        self._bytes_in_flight += size
        return size


async def _respond(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send, request_id: str
) -> int:
    """Lets `app` respond, with the headers that every response has. Gives the status."""
    status = _CALLER_LEFT_STATUS
    connection: HttpConnection = scope[CONNECTION]

    async def send_with_headers(message: Message) -> None:
        nonlocal status
        if message["type"] == "http.response.start":
            status = int(message["status"])
            headers = message.get("headers", [])
            already_set = {name for name, _ in headers}
            usual = [header for header in PRIVATE_HEADERS if header[0] not in already_set]
            message["headers"] = [*headers, *usual, (b"x-request-id", request_id.encode())]
        connection.notice_if_gone()
        await send(message)

    await app(scope, receive, send_with_headers)
    return status


async def _explained(refusal: Refusal, scope: Scope, receive: Receive, body: bytes) -> Refusal:
    """An image is refused for its size before it is read, so its start is looked at here."""
    headers = dict(scope["headers"])
    # To read from a caller who waits for leave to send would be to give that leave.
    if (
        refusal.status == 413
        and not body
        and b"content-length" in headers
        and b"expect" not in headers
    ):
        with suppress(TimeoutError):
            body = (await asyncio.wait_for(receive(), _PEEK_SECONDS)).get("body", b"")
    return naming_foreign_body(refusal, body, headers.get(b"content-type", b""))


async def _read_body(receive: Receive, limit: int) -> bytes:
    chunks, size = [], 0
    while (message := await receive())["type"] == "http.request":
        chunks.append(chunk := message.get("body", b""))
        if (size := size + len(chunk)) > limit:
            raise body_too_large(limit)
        if not message.get("more_body"):
            return b"".join(chunks)
    raise ClientDisconnect
