"""Checks that the trail is as it was written."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

import orjson

from app.audit.chain import ERASED, HASH, ID, KIND, MODEL_VERSION, ORIGIN, SEQUENCE, Link, follows
from app.audit.db.database import Connection, Database, Row
from app.audit.records import Filter, pages
from app.audit.store import Store, read_head

_PROBLEMS_KEPT = 50


@dataclass
class Verification:
    """What a walk along the chain has found so far."""

    start: Link  # The last record that was purged.
    end: Link
    records: int = 0
    problem_count: int = 0
    problems: list[str] = field(default_factory=list)
    erased: list[int] = field(default_factory=list)

    def add(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(problem)

    def walk(self, rows: Iterable[Row]) -> None:
        number, last_hash = self.end
        for row in rows:
            self.records += 1
            if row[SEQUENCE] <= number:
                self.add(f"Record {row[SEQUENCE]} ({row[ID]}) lies before the trail's start.")
                continue
            if row[SEQUENCE] > number + 1:
                self.add(_missing(number + 1, row[SEQUENCE] - 1))
            elif not follows(last_hash, row):
                self.add(f"Record {row[SEQUENCE]} ({row[ID]}) was changed or moved.")
            if row[KIND] == ERASED:
                self.erased.append(row[SEQUENCE])
            number, last_hash = row[SEQUENCE], row[HASH]
        self.end = Link(number, last_hash)

    def check_erased(self, on_record: set[int]) -> None:
        """The chain alone would let anyone blank a record."""
        for sequence in self.erased:
            if sequence not in on_record:
                self.add(f"Record {sequence} was blanked, and no erasure accounts for it.")


def recorded_erasures(store: Store, after: int) -> set[int]:
    """The numbers of the records that the erasures after that record say they erased."""
    sequences: set[int] = set()
    for rows in pages(store, Filter(kind="erasure"), after=after, columns=["result"]):
        for (details,) in rows:
            with suppress(ValueError, LookupError, TypeError):  # The walk reports a changed one.
                sequences.update(orjson.loads(details)["sequences"])
    return sequences


def read_start(reader: Connection | Database) -> Link:
    """Where the chain begins. The newest purge record says, and is itself in the chain."""
    rows = reader.run(
        "SELECT result FROM audit_records WHERE kind = 'purge' ORDER BY sequence DESC LIMIT 1"
    )
    try:
        return Link.parse(orjson.loads(rows[0][0])["through"]) if rows else ORIGIN
    except (ValueError, LookupError, TypeError, AttributeError):
        return ORIGIN  # The walk then reports that record, and those it should account for.


def verify(store: Store, anchors: Iterable[Link] = ()) -> Verification:
    """Check every record and model file, and that the trail passes through each anchor."""
    while True:
        start = read_start(store.database)
        report = _check(store, start, anchors)
        store.check_version()
        # A purge that ran meanwhile looks like a removal.
        if not report.problems or read_start(store.database) == start:
            return report


def _check(store: Store, start: Link, anchors: Iterable[Link]) -> Verification:
    report = Verification(start, start)
    [(newest,)] = store.database.run("SELECT coalesce(max(sequence), 0) FROM audit_records")
    head = read_head(store.database)
    versions: set[str] = set()
    for rows in pages(store, through=max(newest, head.sequence)):
        report.walk(rows)
        versions.update(row[MODEL_VERSION] for row in rows if row[KIND] == "prediction")
    if report.end.sequence < head.sequence:
        report.add(_missing(report.end.sequence + 1, head.sequence))
    elif report.end != head:
        report.add(f"The trail should end at record {head.sequence}, with another hash.")
    if report.erased:
        report.check_erased(recorded_erasures(store, after=report.erased[0]))
    _check_models(store, versions, report)
    for anchor in anchors:
        _check_anchor(store, anchor, report)
    return report


def _missing(first: int, last: int) -> str:
    if first == last:
        return f"Record {first} is missing."
    return f"Records {first} to {last} are missing."


def _check_models(store: Store, named: set[str], report: Verification) -> None:
    stored = {version for (version,) in store.database.run("SELECT version FROM audit_models")}
    for version in sorted(named | stored, key=str):
        content = store.model_file(version)
        if content is None:
            report.add(f"Model file {version} is missing.")
        elif not is_version(content, version):
            report.add(f"Model file {version} was changed.")


def is_version(content: object, version: str) -> bool:
    return isinstance(content, bytes) and sha256(content).hexdigest().startswith(version)


def _check_anchor(store: Store, anchor: Link, report: Verification) -> None:
    number = anchor.sequence
    if anchor == report.start:
        return
    if number < report.start.sequence:
        report.add(f"The anchor's record, {number}, was purged, so it proves nothing now.")
    elif number > report.end.sequence:
        report.add(f"The trail ends before the anchor's record, {number}: it was cut or restored.")
    elif store.database.run("SELECT hash FROM audit_records WHERE sequence = ?", number) != [
        (anchor.hash,)
    ]:
        report.add(f"The trail up to record {number} is not the one that gave the anchor.")
