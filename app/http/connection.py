"""One caller's connection: uvicorn's HTTP protocol, with the limits and the care that it lacks.

It bounds a head's size, and the time to send a request or to read its answer. It declines offers
to change protocol. However a connection ends, each request that arrived whole is answered first.
It leans on uvicorn's internals, so pyproject.toml bounds uvicorn's version.
"""

import asyncio
import math
from http import HTTPStatus
from itertools import chain
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from app import limits
from app.core.workload import HeavyWork
from app.http.problems import HEAD_TOO_LARGE, RETRY_SOON, Refusal, problem_response
from app.telemetry.logs import logger

CONNECTION = "clinfer.connection"
"""The key under which a request's scope holds its HttpConnection."""
CALLER_LEFT = "clinfer.caller_left"
"""A key of the scope of a request whose response could not be delivered."""
CALLER_FINISHED = "clinfer.caller_finished"
"""A key of the scope once the caller has closed its sending half, as it also does to cancel."""
PRIVATE_HEADERS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))

_JSON_RESPONSE = (
    b"HTTP/1.1 200 OK\r\n%bcontent-type: application/json\r\ncontent-length: %d\r\n"
    + b"".join(b"%b: %b\r\n" % header for header in PRIVATE_HEADERS)
    + b"x-request-id: %b\r\n\r\n%b"
)
_LINGER_SECONDS = 1
_HEADER_PUNCTUATION_BYTES = len(b": \r\n")
_NOT_HTTP = Refusal.because(400, "invalid_http", "The request is not well-formed HTTP/1.1.")


