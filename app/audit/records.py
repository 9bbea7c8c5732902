"""Reads records in pages, and gives each its JSON form."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from app.audit.chain import ERASED, ID
from app.audit.db.database import Row
from app.audit.entry import Entry, storable
from app.audit.errors import AuditError
from app.audit.index import listed
from app.audit.store import Store

TIME_FORMAT = "2026-03-31 or 2026-03-31T14:00+02:00"
DAY_US = 86_400_000_000
BEFORE_ANY = -(2**63)  # An edit can give a record any number.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_WINDOW = 2000
_COMPARISONS = {"since_us": "time_us >= ?", "until_us": f"time_us < ? AND kind <> '{ERASED}'"}
_KEYS = ("id", "time", *Entry._fields[2:], "salt", "hash", "sequence")


@dataclass(frozen=True)
class Filter:
    since_us: int | None = None
    until_us: int | None = None
    kind: str | None = None
    caller: str | None = None
    task: str | None = None
    reference: str | None = None
    id: str | None = None
    patient: str | None = None
    prediction: str | None = None


EVERYTHING = Filter()


def parse_time(text: str) -> int:
    """An ISO 8601 time in microseconds. It is in UTC unless it has an offset."""
    given = datetime.fromisoformat(text.strip())
    return (given.replace(tzinfo=given.tzinfo or UTC) - _EPOCH) // _MICROSECOND


def moment(time_us: int) -> datetime:
    return _EPOCH + time_us * _MICROSECOND


def select_records(
    store: Store, wanted: Filter, columns: Sequence[str] | None = None
) -> tuple[str, list[object]]:
    """A query that ends in its WHERE clause, and its values."""
    given = {name: value for name, value in vars(wanted).items() if value is not None}
    conditions = (
        _COMPARISONS.get(name) or f"{store.select('audit_records', [name])} = ?" for name in given
    )
    selected = store.select("audit_records", columns)
    query = f"SELECT {selected} FROM audit_records WHERE {' AND '.join(conditions) or 'TRUE'}"
    return query, [storable(value) if isinstance(value, str) else value for value in given.values()]


def windows(store: Store, after: int, through: int | None) -> Iterator[tuple[int, int]]:
    """Ranges of numbers that cover the records, each small enough for a short query."""
    run = store.database.run
    if through is None:
        [(through,)] = run("SELECT coalesce(max(sequence), 0) FROM audit_records")
    while True:
        [(first,)] = run("SELECT min(sequence) FROM audit_records WHERE sequence > ?", after)
        if first is None or first > through:
            return
        after = min(first + _WINDOW - 1, through)
        yield first, after


def pages(
    store: Store,
    wanted: Filter = EVERYTHING,
    *,
    after: int = BEFORE_ANY,
    through: int | None = None,
    columns: Sequence[str] | None = None,
) -> Iterator[list[Row]]:
    """The matching records in order, up to number `through` or else the newest at the start.

    Each page is a short query of its own, so a slow reader holds nothing that writers need.
    """
    query, values = select_records(store, wanted, columns)
    run = store.database.run
    if wanted.id is not None:  # It has an index, so there is nothing to scan.
        if rows := run(query, *values):
            yield rows
        return
    for window in windows(store, after, through):
        if rows := run(f"{query} AND sequence BETWEEN ? AND ? ORDER BY sequence", *values, *window):
            yield rows


def numbered(
    store: Store, sequences: Iterable[int], wanted: Filter = EVERYTHING
) -> Iterator[list[Row]]:
    """Pages of the matching records that have these numbers, in order."""
    query, values = select_records(store, wanted)
    ordered = sorted(sequences)
    for start in range(0, len(ordered), _WINDOW):
        some = listed(ordered[start : start + _WINDOW])
        yield store.database.run(f"{query} AND sequence IN ({some}) ORDER BY sequence", *values)


def as_line(row: Row) -> bytes:
    """The record as one line of JSON, with its input and result as they were stored."""
    try:
        line = orjson.dumps(_named(row), option=orjson.OPT_UTC_Z)
    except (TypeError, AttributeError, OverflowError):
        raise _damaged(row[ID]) from None
    # In JSON, a raw line break can only be white space.
    return line.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"


def parsed(record_id: str, content: bytes) -> dict[str, Any]:
    """A JSON object out of that record."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(decoded := orjson.loads(content), dict):
            return decoded
    raise _damaged(record_id)


def _damaged(record_id: str) -> AuditError:
    return AuditError(f"Record {record_id} is damaged. Run `clinfer audit verify`.")


def _named(row: Row) -> dict[str, object]:
    record = dict(zip(_KEYS, row, strict=True))
    record["hash"] = record["hash"].hex()
    if record["kind"] == ERASED:
        kept = {key: record[key] for key in ("kind", "sequence", "hash")}
        return dict.fromkeys(_KEYS) | kept | {"result": {"digest": record["result"].hex()}}
    record["time"] = moment(record["time"])
    record["input"] = orjson.Fragment(record["input"])
    record["result"] = orjson.Fragment(record["result"])
    record["groups"] = record["groups"] and orjson.Fragment(record["groups"])
    record["example"] = bool(record["example"])
    return record


def for_caller(row: Row) -> dict[str, Any]:
    """The record as the API shows it. Its number would tell one caller how busy the others are."""
    record = parsed(row[ID], as_line(row))
    del record["sequence"], record["salt"]
    return record


def find_record(
    store: Store, record_id: str, caller: str | None, kind: str = "prediction"
) -> Row | None:
    """The record with this id, if `caller` asked for it. None stands for every caller."""
    wanted = Filter(kind=kind, caller=caller, id=record_id.lower())
    return next((rows[0] for rows in pages(store, wanted)), None)
