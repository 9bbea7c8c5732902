"""Stores outcomes. A correction is a new record that supersedes, and a repeat changes nothing."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from app.audit.entry import Entry, follow_up
from app.audit.records import parsed
from app.audit.store import Store, extend
from app.monitoring.reading import OUTCOME
from app.outcomes.matching import CaseFinder, CaseKey, case_key, in_parts
from app.outcomes.outcome import Outcome
from app.outcomes.precedence import Status, StoredOutcome, effect, row_that_counts, to_store
from models.errors import Fault
from models.tasks.task import Task

_RECORDS_AT_ONCE = 256
_PAUSE_SECONDS = 0.002  # In which waiting predictions get the writers' lock.
_ERASED = Fault("prediction", "unknown_prediction", "Its case has just been erased or purged.")
_MAY_BE_OLD = Fault(
    "date",
    "ambiguous_case",
    "An earlier visit has this outcome already, and it may be that one again. Give its date.",
)
_CONTRADICTED = Fault(
    "label",
    "conflicting_outcomes",
    "Another row gives the same case an outcome that contradicts this one. Keep one.",
)


class Sender(NamedTuple):
    caller: str
    route: str
    user: str | None = None


@dataclass(frozen=True, slots=True)
class Receipt:
    status: Status
    """`superseded` is for one that a later one replaces. `example` is for a made-up case, whose
    outcome is checked and not stored."""
    id: str | None
    """The record of the outcome that now counts for the case."""
    prediction: str


OutcomeResult = Receipt | list[Fault]


def record_outcomes(
    store: Store,
    task: Task,
    outcomes: Sequence[Outcome | list[Fault]],
    sender: Sender,
    *,
    in_order: bool = True,
    dry_run: bool = False,
) -> list[OutcomeResult]:
    """A result for each, once all are durable. Faults are passed through.

    Of several for one case the last counts. Only that one is stored, so sending them all again
    changes nothing. A table's rows are not `in_order`, and may be old: they never undo a later
    correction, withdrawal or follow-up.
    """
    results: dict[int, OutcomeResult] = {
        at: faults for at, faults in enumerate(outcomes) if isinstance(faults, list)
    }
    usable = {at: outcome for at, outcome in enumerate(outcomes) if isinstance(outcome, Outcome)}
    for finder, part in in_parts(store, task, usable):
        decided, due = _decide(task, finder, part, sender, in_order)
        lost = set() if dry_run else _store(store, [entry for entry, _ in due])
        results |= decided
        results |= {at: [_ERASED] for entry, rows in due if entry.id in lost for at in rows}
    return [results[at] for at in range(len(outcomes))]


def _decide(
    task: Task, finder: CaseFinder, usable: dict[int, Outcome], sender: Sender, in_order: bool
) -> tuple[dict[int, OutcomeResult], list[tuple[Entry, list[int]]]]:
    """The results, and the entries to store, each with the outcomes that it stands for."""
    results: dict[int, OutcomeResult] = {}
    predictions: dict[int, Entry] = {}
    by_case: dict[CaseKey, list[int]] = defaultdict(list)
    for at, outcome in usable.items():
        if isinstance(found := finder.find(outcome), Fault):
            results[at] = [found]
        elif found.example:
            results[at] = Receipt("example", None, found.id)
        elif not in_order and finder.may_repeat_an_earlier_visits(outcome, found):
            results[at] = [_MAY_BE_OLD]
        else:
            predictions[at] = found
            by_case[case_key(found)].append(at)
    due: list[tuple[Entry, list[int]]] = []
    for key, positions in by_case.items():
        rows = {at: usable[at] for at in positions}
        counting = positions[-1] if in_order or len(rows) == 1 else row_that_counts(task, rows)
        if counting is None:
            results |= {at: [_CONTRADICTED] for at in positions}
            continue
        outcome, records = rows[counting], finder.outcomes[key]
        stored: list[Any] = [parsed(record.id, record.result) for record in records]
        status = effect(task, stored, outcome, may_be_old=not in_order)
        if isinstance(status, Fault):
            results |= {at: [status] for at in positions}
            continue
        id_ = records[-1].id if records else None
        if status not in ("unchanged", "superseded"):
            entry = _entry(to_store(stored, outcome, status), predictions[counting], sender)
            due.append((entry, positions))
            id_ = entry.id
        for at in positions:  # Of those that agree, the first makes the change.
            agrees = status != "superseded" and rows[at].agrees_with(outcome)
            results[at] = Receipt(status if agrees else "superseded", id_, predictions[at].id)
            status = "unchanged" if agrees else status
    return results, due


def _entry(result: StoredOutcome, prediction: Entry, sender: Sender) -> Entry:
    return follow_up(
        OUTCOME,
        sender.caller,
        sender.route,
        prediction._asdict(),
        result=orjson.dumps(result),
        user=sender.user,
    )


def _store(store: Store, entries: list[Entry]) -> set[str]:
    """Gives the ids of those whose prediction has gone. They would bring an erased patient back."""
    lost = set()
    for start in range(0, len(entries), _RECORDS_AT_ONCE):
        if start:
            time.sleep(_PAUSE_SECONDS)
        some = entries[start : start + _RECORDS_AT_ONCE]
        with store.database.transaction() as connection:
            rows = connection.run(
                f"SELECT id FROM audit_records WHERE id IN ({','.join('?' * len(some))})",
                *(entry.prediction for entry in some),
            )
            present = {id_ for (id_,) in rows}
            extend(connection, [entry for entry in some if entry.prediction in present])
        lost |= {entry.id for entry in some if entry.prediction not in present}
    return lost
