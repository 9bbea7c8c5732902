"""Bounds the memory that large requests take, from parsing until their answers have been read."""

import asyncio
from typing import ClassVar

from app import limits
from models.errors import ClinferError


class BusyError(ClinferError):
    """There is no room for this request now. The same one may succeed shortly."""


class HeavyWork:
    """Held while a large body is parsed and answered."""

    backed_up: ClassVar[set[asyncio.WriteTransport]] = set()
    """This process's connections whose callers are behind in reading. Each lists itself."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(2)

    async def __aenter__(self) -> None:
        await self._turns.acquire()
        unread_bytes = sum(transport.get_write_buffer_size() for transport in self.backed_up)
        if unread_bytes > limits.MAX_UNREAD_BYTES:
            self._turns.release()
            raise BusyError("Too many large answers are waiting to be read. Try again shortly.")

    async def __aexit__(self, *_: object) -> None:
        self._turns.release()
