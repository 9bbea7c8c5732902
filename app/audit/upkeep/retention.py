"""Applies a retention period by cutting the oldest records off the chain."""

from typing import NamedTuple

from app.audit.chain import ERASED, SEQUENCE
from app.audit.db.database import Row
from app.audit.entry import event, now_us
from app.audit.errors import AuditError
from app.audit.index import drop_purged
from app.audit.records import BEFORE_ANY, DAY_US, moment, pages
from app.audit.store import Store, extend
from app.audit.upkeep.verification import Verification, read_start, recorded_erasures


class Purged(NamedTuple):
    removed: int
    held: int  # Old enough, but behind a newer record in the chain.


def purge(
    store: Store, before_us: int, actor: str, *, dry_run: bool = False, force: bool = False
) -> Purged:
    """Remove the records at the start of the chain that were written before `before_us`.

    Each page goes in a short transaction with its own purge record, so the service keeps
    answering and the trail verifies wherever this is interrupted.
    """
    if before_us > now_us():
        raise AuditError("The time to purge up to is in the future.")
    start = read_start(store.database)
    last_expired, held = _find_expired(store, before_us)
    removed = 0
    erasures: set[int] = set()
    for rows in pages(store, through=last_expired):
        report = Verification(start, start)
        report.walk(rows)
        if not erasures.issuperset(report.erased):
            erasures |= recorded_erasures(store, after=report.erased[0])
            report.check_erased(erasures)
        if report.problems and not force:
            raise AuditError(
                f"{report.problems[0]} Purging it would hide that, so {removed} records were "
                "purged and no more. Look into it with `audit verify`, then add --force."
            )
        if not dry_run:
            _cut(store, rows, report, before_us, actor)
        start, removed = report.end, removed + len(rows)
    if removed and not dry_run:
        store.database.tidy()
    return Purged(removed, held)


def _find_expired(store: Store, before_us: int) -> tuple[int, int]:
    """The number of the last record to remove, and how many old ones stay behind it.

    A record was written before all that follow it. So where old records follow newer ones, a clock
    was wrong: ahead for those, or behind for these. A date in the future is the wrong one.
    Otherwise the old records are believed once they cover more days than the newer ones do, and
    only if they take up from the date that the trail had reached.
    """
    now = now_us()
    last_expired, held = BEFORE_ANY, 0
    reached_day = BEFORE_ANY
    newer_days: set[int] = set()
    older_days: set[int] = set()
    for rows in pages(store, columns=("kind", "time_us", "sequence")):
        for kind, stored_time, sequence in rows:
            if kind == ERASED:  # It has no time, and goes with the next old record.
                continue
            # An edit can leave anything in SQLite's column. The walk then reports it.
            time_us = stored_time if isinstance(stored_time, int) else 0
            day = time_us // DAY_US
            if time_us >= before_us:
                if time_us <= now + DAY_US:
                    newer_days.add(day)
                continue
            held += 1
            if newer_days and day >= reached_day - 1:
                older_days.add(day)
            if not newer_days or len(older_days) > len(newer_days):
                last_expired, held, reached_day = sequence, 0, day
                newer_days.clear()
                older_days.clear()
    return last_expired, held


def _cut(store: Store, rows: list[Row], report: Verification, before_us: int, actor: str) -> None:
    details = {
        "before": moment(before_us),
        "removed": report.records,
        "through": str(report.end),
        "problems": report.problems,
    }
    with store.database.transaction() as connection:
        if read_start(connection) != report.start:
            raise AuditError("Another purge is running. Let it finish.")
        numbers = rows[0][SEQUENCE], rows[-1][SEQUENCE]
        connection.run("DELETE FROM audit_records WHERE sequence BETWEEN ? AND ?", *numbers)
        drop_purged(connection, through=numbers[1])
        extend(connection, [event("purge", actor, details)])