class HttpConnection(HttpToolsProtocol):
    """uvicorn calls a request with its response a cycle. `self.cycle` is the newest to arrive."""

    def __init__(self, *args: Any, timeout_seconds: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._timeout_seconds = timeout_seconds
        self._request_timer: asyncio.TimerHandle | None = None
        self._reader_timer: asyncio.TimerHandle | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._last_answered = self.loop.time()
        self._between_requests = False
        self._head_bytes = 0
        """Received since the last head ended or the last piece of a body came."""
        self._recent_bytes = 0
        """Received since the connection was last between requests. No head can be longer."""
        self._last_whole_request: object = None
        """Its scope."""
        self._answering: RequestResponseCycle | None = None
        self._last_words: bytes | None = None
        """Once no more requests are taken: what to write after the answers that are owed."""
        self._caller_has_finished = False

    # Opening and closing

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.client = self.client or ("", 0)  # One that left before it was accepted has none.
        if len(self.connections) > limits.MAX_CONNECTIONS:
            busy = Refusal.because(503, "busy", "Too many connections.", RETRY_SOON)
            self.transport.write(_as_http(busy))
            self.transport.close()
        else:
            self._start_request_timer()
            self._close_if_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_request_timer()
        self._stop_watching_reader()
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._answering:  # With pipelining, this is not the cycle that uvicorn tells.
            _abandon(self._answering)
        super().connection_lost(exc)

    def eof_received(self) -> bool:  # type: ignore[override]
        """A caller may close its sending half and still wait for its answers."""
        self._caller_has_finished = True
        if self._answering:
            cast(dict[str, object], self._answering.scope)[CALLER_FINISHED] = True
        self._take_no_more_requests()
        self._close_if_answered()
        return True

    def shutdown(self) -> None:
        """Linger: a proxy may be writing a request on this connection, and cannot send it twice."""
        self.retire(within=0)
        self.loop.call_later(_LINGER_SECONDS, super().shutdown)

    def _close_if_idle(self) -> None:
        """Looks now and then. uvicorn would set a timer, and cancel it, for every request."""
        seconds_left: float = self.timeout_keep_alive
        if not (self._answering or self._request_timer):
            seconds_left -= self.loop.time() - self._last_answered
        if seconds_left > 0:
            self._idle_timer = self.loop.call_later(seconds_left, self._close_if_idle)
        else:
            self.transport.close()

    def _refuse(self, refusal: Refusal) -> None:
        if self._last_words is None:
            self._take_no_more_requests(refusal)
            self._close_if_answered()

    def _take_no_more_requests(self, refusal: Refusal | None = None) -> None:
        """Gives up the request that is only partly here. `refusal` is its response."""
        if self._last_words is not None:
            return
        self._stop_request_timer()
        newest = self.cycle
        if newest and newest.scope is not self._last_whole_request:
            if newest.response_started:
                refusal = None
            elif newest is self._answering:
                _abandon(newest)
                self._answering = None
            else:
                self.pipeline.popleft()
        self._last_words = _as_http(refusal) if refusal else b""

    def _close_if_answered(self) -> None:
        if self._answering or self.transport.is_closing():
            return
        last_words, self._last_words = self._last_words, b""
        if last_words:
            self.transport.write(last_words)
        if self._caller_has_finished or not last_words:
            self.transport.close()
        elif not self.transport.is_closing():
            # To close on unread bytes would reset the connection, and could lose the refusal.
            self.transport.write_eof()
            self.flow.resume_reading()
            self.loop.call_later(_LINGER_SECONDS, self.transport.close)

    # Reading requests

    def data_received(self, data: bytes) -> None:
        if self._last_words is not None:
            return
        self._between_requests = False
        self._head_bytes += len(data)
        self._recent_bytes += len(data)
        try:
            self._parse(data)
        except httptools.HttpParserError:
            if self._last_words is None:
                logger.warning("A request was not well-formed HTTP.")
                self._refuse(_NOT_HTTP)
            return
        if self._between_requests and self.scope is self._last_whole_request:
            self._recent_bytes = 0  # The usual case, which needs no timer.
        elif self._head_bytes > limits.MAX_HEAD_BYTES:
            self._refuse(Refusal(431, [HEAD_TOO_LARGE]))
        else:
            self._start_request_timer()

    def _parse(self, data: bytes) -> None:
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                # The parser takes all after such a head for the new protocol, the body included.
                data = self._head_without_upgrade() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn.

    def _head_without_upgrade(self) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            raise httptools.HttpParserError
        headers = [b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version, b"".join(headers))

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if self._recent_bytes > limits.MAX_HEAD_BYTES and self._head_size() > limits.MAX_HEAD_BYTES:
            self._refuse(Refusal(431, [HEAD_TOO_LARGE]))
            raise httptools.HttpParserError  # The only way to stop the parser.
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def _head_size(self) -> int:
        header_bytes = sum(map(len, chain.from_iterable(self.headers)))
        return len(self.url) + header_bytes + _HEADER_PUNCTUATION_BYTES * len(self.headers)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_message_complete()
        # uvicorn stops reading after a large piece of a body, and would not see the caller leave.
        if self.flow.read_paused and self.cycle is self._answering:
            self.flow.resume_reading()
        self._between_requests, self._last_whole_request, self._head_bytes = True, self.scope, 0
        if self._request_timer:
            self._stop_request_timer()

    def _start_request_timer(self) -> None:
        if not self._request_timer:
            self._request_timer = self.loop.call_later(self._timeout_seconds, self._time_out)

    def _stop_request_timer(self) -> None:
        if self._request_timer:
            self._request_timer.cancel()
            self._request_timer = None

    def _time_out(self) -> None:
        if self.scope is self._last_whole_request:
            # No request has begun, and the caller would take a response as the answer to its next.
            self._take_no_more_requests()
            self._close_if_answered()
        else:
            message = f"Send the whole request within {self._timeout_seconds:g} seconds."
            self._refuse(Refusal.because(408, "request_timeout", message))

    # Writing answers

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        cycle.scope[CONNECTION] = self  # type: ignore[literal-required]
        super()._start_asgi_task(cycle, app)

    def notice_if_gone(self) -> None:
        """Call it before a write: uvloop raises between a reset and its `connection_lost`."""
        if self._answering and self.transport.is_closing():
            _abandon(self._answering)

    def send_json_at_once(self, send: object, body: bytes, request_id: str) -> bool:
        """Writes a whole 200 response, where uvicorn would check each header and write twice.

        False, with nothing written, unless the connection is ready, stays open afterwards, and
        `send` is uvicorn's own, with no middleware around it.
        """
        cycle, transport = self._answering, self.transport
        if not (cycle and cycle.keep_alive and send == cycle.send):
            return False
        if self.flow.write_paused or transport.is_closing():
            return False
        date = b"%b: %b\r\n" % cycle.default_headers[0] if cycle.default_headers else b""
        transport.write(_JSON_RESPONSE % (date, len(body), request_id.encode(), body))
        if transport.is_closing():
            _abandon(cycle)
        cycle.response_started = cycle.response_complete = True
        self.on_response_complete()
        return True

    def on_response_complete(self) -> None:
        self._answering, self._last_answered = None, self.loop.time()
        if self.transport.is_closing():
            return
        self.flow.resume_reading()
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
        if self._last_words is not None:
            self._close_if_answered()

    def pause_writing(self) -> None:
        super().pause_writing()
        HeavyWork.backed_up.add(self.transport)
        self._watch_reader(math.inf)

    def resume_writing(self) -> None:
        self._stop_watching_reader()
        super().resume_writing()

    def _watch_reader(self, unread_before: float) -> None:
        """Drop a caller that has stopped reading. One that reads slowly is let be."""
        unread = self.transport.get_write_buffer_size()
        if unread < unread_before:
            self._reader_timer = self.loop.call_later(
                self._timeout_seconds, self._watch_reader, unread
            )
        else:
            self.transport.abort()

    def _stop_watching_reader(self) -> None:
        HeavyWork.backed_up.discard(self.transport)
        if self._reader_timer:
            self._reader_timer.cancel()


def _abandon(cycle: RequestResponseCycle) -> None:
    """Wakes a request's handler with a disconnect, and discards what it sends."""
    cast(dict[str, object], cycle.scope)[CALLER_LEFT] = True
    cycle.disconnected, cycle.waiting_for_100_continue = True, False
    cycle.message_event.set()


def _as_http(refusal: Refusal) -> bytes:
    response = problem_response(refusal)
    status = f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}".encode()
    headers = [*response.raw_headers, *PRIVATE_HEADERS, (b"connection", b"close")]
    return b"\r\n".join([status, *map(b": ".join, headers), b"", response.body])
