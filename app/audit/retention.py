"""Applies a retention period by cutting the oldest records off the chain."""

from itertools import takewhile
from typing import NamedTuple

from app.audit.chain import SEQUENCE, Row, digested
from app.audit.entry import event, now_us
from app.audit.errors import AuditError
from app.audit.records import Filter, moment, pages
from app.audit.store import Store, extend
from app.audit.verification import Report, read_start


class Purged(NamedTuple):
    removed: int
    held: int  # Old enough, but behind a newer record in the chain.


def purge(
    store: Store, before_us: int, actor: str, *, dry_run: bool = False, force: bool = False
) -> Purged:
    """Remove records from the start up to the first that is not older than `before_us`.

    Each page goes in a short transaction with its own purge record, so the service keeps
    answering and the trail verifies wherever this is interrupted.
    """
    if before_us > now_us():
        raise AuditError("The time to purge up to is in the future.")
    start = read_start(store.database)
    removed = 0
    for rows in pages(store):
        old = list(takewhile(lambda row: _is_older(row[1], before_us), rows))
        if old:
            report = Report(start, start)
            report.walk(old)
            if report.problems and not force:
                raise AuditError(
                    f"{report.problems[0]} Purging it would hide that, so {removed} records were "
                    "purged and no more. Look into it with `audit verify`, then add --force."
                )
            if not dry_run:
                _cut(store, old, report, before_us, actor)
            start, removed = report.end, removed + len(old)
        if len(old) < len(rows):
            break
    if removed and not dry_run:
        store.database.scrub()
    old_pages = pages(store, Filter(until_us=before_us), after=start.sequence)
    return Purged(removed, held=sum(map(len, old_pages)))


def _is_older(time_us: object, before_us: int) -> bool:
    # An edit can leave anything in SQLite's column. The walk then reports it.
    return not isinstance(time_us, int) or time_us < before_us


def _cut(store: Store, rows: list[Row], report: Report, before_us: int, actor: str) -> None:
    details = {
        "before": moment(before_us),
        "removed": report.records,
        "through": str(report.end),
        "problems": report.problems,
    }
    with store.database.transaction() as connection:
        if read_start(connection) != report.start:
            raise AuditError("Another purge is running. Let it finish.")
        span = rows[0][SEQUENCE], rows[-1][SEQUENCE]
        connection.run("DELETE FROM audit_records WHERE sequence BETWEEN ? AND ?", *span)
        extend(connection, digested([event("purge", actor, details)]))
