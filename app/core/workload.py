"""Keeps large requests from crowding out small ones, in time and in memory."""

import asyncio
from typing import ClassVar

from app import limits
from models.errors import ClinferError

# A single case takes this many turns of the loop, from its socket to the trail or from there back.
_TURNS_FOR_A_CASE = 4


async def give_way() -> None:
    """Await it between slices of long work. With one turn, each step of a case would wait anew."""
    for _ in range(_TURNS_FOR_A_CASE):
        await asyncio.sleep(0)


class BusyError(ClinferError):
    """There is no room for this request now. The same one may succeed shortly."""


class HeavyWork:
    """Held while a large body is parsed and answered. It bounds the memory that they take."""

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
