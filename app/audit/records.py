"""Reads records in pages, and gives each its JSON form."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from app.audit.chain import Row
from app.audit.entry import storable
from app.audit.errors import AuditError
from app.audit.store import Store

DAY_US = 86_400_000_000
BEFORE_ANY = -(2**63)  # An edit can give a record any number.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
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
    id: str | None = None


EVERYTHING = Filter()


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def moment(time_us: int) -> datetime:
    return _EPOCH + time_us * _MICROSECOND


def pages(
    store: Store,
    wanted: Filter = EVERYTHING,
    *,
    after: int = BEFORE_ANY,
    through: int | None = None,
    columns: str = "*",
) -> Iterator[list[Row]]:
    """The matching records in order, up to number `through` or else the newest at the start.

    Each page is a short query of its own, so a slow reader holds nothing that writers need.
    """
    given = {name: value for name, value in asdict(wanted).items() if value is not None}
    matches = " AND ".join(_COMPARISONS.get(name, f"{name} = ?") for name in given) or "TRUE"
    query = f"SELECT {columns} FROM audit_records WHERE {matches}"
    values = [storable(value) if isinstance(value, str) else value for value in given.values()]
    run = store.database.run
    if wanted.id is not None:  # It has an index, so there is nothing to scan.
        if rows := run(query, *values):
            yield rows
        return
    if through is None:
        [(through,)] = run("SELECT coalesce(max(sequence), 0) FROM audit_records")
    while True:
        [(first,)] = run("SELECT min(sequence) FROM audit_records WHERE sequence > ?", after)
        if first is None or first > through:
            return
        after = min(first + _WINDOW - 1, through)
        if rows := run(
            f"{query} AND sequence BETWEEN ? AND ? ORDER BY sequence", *values, first, after
        ):
            yield rows


def as_line(row: Row) -> bytes:
    """The record as one line of JSON, with its input and result as they were stored."""
    try:
        line = orjson.dumps(_named(row), option=orjson.OPT_UTC_Z)
    except (TypeError, AttributeError, OverflowError):
        raise _damaged(row[0]) from None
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
    id_, time_us, kind, caller, route, task, model, version, reference, sent, result, hash_, n = row
    return {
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


def own_record(store: Store, record_id: str, caller: str) -> dict[str, Any] | None:
    """The prediction with this id, if `caller` asked for it."""
    wanted = Filter(kind="prediction", caller=caller, id=record_id.lower())
    if not (rows := next(pages(store, wanted), None)):
        return None
    record = parsed(record_id, as_line(rows[0]))
    del record["sequence"]  # It would tell one caller how busy the others are.
    return record
