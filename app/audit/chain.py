"""Links records into a hash chain. Stored trails depend on these very bytes.

digest = SHA-256(JSON array of the nine plain fields and the input's length + input + result)
hash = SHA-256(the previous record's hash + digest)
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import orjson

from app.audit.entry import Entry, storable

# The fields of an Entry, then the record's hash and its sequence number.
Row = tuple[Any, ...]
HASH, SEQUENCE = -2, -1

Digested = tuple[Entry, bytes]


class Link(NamedTuple):
    """A place in the chain. Its hash vouches for every record up to it."""

    sequence: int
    hash: bytes

    def __str__(self) -> str:
        return f"{self.sequence}:{self.hash.hex()}"

    @classmethod
    def parse(cls, text: str) -> "Link":
        sequence, digits = text.strip().split(":")
        if len(digits) != 64:
            raise ValueError("A hash has 64 digits.")
        return cls(int(sequence), bytes.fromhex(digits))


ORIGIN = Link(0, bytes(32))


def _content(fields: Row) -> tuple[bytes, bytes]:
    header = orjson.dumps((*fields[:9], len(fields[9])))
    return header, b"".join((header, fields[9], fields[10]))


def digested(entries: Iterable[Entry]) -> list[Digested]:
    """Each entry, made storable, with its digest: the work that needs no lock."""
    ready = []
    for entry in entries:
        try:
            header, content = _content(entry)
            clean = b"\\u0000" not in header
        except orjson.JSONEncodeError:
            clean = False
        if not clean:
            entry = Entry._make(storable(f) if isinstance(f, str) else f for f in entry)
            _, content = _content(entry)
        ready.append((entry, sha256(content).digest()))
    return ready


def linked(head: Link, entries: Sequence[Digested]) -> list[Row]:
    """The rows that continue the chain from `head`."""
    last = head.hash
    return [
        (*entry, last := sha256(last + digest).digest(), sequence)
        for sequence, (entry, digest) in enumerate(entries, head.sequence + 1)
    ]


def follows(previous_hash: bytes, row: Row) -> bool:
    """Whether `row` is what was written after the record with that hash."""
    try:
        digest = sha256(_content(row)[1]).digest()
        return bool(sha256(previous_hash + digest).digest() == row[HASH])
    except TypeError:  # SQLite lets an edit change a value's type.
        return False
