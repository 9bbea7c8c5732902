"""Finds the newest records that match a filter, through the index."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, groupby, islice

from app.audit.db.database import Row
from app.audit.entry import storable
from app.audit.index import PREFIXES, bounds, listed, read_progress, span_of
from app.audit.records import BEFORE_ANY, Filter, numbered, pages, select_records
from app.audit.store import Store

_CANDIDATES_AT_ONCE = 256
_NAMES_AT_ONCE = 5000
_MOST_NAMES_BY_INDEX = 12_000


def newest(store: Store, wanted: Filter, limit: int, before: int | None = None) -> list[Row]:
    """Up to `limit` records, newest first, from among those numbered below `before`."""
    unindexed, last = read_progress(store.database)
    last = last if before is None else min(last, before - 1)
    query, values = select_records(store, wanted)
    matches: list[Row] = []
    for places in _places(store, wanted, unindexed, last):
        matches += store.database.run(
            f"{query} AND sequence {places} ORDER BY sequence DESC LIMIT {limit - len(matches):d}",
            *values,
        )
        if len(matches) == limit:
            break
    return matches


def _places(store: Store, wanted: Filter, unindexed: int, last: int) -> Iterator[str]:
    """Conditions on a record's number that cover every match up to `last`, newest first."""
    for span in range(span_of(last), unindexed - 1, -1):
        yield f"BETWEEN {bounds(span)[0]} AND {min(bounds(span)[1], last)}"
    for candidates in _candidates(store, wanted, min(unindexed - 1, span_of(last))):
        scattered: list[int] = []
        for _, in_span in groupby((n for n in candidates if n <= last), span_of):
            numbers = list(in_span)
            dense = len(numbers) >= _CANDIDATES_AT_ONCE  # Quicker to read than to list.
            scattered += [] if dense else numbers
            if scattered and (dense or len(scattered) >= _CANDIDATES_AT_ONCE):
                yield f"IN ({listed(scattered)})"
                scattered = []
            if dense:
                yield f"BETWEEN {numbers[-1]} AND {numbers[0]}"
        if scattered:
            yield f"IN ({listed(scattered)})"


def _candidates(store: Store, wanted: Filter, last_span: int) -> Iterator[list[int]]:
    """The numbers of the indexed records that may match, newest first, some spans at a time."""
    run = store.database.run
    conditions = {
        "span <= ?": last_span,
        "kind = ?": wanted.kind,
        "task = ?": wanted.task and storable(wanted.task),
        "caller = ?": wanted.caller and storable(wanted.caller),
        "last_us >= ?": wanted.since_us,
        "first_us < ?": wanted.until_us,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    summaries = f"FROM audit_spans WHERE {' AND '.join(given)}"
    rows = run(f"SELECT DISTINCT span {summaries} ORDER BY span DESC", *given.values())
    spans = (span for (span,) in rows)
    names = (
        prefix + storable(value)
        for field, prefix in PREFIXES.items()
        if (value := getattr(wanted, field)) is not None
    )
    name = next(names, None)
    # Few spans at first, since a common match fills its page from the newest.
    at_once = 1
    while some := listed(islice(spans, at_once)):
        if name is None:
            rows = run(f"SELECT sequences {summaries} AND span IN ({some})", *given.values())
            sequences = [int(number) for (numbers,) in rows for number in numbers.split(",")]
        else:
            rows = run(
                f"SELECT sequence FROM audit_names WHERE span IN ({some}) AND name = ?", name
            )
            sequences = [sequence for (sequence,) in rows]
        yield sorted(sequences, reverse=True)
        at_once *= 4


def named(store: Store, field: str, values: Collection[str], wanted: Filter) -> list[Row]:
    """Every match whose `patient`, `reference` or `prediction` is among many, oldest first."""
    sequences = chain.from_iterable(numbers_by_name(store, field, values, wanted).values())
    return [row for rows in numbered(store, sequences, wanted) for row in rows]


def numbers_by_name(
    store: Store, field: str, values: Collection[str], wanted: Filter
) -> dict[str, set[int]]:
    """The numbers of those matches, by storable value. Some may not pass the rest of `wanted`."""
    unindexed, last = read_progress(store.database)
    texts, numbers = {storable(value) for value in values}, defaultdict(set)
    # The index is asked for each name in each span, so for very many it is quicker to read all.
    reads_all = len(texts) > _MOST_NAMES_BY_INDEX
    after = BEFORE_ANY if reads_all else bounds(unindexed)[0] - 1
    for rows in pages(store, wanted, after=after, through=last, columns=(field, "sequence")):
        for text, sequence in rows:
            if text in texts:
                numbers[text].add(sequence)
    rows = store.database.run("SELECT DISTINCT span FROM audit_spans WHERE span < ?", unindexed)
    spans = "" if reads_all else listed(span for (span,) in rows)
    names = (PREFIXES[field] + text for text in sorted(texts))
    while spans and (some := list(islice(names, _NAMES_AT_ONCE))):
        rows = store.database.run(
            f"SELECT name, sequence FROM audit_names WHERE span IN ({spans}) "
            f"AND name IN ({','.join('?' * len(some))})",
            *some,
        )
        for name, sequence in rows:
            numbers[name.removeprefix(PREFIXES[field])].add(sequence)
    return numbers
