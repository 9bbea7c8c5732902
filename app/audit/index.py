"""Keeps the search index, which trails the chain.

Patients come in random order, so an index kept up in each commit would write a page for each
record. This one takes a whole span of records at a time and has the span first in its keys, so it
only ever grows at its end. A search probes each span, and reads the short tail after the last.

- `audit_names` has a row for each patient, reference and prediction that a record names.
- `audit_spans` has a row for each kind, task and caller in a span, with its records' numbers.

It is derived from the records. A backup leaves it out, and an erasure does not rely on it.
"""

from collections.abc import Iterable

from app.audit.db.database import Connection, Database
from app.audit.store import Store

SPAN = 4096  # Stored indexes depend on it.
PREFIXES = {"patient": "p", "reference": "r", "prediction": "i"}


def bounds(span: int) -> tuple[int, int]:
    """The numbers of a span's first and last records."""
    return span * SPAN, (span + 1) * SPAN - 1


def span_of(sequence: int) -> int:
    return sequence // SPAN


def listed(numbers: Iterable[int]) -> str:
    """For SQL's IN."""
    return ",".join(f"{number:d}" for number in numbers)


def read_progress(reader: Connection | Database) -> tuple[int, int]:
    """The first span that is not indexed, and the number of the newest record."""
    rows = reader.run("SELECT unindexed_span, sequence FROM audit_head")
    return rows[0] if rows else (0, 0)  # A removed head is for writers and `verify` to report.


def extend_index(store: Store, spans_to_leave: int = 0) -> bool:
    """Index the next span if it is complete, in one short transaction. Whether there was one."""
    span, newest = read_progress(store.database)
    if newest < bounds(span + spans_to_leave)[1]:
        return False
    with store.database.transaction() as connection:
        span, newest = read_progress(connection)  # Another process may have come first.
        [(oldest,)] = connection.run("SELECT coalesce(min(sequence), 0) FROM audit_records")
        span = max(span, span_of(oldest))
        if newest >= bounds(span)[1]:
            _add_names(connection, span)
            _summarise(connection, span)
            span += 1
        connection.run("UPDATE audit_head SET unindexed_span = ?", span)
    return True


def catch_up(store: Store) -> None:
    while extend_index(store):
        pass


def _add_names(connection: Connection, span: int) -> None:
    first, last = bounds(span)
    names = " UNION ALL ".join(
        f"SELECT '{prefix}' || {field} AS name, sequence FROM named WHERE {field} IS NOT NULL"
        for field, prefix in PREFIXES.items()
    )
    connection.run(
        f"WITH named AS MATERIALIZED (SELECT {', '.join(PREFIXES)}, sequence FROM audit_records "
        f"WHERE sequence BETWEEN {first} AND {last}) "
        f"INSERT INTO audit_names SELECT {span}, name, sequence FROM ({names}) AS names "
        "ORDER BY name, sequence"
    )


def _summarise(connection: Connection, span: int) -> None:
    first, last = bounds(span)
    connection.run(
        f"INSERT INTO audit_spans SELECT {span}, kind, task, caller, min(time_us), max(time_us), "
        "string_agg(CAST(sequence AS text), ',') FROM audit_records "
        f"WHERE sequence BETWEEN {first} AND {last} GROUP BY kind, task, caller"
    )


def drop_erased(connection: Connection, sequences: list[int]) -> None:
    """Take out records that this transaction has just erased."""
    unindexed, _ = read_progress(connection)
    for span in {span for span in map(span_of, sequences) if span < unindexed}:
        connection.run(
            f"DELETE FROM audit_names WHERE span = {span} AND sequence IN ({listed(sequences)})"
        )
        connection.run("DELETE FROM audit_spans WHERE span = ?", span)
        _summarise(connection, span)


def drop_purged(connection: Connection, through: int) -> None:
    """Take out the records up to that number."""
    span = span_of(through)
    connection.run("DELETE FROM audit_names WHERE span <= ? AND sequence <= ?", span, through)
    connection.run("DELETE FROM audit_spans WHERE span < ?", span)
