"""Makes entries: each is one thing that happened, as it is handed to the trail."""

import os
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

_INHERITED = ("task", "model", "model_version", "reference", "patient", "side", "lesion", "date")
_VARIANT = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))


class Entry(NamedTuple):
    id: str
    time_us: int
    kind: str
    caller: str
    route: str
    task: str | None
    model: str | None
    model_version: str | None
    reference: str | None
    input: bytes
    result: bytes
    patient: str | None = None
    side: str | None = None
    lesion: str | None = None
    date: str | None = None
    groups: str | None = None
    """A JSON object."""
    user: str | None = None
    """The person behind the call, where the caller named one."""
    example: int | None = None
    """1 for a made-up case, which is no patient's and belongs in no report."""
    prediction: str | None = None
    """The id of the prediction that this record is about."""


def now_us() -> int:
    return time.time_ns() // 1000


def new_ids(count: int) -> list[str]:
    """UUIDv7s (RFC 9562) with 74 random bits each, sorted so that the index grows at its end."""
    stamp = f"{time.time_ns() // 1_000_000:012x}"
    start = f"{stamp[:8]}-{stamp[8:]}-7"
    bits = os.urandom(10 * count).hex(" ", 10).split()
    bits.sort()
    return [f"{start}{b[:3]}-{_VARIANT[b[3]]}{b[4:7]}-{b[7:19]}" for b in bits]


def event(kind: str, caller: str, details: Mapping[str, object]) -> Entry:
    """An entry for something other than a prediction. Its details are the record's `result`."""
    blank = (None, None, None, None)
    return Entry(new_ids(1)[0], now_us(), kind, caller, "", *blank, b"null", orjson.dumps(details))


def follow_up(
    kind: str,
    caller: str,
    route: str,
    prediction: Mapping[str, Any],
    *,
    input: bytes = b"null",
    result: bytes,
    user: str | None = None,
) -> Entry:
    """An entry about a prediction's record, which is found, exported and erased with it."""
    inherited: dict[str, Any] = {field: prediction.get(field) for field in _INHERITED}
    inherited |= {"prediction": prediction.get("id"), "user": user}
    return Entry(
        new_ids(1)[0], now_us(), kind, caller, route, input=input, result=result, **inherited
    )


def storable(text: str) -> str:
    """`text` with NUL and lone surrogates, which databases refuse, spelt out as escapes."""
    return text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()
