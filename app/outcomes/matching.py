"""Finds the one case that an outcome is about, or says why there is not exactly one."""

import datetime
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from app.audit.chain import ID, SEQUENCE, as_entry
from app.audit.db.database import Row
from app.audit.entry import Entry, storable
from app.audit.records import Filter, moment, numbered, parsed, select_records
from app.audit.search import named, numbers_by_name
from app.audit.store import Store
from app.monitoring.in_service import ServiceHistory
from app.monitoring.reading import OUTCOME
from app.outcomes.outcome import Outcome
from models.errors import Fault
from models.monitoring.horizon import DAYS_A_MONTH
from models.tasks.task import Task

CaseKey = tuple[str | None, ...]

_IDS_AT_ONCE = 500
_OWNERS_AT_ONCE = 2000
_LAST_DAY = datetime.date.max.toordinal()
_START_SLACK_DAYS = 92
"""How long after the start of follow-up, such as surgery, its case may be dated."""
_USE_THE_ID = "or give the prediction's id"


def case_key(entry: Entry) -> CaseKey:
    """The same for a case's predictions, and for the records about them."""
    if entry.patient:
        return entry.patient, entry.side, entry.lesion, entry.date
    return (entry.prediction or entry.id,)


def today() -> str:
    """In the server's own time zone, as a case's date is by default."""
    return _local_date(datetime.datetime.now(datetime.UTC))


def _local_date(time: datetime.datetime) -> str:
    return time.astimezone().date().isoformat()


def current_outcome(store: Store, prediction: dict[str, Any]) -> dict[str, Any] | None:
    """Of the case that a stored prediction belongs to, as the API shows it."""
    field = "patient" if prediction["patient"] else "prediction"
    case = tuple(prediction[key] for key in ("patient", "side", "lesion", "date"))
    key = case if prediction["patient"] else (prediction["id"],)
    rows = named(store, field, [str(key[0])], Filter(kind=OUTCOME, task=prediction["task"]))
    last = next((e for e in map(as_entry, reversed(rows)) if case_key(e) == key), None)
    if last is None or (result := parsed(last.id, last.result))["label"] is None:
        return None
    return result | {"time": moment(last.time_us), "caller": last.caller, "user": last.user}


def in_parts(
    store: Store, task: Task, outcomes: Mapping[int, Outcome]
) -> Iterator[tuple["CaseFinder", dict[int, Outcome]]]:
    """Parts that fit in memory, each with its finder. All of one patient's are in one part."""
    patient_of: dict[str, str | None] = dict(
        _predictions(store, outcomes.values(), ("id", "patient"))
    )
    by_owner: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, outcome in outcomes.items():
        id_ = outcome.prediction
        patient = patient_of.get(id_) if id_ else outcome.whose.patient
        by_owner["patient" if patient else "prediction", storable(patient or id_ or "")].append(at)
    numbers = {
        field: numbers_by_name(store, field, names, Filter(task=task.name))
        for field in ("patient", "prediction")
        if (names := [name for kind, name in by_owner if kind == field])
    }
    owners, service = list(by_owner), cache(lambda: ServiceHistory(store, task.name))
    for start in range(0, len(owners), _OWNERS_AT_ONCE):
        some = owners[start : start + _OWNERS_AT_ONCE]
        part = {at: outcomes[at] for owner in some for at in by_owner[owner]}
        sequences = [number for field, name in some for number in numbers[field].get(name, ())]
        yield CaseFinder(store, task, part.values(), sequences, service), part


def _predictions(
    store: Store, outcomes: Iterable[Outcome], columns: Sequence[str] | None = None
) -> Iterator[Row]:
    """The records that these outcomes name by id, of any task."""
    ids = sorted({storable(outcome.prediction) for outcome in outcomes if outcome.prediction})
    query, values = select_records(store, Filter(kind="prediction"), columns)
    for start in range(0, len(ids), _IDS_AT_ONCE):
        some = ids[start : start + _IDS_AT_ONCE]
        sql = f"{query} AND id IN ({','.join('?' * len(some))})"
        yield from store.database.run(sql, *values, *some)


