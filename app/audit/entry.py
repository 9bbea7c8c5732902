"""One thing that happened, as it is handed to the trail."""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

import orjson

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


def storable(text: str) -> str:
    """`text` with NUL and lone surrogates, which databases refuse, spelt out as escapes."""
    return text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()
