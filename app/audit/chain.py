"""Links records into a hash chain. Stored trails depend on these very bytes.

digest = SHA-256(a JSON array of the plain fields, the input's length and a salt + input + result)
hash = SHA-256(the previous record's hash + digest)

An erased record keeps only its digest, so the chain holds. Its salt is gone, so nobody can test a
guess against that digest. Records of schema 1 have no salt, and their random id does its work.
"""

import os
from collections.abc import Sequence
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

import orjson

from app.audit.db.database import Columns, Row
from app.audit.entry import Entry, storable

# A stored record is a Row: the fields of an Entry, then these three.
SALT, HASH, SEQUENCE = -3, -2, -1
ID, TIME, KIND, MODEL_VERSION, INPUT, RESULT = map(
    Entry._fields.index, ("id", "time_us", "kind", "model_version", "input", "result")
)
ERASED = "erased"

_SALT_BYTES = 16
_UNSALTED = (None,) * (len(Entry._fields) - RESULT)
_TEXTS = [at for at, kind in enumerate(Entry.__annotations__.values()) if issubclass(str, kind)]


class Digested(NamedTuple):
    """Entries with all the work done that needs no lock. A column at a time is twice as quick."""

    columns: Columns
    """One for each field of an Entry, and then the salts."""
    digests: list[bytes]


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


def _digest(header: Row, input: bytes, result: bytes) -> bytes:
    return sha256(b"".join((orjson.dumps(header), input, result))).digest()


def digested(entries: Sequence[Row]) -> Digested:
    """One or more entries, made storable and salted."""
    columns: Columns = [*zip(*entries, strict=True)]
    all_text = "".join(filter(None, chain(*[columns[at] for at in _TEXTS])))
    if storable(all_text) != all_text:
        for at in _TEXTS:
            columns[at] = [text and storable(text) for text in columns[at]]
    columns.append(os.urandom(_SALT_BYTES * len(entries)).hex(" ", _SALT_BYTES).split())
    inputs, results = columns[INPUT], columns[RESULT]
    headers = zip(*columns[:INPUT], map(len, inputs), *columns[RESULT + 1 :], strict=True)
    return Digested(columns, list(map(_digest, headers, inputs, results)))


def linked(head: Link, entries: Digested) -> Columns:
    """The columns of the records that continue the chain from `head`."""
    last, first = head.hash, head.sequence + 1
    hashes = [last := sha256(last + digest).digest() for digest in entries.digests]
    return [*entries.columns, hashes, range(first, first + len(hashes))]


def _stub(digest: bytes) -> Row:
    return (*Entry("", 0, ERASED, "", "", None, None, None, None, b"null", digest), None)


def _stored_digest(row: Row) -> bytes:
    if row[KIND] == ERASED and row[:HASH] == _stub(row[RESULT]):
        digest: bytes = row[RESULT]
        return digest
    later_fields = row[RESULT + 1 : HASH]
    header = (*row[:INPUT], len(row[INPUT]), *(() if later_fields == _UNSALTED else later_fields))
    return _digest(header, row[INPUT], row[RESULT])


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