class CaseFinder:
    """Holds what the trail has on the patients and predictions that some outcomes name."""

    def __init__(
        self,
        store: Store,
        task: Task,
        outcomes: Iterable[Outcome],
        sequences: list[int],
        service: Callable[[], ServiceHistory],
    ) -> None:
        """`sequences` are the numbers of their patients' records, or of their predictions'."""
        self._task, self._today, self._service = task, today(), service
        self._by_id = {row[ID]: as_entry(row) for row in _predictions(store, outcomes)}
        self._by_patient: dict[str | None, list[tuple[int, Entry]]] = defaultdict(list)
        self.outcomes: dict[CaseKey, list[Entry]] = defaultdict(list)
        """The records of each of their cases' outcomes. The last one counts."""
        for rows in numbered(store, sequences, Filter(task=task.name)):
            for row in rows:
                self._note(row)

    def _note(self, row: Row) -> None:
        entry = as_entry(row)
        if entry.kind == OUTCOME:
            self.outcomes[case_key(entry)].append(entry)
        elif entry.kind == "prediction" and not entry.example:
            self._by_patient[entry.patient].append((row[SEQUENCE], entry))

    def find(self, outcome: Outcome) -> Entry | Fault:
        """The prediction to attach it to. No fault repeats anything that is stored."""
        return self._named(outcome) if outcome.prediction else self._latest(outcome)

    def may_repeat_an_earlier_visits(self, outcome: Outcome, case: Entry) -> bool:
        """Whether an undated row may be one that was imported before this case was asked."""
        if outcome.prediction or outcome.whose.date or self.outcomes[case_key(case)]:
            return False
        visits = {case_key(entry) for _, entry in self._by_patient[case.patient]}
        for visit in visits:
            for record in self.outcomes[visit] if visit[:-1] == case_key(case)[:-1] else []:
                stored = parsed(record.id, record.result)
                was_undated = stored["date"] == _local_date(moment(record.time_us))
                if was_undated and stored["label"] == outcome.label:
                    return True
        return False

    def _named(self, outcome: Outcome) -> Entry | Fault:
        entry, whose = self._by_id.get(outcome.prediction or ""), outcome.whose
        if entry is None:
            return Fault("prediction", "unknown_prediction", "No prediction has this id.")
        if entry.task != self._task.name:
            return Fault("prediction", "other_task", "That prediction is of another task.")
        for name in ("patient", "side", "lesion"):
            stated, stored = getattr(whose, name), getattr(entry, name)
            if stated and stored and stated != stored:
                return Fault(name, "other_case", f"That prediction is of another {name}.")
        if whose.date and entry.date and whose.date < entry.date:
            return Fault("date", "before_case", "It is before the date of that prediction's case.")
        return entry

    def _latest(self, outcome: Outcome) -> Entry | Fault:
        patient, side, lesion, date, _ = outcome.whose
        last, days = date or self._today, self._task.outcome_window_days
        if horizon := self._task.horizon_months:
            days += math.ceil(max(horizon, outcome.months or 0) * DAYS_A_MONTH)
        # An undated follow-up may have ended at any time, so today is no guide to its case's age.
        first = "" if horizon and not date else _days_before(last, days)
        candidates = self._by_patient.get(patient, [])
        if not candidates:
            message = "This patient has no case of this task. Letter case and leading zeros count."
            return Fault("patient", "no_case", message)
        for name, stated in (("side", side), ("lesion", lesion)):
            candidates = [c for c in candidates if stated in (None, getattr(c[1], name))]
            if not candidates:
                message = f"None of this patient's cases was sent with this {name}. Check it,"
                return Fault(name, "no_case", f"{message} {_USE_THE_ID}.")
        if not (candidates := [c for c in candidates if first <= (c[1].date or "") <= last]):
            message = (
                f"None of those cases is from the {days:,} days up to the outcome's date"
                f"{'' if date else ', taken as today'}. Check the date, {_USE_THE_ID}."
            )
            return Fault("date", "no_case", message)
        for name in ("side", "lesion"):
            if len({getattr(entry, name) for _, entry in candidates}) > 1:
                message = f"This patient has cases of more than one {name}. Say which,"
                return Fault(name, "ambiguous_case", f"{message} {_USE_THE_ID}.")
        if horizon and outcome.months is not None:
            candidates = _at_start(candidates, outcome.months, last, is_dated=bool(date))
        if not candidates:
            message = (
                "This patient has cases of several dates, and its months could count from more "
                "than one, or from none. Give the date of the event or of the last follow-up,"
            )
            return Fault("date", "ambiguous_case", f"{message} {_USE_THE_ID}.")
        latest = max(entry.date or "" for _, entry in candidates)
        return self._answer([c for c in candidates if c[1].date == latest])

    def _answer(self, predictions: list[tuple[int, Entry]]) -> Entry:
        """Of one case's, the last that was no second opinion, if there is one."""
        sequences, entries = zip(*predictions, strict=True)
        models = [entry.model for entry in entries]
        if len(set(models)) == 1:
            return predictions[-1][1]
        in_service = self._service().were_in_service(sequences, models)
        return predictions[max(range(len(models)), key=lambda at: (in_service[at], at))][1]


def _at_start(
    candidates: list[tuple[int, Entry]], months: float, last: str, is_dated: bool
) -> list[tuple[int, Entry]]:
    """The cases that a follow-up of so many months, up to `last`, began with. None if in doubt.

    A patient who is scored again years on has a later case, from which the months do not count.
    """
    start = _days_before(last, round(months * DAYS_A_MONTH) - _START_SLACK_DAYS)
    old_enough = [candidate for candidate in candidates if (candidate[1].date or "") <= start]
    if old_enough and is_dated:
        return old_enough
    possible = old_enough or candidates
    dates = [entry.date or "" for _, entry in possible]
    return possible if _days_before(max(dates), _START_SLACK_DAYS) <= min(dates) else []


@lru_cache(maxsize=4096)
def _days_before(date: str, days: int) -> str:
    ordinal = datetime.date.fromisoformat(date).toordinal() - days
    return datetime.date.fromordinal(min(max(ordinal, 1), _LAST_DAY)).isoformat()
