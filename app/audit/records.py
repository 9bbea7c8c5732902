"""Reading records, and their JSON form."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from app.audit.chain import Row
from app.audit.entry import storable
from app.audit.store import Store

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ID = re.compile(r"[0-9a-fA-F-]{36}")
_WINDOW = 2000
_COMPARISONS = {"since_us": "time_us >= ?", "until_us": "time_us < ?"}


@dataclass(frozen=True)
class Filter:
    since_us: int | None = None
    until_us: int | None = None
    kind: str | None = None
    caller: str | None = None
    task: str | None = None
    reference: str | None = None


EVERYTHING = Filter()


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def moment(time_us: int) -> datetime:
    return _EPOCH + time_us * _MICROSECOND


def find(store: Store, record_id: str) -> Row | None:
    if not _ID.fullmatch(record_id):
        return None
    rows = store.database.run("SELECT * FROM audit_records WHERE id = ?", record_id.lower())
    return rows[0] if rows else None


def pages(
    store: Store, wanted: Filter = EVERYTHING, *, through: int | None = None
) -> Iterator[list[Row]]:
    """The matching records that are there at the start, or up to number `through`, in order.

    Each page is a short query of its own, so a slow reader holds nothing that writers need.
    """
    given = {name: value for name, value in asdict(wanted).items() if value is not None}
    conditions = ["sequence BETWEEN ? AND ?", *(_COMPARISONS.get(n, f"{n} = ?") for n in given)]
    query = f"SELECT * FROM audit_records WHERE {' AND '.join(conditions)} ORDER BY sequence"
    values = [storable(value) if isinstance(value, str) else value for value in given.values()]
    run = store.database.run
    if through is None:
        [(through,)] = run("SELECT coalesce(max(sequence), 0) FROM audit_records")
    [(first,)] = run("SELECT min(sequence) FROM audit_records")
    while first is not None and first <= through:
        last = min(first + _WINDOW - 1, through)
        if rows := run(query, first, last, *values):
            yield rows
        [(first,)] = run("SELECT min(sequence) FROM audit_records WHERE sequence > ?", last)


def as_line(row: Row) -> bytes:
    """The record as one line of JSON, with its input and result as they were stored."""
    id_, time_us, kind, caller, route, task, model, version, reference, sent, result, hash_, n = row
    record = {
        "id": id_,
        "time": moment(time_us),
        "kind": kind,
        "caller": caller,
        "route": route,
        "task": task,
        "model": model,
        "model_version": version,
        "reference": reference,
        "input": orjson.Fragment(sent),
        "result": orjson.Fragment(result),
        "sequence": n,
        "hash": hash_.hex(),
    }
    # In JSON, a raw line break can only be white space.
    line = orjson.dumps(record, option=orjson.OPT_UTC_Z)
    return line.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"


def own_record(store: Store, record_id: str, caller: str) -> dict[str, Any] | None:
    """The prediction with this id, if `caller` asked for it."""
    row = find(store, record_id)
    if row is None or row[2:4] != ("prediction", storable(caller)):
        return None
    record: dict[str, Any] = orjson.loads(as_line(row))
    del record["sequence"]  # It would tell one caller how busy the others are.
    return record
