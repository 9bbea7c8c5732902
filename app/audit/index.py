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
PREFIXES = {"prediction": "i", "patient": "p", "reference": "r"}  # In the order of their letters.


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


def extend_index(store: Store) -> bool:
    """Take the next step with a complete span, if there is one. Writers wait for each step."""
    span, newest = read_progress(store.database)
    if newest < bounds(span)[1]:
        return False
    with store.database.transaction() as connection:
        span, newest = read_progress(connection)  # Another process may have come first.
        [(oldest,)] = connection.run("SELECT coalesce(min(sequence), 0) FROM audit_records")
        span = max(span, span_of(oldest))
        if newest >= bounds(span)[1] and not _add_next_names(connection, span):
            _summarise(connection, span)
            span += 1
        connection.run("UPDATE audit_head SET unindexed_span = ?", span)
    return True


def catch_up(store: Store) -> None:
    while extend_index(store):
        pass


def _add_next_names(connection: Connection, span: int) -> bool:
    """Add the names of the next field that has any. False if none is left.

    Always in order, so that SQLite moves no row: that could leave a copy which an erasure misses.
    """
    first, last = bounds(span)
    greatest = f"SELECT coalesce(max(name), '') FROM audit_names WHERE span = {span}"
    [(reached,)] = connection.run(greatest)
    for field, prefix in PREFIXES.items():
        if prefix > reached:
            connection.run(
                f"INSERT INTO audit_names SELECT {span}, '{prefix}' || {field}, sequence "
                f"FROM audit_records WHERE sequence BETWEEN {first} AND {last} "
                f"AND {field} IS NOT NULL ORDER BY 2, 3"
            )
            if connection.run(greatest) != [(reached,)]:
                return True
    return False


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
    for span in {span for span in map(span_of, sequences) if span <= unindexed}:
        connection.run(
            f"DELETE FROM audit_names WHERE span = {span} AND sequence IN ({listed(sequences)})"
        )
        if span < unindexed:
            connection.run("DELETE FROM audit_spans WHERE span = ?", span)
            _summarise(connection, span)


def drop_purged(connection: Connection, through: int) -> None:
    """Take out the records up to that number."""
    span = span_of(through)
    connection.run("DELETE FROM audit_names WHERE span <= ? AND sequence <= ?", span, through)
    connection.run("DELETE FROM audit_spans WHERE span < ?", span)
