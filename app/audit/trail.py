"""Gives the service the store's work as coroutines that end in bounded time."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

from app.audit.chain import SEQUENCE
from app.audit.db.database import Row
from app.audit.errors import AuditError, AuditUnavailableError
from app.audit.index import extend_index
from app.audit.records import Filter, find_record, for_caller
from app.audit.refusals import Refusals
from app.audit.search import newest
from app.audit.store import Store
from app.audit.writer import Writer

__all__ = ["AuditUnavailableError", "Trail"]

DEADLINE_SECONDS = 8.0
SLICE_ROWS = 256
TICK_SECONDS = 0.25
IDLE_PROBE_SECONDS = 2.0
# More than a usual group, so that a disk with a few free bytes does not count as recovered.
_RECOVERY_BYTES = 256 * 1024
_INDEX_PAUSE_SECONDS = 0.002  # In which waiting predictions get the writers' lock.
# For callers. The cause, which names paths and hosts, goes to the log.
_UNAVAILABLE = "The audit trail is unavailable, so the request was not answered. Try again soon."

T = TypeVar("T")

logger = logging.getLogger("clinfer.audit")


class Trail:
    """Use it from one event loop, between `start` and `close`."""

    def __init__(self, store: Store, enabled: bool) -> None:
        self.store = store
        self.enabled = enabled
        self.healthy = True
        self._writer: Writer | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._refusals = Refusals()
        self._last_write = monotonic()

    async def start(self) -> None:
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="audit")
        if self.enabled:
            self._writer = Writer(self.store)
            self._watcher = asyncio.create_task(self._watch())

    async def close(self) -> None:
        """Store what is waiting. The store itself stays open."""
        if self._watcher:
            self._closing.set()
            await self._watcher
        if writer := self._writer:
            with suppress(AuditUnavailableError):
                await self.record(self._refusals.take(math.inf))
            self._writer = None
            await writer.close(DEADLINE_SECONDS)
        await asyncio.to_thread(self._threads.shutdown, wait=self.healthy, cancel_futures=True)

    async def record(self, entries: Sequence[Row], model_files: Mapping[str, bytes] = {}) -> None:
        """Return once the entries are durable, or raise AuditUnavailableError.

        Each is an Entry, or a plain tuple of all its fields, which is quicker to make.
        """
        if not self.enabled:
            return
        # In slices, so that single predictions get their turn in between.
        for start in range(0, len(entries), SLICE_ROWS):
            if not self.healthy or self._writer is None:
                raise AuditUnavailableError(_UNAVAILABLE)
            written = self._writer.submit(entries[start : start + SLICE_ROWS], model_files)
            await self._bounded(written, vital=True)
            self._last_write = monotonic()

    async def get(
        self, id: str, caller: str | None, kind: str = "prediction"
    ) -> dict[str, Any] | None:
        """That caller's own record, or anyone's for None. Another's seems not to exist."""
        return await self.ask(_get, self.store, id, caller, kind) if self.enabled else None

    async def search(
        self, wanted: Filter, limit: int = 50, after: str | None = None
    ) -> list[dict[str, Any]] | None:
        """The newest matching records, or those that come after the prediction with that id.

        None if the filter's caller has no such prediction.
        """
        return await self.ask(_search, self.store, wanted, limit, after) if self.enabled else []

    async def claim_token(self, issuer: str, jti: str, expires: float) -> bool:
        return await self.ask(self.store.claim_token, issuer, jti, expires)

    def note_refused_key(self, route: str, client: str, revoked_name: str | None = None) -> None:
        """Count a refusal, to be recorded shortly. The key itself is never stored."""
        self._refusals.note(route, client, revoked_name)

    async def ask(self, function: Callable[..., T], *arguments: object) -> T:
        """Run a short piece of work on the store, in a thread."""
        if not self.healthy:
            raise AuditUnavailableError(_UNAVAILABLE)
        work = self._threads.submit(function, *arguments)
        return await self._bounded(asyncio.wrap_future(work), vital=False)

    async def _bounded(self, work: Awaitable[T], *, vital: bool) -> T:
        """When vital work fails, everything is refused at once until a probe succeeds."""
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                return await work
        except (AuditError, TimeoutError) as error:
            if self.healthy:
                logger.error("%s", str(error) or "The audit trail's database does not answer.")
                self.healthy = not vital
            raise AuditUnavailableError(_UNAVAILABLE) from None

    async def _watch(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), TICK_SECONDS)
                return
            with suppress(AuditUnavailableError):
                if not self.healthy:
                    await self._probe(_RECOVERY_BYTES)
                    logger.warning("The audit trail is available again.")
                    self.healthy = True
                elif monotonic() > self._last_write + IDLE_PROBE_SECONDS:
                    await self._probe(8)
                await self.record(self._refusals.take(monotonic()))
                await self._extend_index()

    async def _extend_index(self) -> None:
        """For up to a tick, so that a long backlog takes turns with the other chores."""
        until = monotonic() + TICK_SECONDS
        while await self.ask(extend_index, self.store) and monotonic() < until:
            await asyncio.sleep(_INDEX_PAUSE_SECONDS)

    async def _probe(self, size: int) -> None:
        work = self._threads.submit(self.store.probe, size)
        await self._bounded(asyncio.wrap_future(work), vital=True)
        self._last_write = monotonic()


def _get(store: Store, id: str, caller: str | None, kind: str) -> dict[str, Any] | None:
    row = find_record(store, id, caller, kind)
    return for_caller(row) if row else None


def _search(
    store: Store, wanted: Filter, limit: int, after: str | None
) -> list[dict[str, Any]] | None:
    before = None
    if after is not None:
        if not (last_shown := find_record(store, after, wanted.caller)):
            return None
        before = last_shown[SEQUENCE]
    return [for_caller(row) for row in newest(store, wanted, limit, before)]
