"""The child process that reads the trail for a server: one job in, one result out."""

import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from app.audit.chain import SEQUENCE
from app.audit.entry import now_us
from app.audit.records import Filter
from app.audit.search import newest
from app.audit.store import Store, open_store, read_head
from app.monitoring.report import Scope, check, monitor
from app.monitoring.state import keep_check, read_check
from models.errors import ClinferError
from models.monitoring.document import Monitoring
from models.tasks.task import Task


@dataclass(frozen=True)
class ReportJob:
    state: Path
    url: str | None = field(repr=False)
    tasks: list[str]
    """Each as JSON."""
    scope: Scope | None
    """Of a report on the one task. None only brings every task's alarms up to date."""


def work(job: ReportJob) -> Monitoring | None:
    tasks = list(map(Task.model_validate_json, job.tasks))
    with open_store(job.state, job.url, create=False) as store:
        if job.scope:
            return monitor(store, tasks[0], job.scope)[0]
        failures = []
        for task in tasks:
            try:
                _refresh(store, task)
            except ClinferError as error:  # One task's damaged record must not silence the rest.
                failures.append(error)
        if failures:
            raise failures[0]
    return None


def _refresh(store: Store, task: Task) -> None:
    began_us, through = now_us(), read_head(store.database).sequence
    if not (last_records := newest(store, Filter(task=task.name), 1)):
        return
    last = read_check(store, task.name)
    if last_records[0][SEQUENCE] > last.through:
        check(store, task, Scope())
    else:
        keep_check(
            store, task.name, last.model_copy(update={"time_us": began_us, "through": through})
        )


def main() -> None:
    with suppress(AttributeError):  # Windows has no such call.
        os.nice(19)
    result: Monitoring | ClinferError | None
    try:
        result = work(pickle.load(sys.stdin.buffer))
    except ClinferError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    main()
