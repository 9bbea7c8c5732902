"""Bounds the memory that large requests take, from parsing until their answers have been read."""

import asyncio

from app import limits
from app.http.connection import LimitedConnection
from app.http.problems import RETRY_SOON, Refusal


class HeavyWork:
    """Held while a large body is parsed and answered."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(2)

    async def __aenter__(self) -> None:
        await self._turns.acquire()
        if LimitedConnection.unread_bytes() > limits.MAX_UNREAD_BYTES:
            self._turns.release()
            message = "Too many large answers are waiting to be read. Try again shortly."
            raise Refusal.because(503, "busy", message, RETRY_SOON)

    async def __aexit__(self, *_: object) -> None:
        self._turns.release()
