"""Keeps what monitoring must remember of a task, even past a purge. None of it names a patient.

A baseline that was set and an acknowledgement are each stored with a record of who did it. The last
check is only a copy of what the cases show, kept so that a scrape need not read them.
"""

from typing import TypeVar

from app.audit.db.database import Connection, Database
from app.audit.entry import event, now_us
from app.audit.records import moment
from app.audit.store import Store, extend, read_head
from app.audit.upkeep.verification import read_start
from models.errors import Fault, InputError
from models.monitoring.cusum import Kind
from models.monitoring.document import BaselineInUse, Signature
from models.monitoring.fields import Baseline
from models.record import Record

_DECISIONS, _CHECKS, _TURNS = "monitoring", "monitoring_check", "monitoring_turn"
_ERASURE = "monitoring_erasure"  # The number of the newest record after the last erasure.

Stored = TypeVar("Stored", bound=Record)


class AlarmSpan(Record):
    """What an alarm is about, and the cases that it covers so far, as `Cases.places`."""

    id: str
    kind: Kind
    field: str | None
    rose: bool
    first: int
    last: int
    step: int = 0

    def continues(self, other: "AlarmSpan") -> bool:
        """A late outcome or an erasure can move an alarm a little. It is still the same one."""
        is_alike = (self.kind, self.field, self.rose) == (other.kind, other.field, other.rose)
        overlaps = self.first <= other.last and other.first <= self.last
        return is_alike and self.step == other.step and overlaps


class BaselineChoice(Record):
    since_us: int | None = None
    until_us: int | None = None
    """Without it, the baseline is the first cases from `since_us`."""
    chosen: Signature | None = None


class Decisions(Record):
    baseline: BaselineChoice = BaselineChoice()
    acknowledged: list[tuple[AlarmSpan, Signature]] = []

    def acknowledgement(self, alarm: AlarmSpan) -> Signature | None:
        return next((by for span, by in self.acknowledged if alarm.continues(span)), None)


class KeptBaseline(Record):
    summary: Baseline
    described: BaselineInUse
    oldest_sequence: int
    last_place: int


class LastCheck(Record):
    time_us: int = 0
    through: int = 0
    """The number of the newest record when it began."""
    alarms: list[AlarmSpan] = []
    baseline: KeptBaseline | None = None


class UnknownAlarmError(InputError):
    def __init__(self) -> None:
        message = "The task has no such alarm now. Make the report again, and take its `id`."
        super().__init__([Fault("alarm", "unknown_alarm", message)])


def _read(reader: Connection | Database, topic: str, task: str, kind: type[Stored]) -> Stored:
    rows = reader.run("SELECT value FROM audit_state WHERE topic = ? AND name = ?", topic, task)
    return kind.model_validate_json(rows[0][0]) if rows else kind()


def _write(connection: Connection, topic: str, name: str, value: bytes) -> None:
    connection.run(
        "INSERT INTO audit_state (topic, name, value) VALUES (?, ?, ?) "
        "ON CONFLICT (topic, name) DO UPDATE SET value = excluded.value",
        *(topic, name, value),
    )


def read_decisions(store: Store, task: str) -> Decisions:
    return _read(store.database, _DECISIONS, task, Decisions)


def read_check(store: Store, task: str) -> LastCheck:
    return _read(store.database, _CHECKS, task, LastCheck)


def read_all(store: Store) -> dict[str, tuple[LastCheck, Decisions]]:
    """By task, for those that have been checked."""
    rows = store.database.run("SELECT name, value FROM audit_state WHERE topic = ?", _CHECKS)
    return {
        task: (LastCheck.model_validate_json(value), read_decisions(store, task))
        for task, value in rows
    }


def keep_check(store: Store, task: str, check: LastCheck) -> None:
    """Unless one that began later was quicker.

    After an erasure meanwhile its baseline may hold the person, so it is forgotten like any other.
    """
    with store.database.transaction() as connection:
        erased = connection.run("SELECT value FROM audit_state WHERE topic = ?", _ERASURE)
        if erased and int(erased[0][0]) > check.through:
            check = _without_baseline(connection, check)
        if _read(connection, _CHECKS, task, LastCheck).time_us <= check.time_us:
            _write(connection, _CHECKS, task, check.model_dump_json().encode())


def forget_baselines(store: Store) -> None:
    """After an erasure: a kept mean, less the remaining cases, would give the erased value."""
    newest = read_head(store.database).sequence
    with store.database.transaction() as connection:
        _write(connection, _ERASURE, "", b"%d" % newest)
        for (task,) in connection.run("SELECT name FROM audit_state WHERE topic = ?", _CHECKS):
            last = _without_baseline(connection, _read(connection, _CHECKS, task, LastCheck))
            _write(connection, _CHECKS, task, last.model_dump_json().encode())


def _without_baseline(connection: Connection, check: LastCheck) -> LastCheck:
    """The next check works it out anew. One whose cases were purged cannot be, and stays."""
    if check.baseline and check.baseline.oldest_sequence > read_start(connection).sequence:
        return check.model_copy(update={"baseline": None, "through": 0})
    return check


def take_turn(store: Store, seconds: float) -> bool:
    """Whether this process, of all workers and replicas, is the one to check now."""
    with store.database.transaction() as connection:
        rows = connection.run("SELECT value FROM audit_state WHERE topic = ?", _TURNS)
        if rows and abs(now_us() - int(rows[0][0])) < seconds * 1e6:
            return False
        _write(connection, _TURNS, "", b"%d" % now_us())
    return True


def acknowledge(store: Store, task: str, alarm_id: str, caller: str, user: str | None) -> Signature:
    """Of an alarm of the last check. A second acknowledgement changes nothing."""
    with store.database.transaction() as connection:
        alarms = _read(connection, _CHECKS, task, LastCheck).alarms
        if not (alarm := next((alarm for alarm in alarms if alarm.id == alarm_id), None)):
            raise UnknownAlarmError
        decisions = _read(connection, _DECISIONS, task, Decisions)
        if signature := decisions.acknowledgement(alarm):
            return signature
        signature = Signature(by=user or caller, time=moment(now_us()))
        changed: dict[str, object] = {"acknowledged": [*decisions.acknowledged, (alarm, signature)]}
        details = {"alarm": alarm.id, "kind": alarm.kind, "field": alarm.field}
        entry = event("alarm_acknowledged", caller, details)._replace(task=task, user=user)
        _write(connection, _DECISIONS, task, _updated(decisions, changed))
        extend(connection, [entry])
    return signature


def set_baseline(
    store: Store, task: str, since_us: int | None, until_us: int | None, actor: str
) -> None:
    signature = Signature(by=actor, time=moment(now_us()))
    choice = BaselineChoice(since_us=since_us, until_us=until_us, chosen=signature)
    ends = {"since": since_us, "until": until_us}
    details = {end: None if time is None else moment(time) for end, time in ends.items()}
    with store.database.transaction() as connection:
        decisions = _read(connection, _DECISIONS, task, Decisions)
        _write(connection, _DECISIONS, task, _updated(decisions, {"baseline": choice}))
        extend(connection, [event("baseline_set", actor, details)._replace(task=task)])


def _updated(stored: Record, changes: dict[str, object]) -> bytes:
    return stored.model_copy(update=changes).model_dump_json().encode()
