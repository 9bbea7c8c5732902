"""Reads what a task's predictions hold: their values, and the gist of their answers.

That is most of the work of a report, so on a long trail another process does most of it meanwhile.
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
from app.audit.records import BEFORE_ANY, Filter, pages
from app.audit.store import Store
from app.audit.upkeep.verification import read_start
from app.monitoring.stored import Gist, Gists, checked_inputs, reading_records
from models.record import Floats, Ints
from models.tasks.task import Task
from models.tasks.validation import Validator

_LONG_TRAIL = 150_000
_SHARE_ELSEWHERE = 0.75
"""The first process also reads whose each record is. With this share, both end together."""


class ContentPage(NamedTuple):
    sequence: Ints
    gist: Ints
    probabilities: Floats
    values: NDArray[np.float32]


class StoredCases(NamedTuple):
    pages: list[ContentPage]
    gists: list[Gist]

    def followed_by(self, later: "StoredCases") -> "StoredCases":
        renumbered = [page._replace(gist=page.gist + len(self.gists)) for page in later.pages]
        return StoredCases(self.pages + renumbered, self.gists + later.gists)


@contextmanager
def read_meanwhile(store: Store, task: Task, through: int) -> Iterator[Callable[[], StoredCases]]:
    """Gives a function that waits for the contents of the records up to that number."""
    if through < _LONG_TRAIL or os.cpu_count() == 1:
        yield lambda: _read(store, task, BEFORE_ANY, through)
        return
    context = multiprocessing.get_context("spawn")  # A database connection does not survive a fork.
    incoming, outgoing = context.Pipe(duplex=False)
    split = through - int((through - read_start(store.database).sequence) * (1 - _SHARE_ELSEWHERE))
    job = (outgoing, store.database, task.model_dump_json(), split)
    child = context.Process(target=_read_and_send, args=job, daemon=True)
    with outgoing:
        child.start()

    def contents() -> StoredCases:
        later = _read(store, task, split, through)
        return _receive(incoming).followed_by(later)

    try:
        yield contents
    finally:
        incoming.close()
        child.kill()
        child.join()


def _read(store: Store, task: Task, after: int, through: int) -> StoredCases:
    validator, gists, read = Validator(task), Gists(), []
    wanted, columns = Filter(kind="prediction", task=task.name), ("sequence", "input", "result")
    for rows in pages(store, wanted, after=after, through=through, columns=columns):
        sequences, inputs, results = zip(*rows, strict=True)
        values = checked_inputs(validator, inputs).values.astype(np.float32)
        read.append(ContentPage(np.array(sequences), *gists.of(results, task.classes), values))
    return StoredCases(read, list(gists.numbers))


def _read_and_send(outgoing: Connection, database: Database, task: str, through: int) -> None:
    with suppress(BrokenPipeError, KeyboardInterrupt):  # Nobody is waiting any more.
        try:
            with reading_records(), Store(database, create=False) as store:
                contents = _read(store, Task.model_validate_json(task), BEFORE_ANY, through)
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
