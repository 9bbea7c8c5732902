"""Decides which of a case's outcomes counts: of those that are sent, and the one that stands."""

import datetime
from collections.abc import Mapping
from typing import Literal, TypedDict

from app.outcomes.matching import today
from app.outcomes.outcome import Outcome
from models.errors import Fault
from models.monitoring.horizon import DAYS_A_MONTH
from models.tasks.task import Task

Status = Literal[
    "recorded", "extended", "corrected", "unchanged", "withdrawn", "superseded", "example"
]


class StoredOutcome(TypedDict):
    label: str | None
    months: float | None
    date: str | None


_NO_OUTCOME = StoredOutcome(label=None, months=None, date=None)
_AFTER_THE_EVENT = Fault(
    "months",
    "second_event",
    "This case had an earlier event, and only the first counts. If that one is wrong, withdraw it.",
)


def row_that_counts(task: Task, rows: Mapping[int, Outcome]) -> int | None:
    """Of a table's rows for one case, which are in no order. None if they contradict each other."""
    months = {at: row.months for at, row in rows.items() if row.months is not None}
    if task.horizon_months and len(months) == len(rows):
        # They are one patient's history: visits with no event, and then perhaps events.
        events = [at for at in rows if rows[at].label == task.classes[1]]
        visits = [at for at in rows if at not in events]
        end = min(events, key=months.__getitem__) if events else max(visits, key=months.__getitem__)
        return end if all(months[at] <= months[end] for at in visits) else None
    last = max(rows, key=lambda at: rows[at].whose.date or "")
    # One with no date may be the latest.
    rivals = [row for row in rows.values() if row.whose.date in (None, rows[last].whose.date)]
    return last if all(row.agrees_with(rows[last]) for row in rivals) else None


def effect(
    task: Task, stored: list[StoredOutcome], outcome: Outcome, may_be_old: bool
) -> Status | Fault:
    """What `outcome` does to a case that has had these. A table's rows `may_be_old`."""
    standing = stored[-1] if stored else _NO_OUTCOME
    if outcome.label is None:
        return "unchanged" if standing["label"] is None else "withdrawn"
    if _repeats(outcome, standing):
        return "unchanged"
    if may_be_old and any(_repeats(outcome, earlier) for earlier in stored):
        return "superseded"
    if standing["label"] is None:
        return "recorded"
    if not task.horizon_months or outcome.months is None or standing["months"] is None:
        return "corrected"
    event_free, months_later = task.classes[0], outcome.months - standing["months"]
    days_later = _days_between(standing["date"], outcome.whose.date)
    if standing["label"] == event_free and months_later > 0:
        return "extended"
    if outcome.label == event_free and months_later < 0:  # An earlier visit, or a correction.
        is_late_news = may_be_old if days_later is None else days_later < 0
        return "superseded" if is_late_news else "corrected"
    keeps_step = days_later is not None and abs(days_later / DAYS_A_MONTH - months_later) <= 1
    is_later_visit = months_later > 1 and keeps_step  # Being well again undoes no event.
    return _AFTER_THE_EVENT if is_later_visit else "corrected"


def to_store(stored: list[StoredOutcome], outcome: Outcome, status: Status) -> StoredOutcome:
    """What a correction leaves out it does not take away, while the label stays."""
    keeps = status == "corrected" and outcome.label == stored[-1]["label"]
    kept = stored[-1] if keeps else _NO_OUTCOME
    return {
        "label": outcome.label,
        "months": kept["months"] if outcome.months is None else outcome.months,
        "date": outcome.whose.date or kept["date"] or today(),
    }


def _repeats(outcome: Outcome, stored: StoredOutcome) -> bool:
    return (
        outcome.label == stored["label"]
        and outcome.months in (None, stored["months"])
        and outcome.whose.date in (None, stored["date"])
    )


def _days_between(first: str | None, second: str | None) -> int | None:
    if not (first and second):
        return None
    return (datetime.date.fromisoformat(second) - datetime.date.fromisoformat(first)).days
