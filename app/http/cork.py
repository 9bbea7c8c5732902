"""Sends the head and body of a response in one system call, where uvicorn makes two."""

import asyncio
from collections.abc import Callable
from typing import Any


class Cork:
    """Stands in for a transport, and holds a successful response's head for the next write.

    It also drops what is written once the caller has gone, where uvloop would raise.
    """

    def __init__(self, transport: asyncio.Transport, on_dropped: Callable[[], None]) -> None:
        self._transport = transport
        self._on_dropped = on_dropped
        self._head = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self.is_closing():
            self._on_dropped()
        elif head := self._head:
            self._head = b""
            self._transport.writelines((head, data))
            if self.is_closing():
                self._on_dropped()
        elif data.startswith(b"HTTP/1.1 200"):
            self._head = data
        else:
            self._transport.write(data)

    def flush(self) -> None:
        """For a response that has no body."""
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()
