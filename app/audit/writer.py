"""Stores whatever has queued up in one transaction, on a thread of its own (group commit)."""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple

from app.audit.db.database import Row
from app.audit.store import Store


class Job(NamedTuple):
    entries: Sequence[Row]
    model_files: Mapping[str, bytes]
    done: asyncio.Future[None]


class Writer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="audit-writer", daemon=True)
        self._thread.start()

    def submit(
        self, entries: Sequence[Row], model_files: Mapping[str, bytes]
    ) -> asyncio.Future[None]:
        done = self._loop.create_future()
        self._queue.put(Job(entries, model_files, done))
        return done

    async def close(self, timeout: float) -> None:
        """Finish what is queued."""
        self._queue.put(None)
        await asyncio.to_thread(self._thread.join, timeout)

    def _run(self) -> None:
        while True:
            waiting = [self._queue.get()]
            while not self._queue.empty():
                waiting.append(self._queue.get())
            self._write([job for job in waiting if job and not job.done.cancelled()])
            if None in waiting:
                return

    def _write(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        entries: list[Row] = []
        model_files: dict[str, bytes] = {}
        for job in jobs:
            entries += job.entries
            model_files.update(job.model_files)
        failure = None
        try:
            self._store.append(entries, model_files)
        except Exception as error:  # The callers get it; this thread must outlive it.
            failure = error
        with suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
            self._loop.call_soon_threadsafe(_settle, jobs, failure)
        if not failure:  # Its wait for the disk then passes while these callers are answered.
            self._store.database.flush_long_log()


def _settle(jobs: list[Job], failure: Exception | None) -> None:
    for job in jobs:
        if job.done.done():
            continue
        if failure:
            job.done.set_exception(failure)
        else:
            job.done.set_result(None)
