"""Limits that uvicorn lacks: a head's size, and the time to send a request or read its answer."""

import asyncio
import math
from http import HTTPStatus
from typing import Any, ClassVar, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app import limits
from app.http.cork import Cork
from app.http.problems import RETRY_SOON, Refusal, problem_response

_LINGER_SECONDS = 1


class LimitedConnection(HttpToolsProtocol):
    _backed_up: ClassVar[dict["LimitedConnection", asyncio.TimerHandle]] = {}

    def __init__(self, *args: Any, patience: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._patience = patience
        self._clock: asyncio.TimerHandle | None = None
        self._between_requests = False
        self._head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._cork = Cork(transport)
        self.transport = cast(asyncio.Transport, self._cork)
        if len(self.connections) > limits.MAX_CONNECTIONS:
            self._refuse(Refusal.because(503, "busy", "Too many connections.", RETRY_SOON))
        else:
            self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        self._stop_watching_reader()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        """Linger: a proxy may be writing a request on this connection, and cannot send it twice."""
        self.retire(within=0)
        self.loop.call_later(_LINGER_SECONDS, super().shutdown)

    @classmethod
    def unread_bytes(cls) -> int:
        return sum(connection.transport.get_write_buffer_size() for connection in cls._backed_up)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_reader(math.inf)

    def resume_writing(self) -> None:
        self._stop_watching_reader()
        super().resume_writing()

    def _watch_reader(self, unread_before: float) -> None:
        """Drop a caller that has stopped reading. One that reads slowly is let be."""
        unread = self.transport.get_write_buffer_size()
        if unread < unread_before:
            self._backed_up[self] = self.loop.call_later(self._patience, self._watch_reader, unread)
        else:
            self.transport.abort()

    def _stop_watching_reader(self) -> None:
        if watch := self._backed_up.pop(self, None):
            watch.cancel()

    def data_received(self, data: bytes) -> None:
        self._between_requests = False
        cycle = self.cycle
        super().data_received(data)
        if self._between_requests:  # The usual case, which needs no clock.
            return
        self._start_clock()
        if self.cycle is cycle and (cycle is None or cycle.scope is not self.scope):
            self._head_bytes += len(data)
            if self._head_bytes > limits.MAX_HEAD_BYTES:
                message = f"Send at most {limits.MAX_HEAD_BYTES:,} bytes of URL and headers."
                self._refuse(Refusal.because(431, "head_too_large", message))

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._between_requests, self._head_bytes = True, 0
        if self._clock:
            self._stop_clock()

    def on_response_complete(self) -> None:
        self._cork.flush()
        super().on_response_complete()

    def _start_clock(self) -> None:
        self._clock = self._clock or self.loop.call_later(self._patience, self._time_out)

    def _stop_clock(self) -> None:
        if self._clock:
            self._clock.cancel()
            self._clock = None

    def _time_out(self) -> None:
        message = f"Send the whole request within {self._patience:g} seconds."
        self._refuse(Refusal.because(408, "request_timeout", message))

    def _refuse(self, refusal: Refusal) -> None:
        if self.transport.is_closing():
            return
        answered = self.cycle and self.cycle.scope is self.scope and self.cycle.response_started
        # A connection that has sent nothing yet would take a response as the answer to its first.
        if not answered and (self.scope or refusal.status != HTTPStatus.REQUEST_TIMEOUT):
            response = problem_response(refusal)
            status = f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}".encode()
            head = [status, *map(b": ".join, response.raw_headers), b"connection: close"]
            self.transport.write(b"\r\n".join([*head, b"", response.body]))
        self.transport.close()
