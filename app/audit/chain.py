"""Links records into a hash chain. Stored trails depend on these very bytes.

digest = SHA-256(a JSON array of the plain fields, the input's length and a salt + input + result)
hash = SHA-256(the previous record's hash + digest)

An erased record keeps only its digest, so the chain holds. Its salt is gone, so nobody can test a
guess against that digest. Records of schema 1 have no salt, and their random id does its work.
"""

import os
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import orjson

from app.audit.db.database import Row
from app.audit.entry import Entry, storable

# A stored record is a Row: the fields of an Entry, then these three.
SALT, HASH, SEQUENCE = -3, -2, -1
ID, TIME, KIND, MODEL_VERSION, INPUT, RESULT = map(
    Entry._fields.index, ("id", "time_us", "kind", "model_version", "input", "result")
)
ERASED = "erased"

_SALT_BYTES = 16
_UNSALTED = (None,) * (len(Entry._fields) - RESULT)

Digested = tuple[Entry, str, bytes]
"""An entry, its salt and its digest."""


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


def as_entry(row: Row) -> Entry:
    return Entry._make(row[:SALT])


def _header(entry: Row, later_fields: Row) -> bytes:
    return orjson.dumps((*entry[:INPUT], len(entry[INPUT]), *later_fields))


def _digest(header: bytes, entry: Row) -> bytes:
    return sha256(b"".join((header, entry[INPUT], entry[RESULT]))).digest()


def digested(entries: Sequence[Entry]) -> list[Digested]:
    """Each entry, made storable, with a salt and its digest: the work that needs no lock."""
    salts = os.urandom(_SALT_BYTES * len(entries)).hex(" ", _SALT_BYTES).split()
    ready = []
    for entry, salt in zip(entries, salts, strict=True):
        try:
            header = _header(entry, (*entry[RESULT + 1 :], salt))
            clean = b"\\u0000" not in header
        except orjson.JSONEncodeError:
            clean = False
        if not clean:
            entry = Entry._make(storable(f) if isinstance(f, str) else f for f in entry)
            header = _header(entry, (*entry[RESULT + 1 :], salt))
        ready.append((entry, salt, _digest(header, entry)))
    return ready


def linked(head: Link, entries: Sequence[Digested]) -> list[Row]:
    """The rows that continue the chain from `head`."""
    last = head.hash
    return [
        (*entry, salt, last := sha256(last + digest).digest(), sequence)
        for sequence, (entry, salt, digest) in enumerate(entries, head.sequence + 1)
    ]


def _stub(digest: bytes) -> Row:
    return (*Entry("", 0, ERASED, "", "", None, None, None, None, b"null", digest), None)


def _stored_digest(row: Row) -> bytes:
    if row[KIND] == ERASED and row[:HASH] == _stub(row[RESULT]):
        digest: bytes = row[RESULT]
        return digest
    later_fields = row[RESULT + 1 : HASH]
    return _digest(_header(row, () if later_fields == _UNSALTED else later_fields), row)


def erased(row: Row) -> Row:
    """The record with nothing left of it but its place in the chain."""
    try:
        digest = _stored_digest(row)
    except TypeError:  # It was edited, and `follows` goes on saying so.
        digest = b""
    return (*_stub(digest), *row[HASH:])


def follows(previous_hash: bytes, row: Row) -> bool:
    """Whether `row` is what was written after the record with that hash."""
    try:
        return bool(sha256(previous_hash + _stored_digest(row)).digest() == row[HASH])
    except TypeError:  # SQLite lets an edit change a value's type.
        return False
