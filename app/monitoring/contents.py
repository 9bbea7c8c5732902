"""Reads what a task's predictions hold: their values, and the gist of their answers.

That is half the work of a report, so on a long trail another process does it meanwhile.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.audit.db.database import Database
from app.audit.errors import AuditError
from app.audit.records import Filter, pages
from app.audit.store import Store
from app.monitoring.stored import Gist, Gists, checked_inputs, reading_records
from models.record import Ints
from models.tasks.task import Task
from models.tasks.validation import Validator

_LONG_TRAIL = 150_000


class ContentPage(NamedTuple):
    sequence: Ints
    gist: Ints
    values: NDArray[np.float32]


class StoredCases(NamedTuple):
    pages: list[ContentPage]
    gists: list[Gist]


@contextmanager
def read_meanwhile(store: Store, task: Task, through: int) -> Iterator[Callable[[], StoredCases]]:
    """Gives a function that waits for the contents of the records up to that number."""
    if through < _LONG_TRAIL or os.cpu_count() == 1:
        yield lambda: _read(store, task, through)
        return
    context = multiprocessing.get_context("spawn")  # A database connection does not survive a fork.
    incoming, outgoing = context.Pipe(duplex=False)
    job = (outgoing, store.database, task.model_dump_json(), through)
    child = context.Process(target=_read_and_send, args=job, daemon=True)
    with outgoing:
        child.start()
    try:
        yield lambda: _receive(incoming)
    finally:
        incoming.close()
        child.kill()
        child.join()


def _read(store: Store, task: Task, through: int) -> StoredCases:
    validator, gists, read = Validator(task), Gists(), []
    wanted, columns = Filter(kind="prediction", task=task.name), ("sequence", "input", "result")
    for rows in pages(store, wanted, through=through, columns=columns):
        sequences, inputs, results = zip(*rows, strict=True)
        values = checked_inputs(validator, inputs).values.astype(np.float32)
        read.append(ContentPage(np.array(sequences), np.array(gists.of(results), np.int32), values))
    return StoredCases(read, list(gists.numbers))


def _read_and_send(outgoing: Connection, database: Database, task: str, through: int) -> None:
    with suppress(BrokenPipeError, KeyboardInterrupt):  # Nobody is waiting any more.
        try:
            with reading_records(), Store(database, create=False) as store:
                contents = _read(store, Task.model_validate_json(task), through)
        except AuditError as error:
            outgoing.send(error)
            return
        outgoing.send((len(contents.pages), contents.gists))
        while contents.pages:  # One at a time, so that they are never in memory twice.
            outgoing.send(contents.pages.pop())


def _receive(incoming: Connection) -> StoredCases:
    try:
        if isinstance(first := incoming.recv(), AuditError):
            raise first
        count, gists = first
        return StoredCases([incoming.recv() for _ in range(count)][::-1], gists)
    except EOFError:
        raise AuditError("A process that read the trail has died. Is memory short?") from None
