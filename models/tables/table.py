"""Finds the table in a file: its header, under any title, and its rows."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from models.errors import Fault
from models.tables.numbers import is_missing
from models.tables.options import ReadOptions, refusal
from models.tables.sheet import SheetSource
from models.tables.source import MAX_COLUMNS, Limits, Rows, Source, malformed, too_large
from models.tables.spelling import split_unit
from models.tables.text import TextSource

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_TOTALS = 5
_TOTAL = Fault(None, "total_row", "Is a total or an average, not a case. Delete it.")
_is_total = re.compile(r"(?i)\s*((grand )?totals?|sum|mean|average|median)[\s:]*").fullmatch
_is_numeric = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*").fullmatch


@dataclass(frozen=True)
class Table:
    source: Source
    header: list[str]
    """As typed, or "column 1" and so on where the file has none."""
    has_header: bool
    skip: int
    """The rows above the first case."""
    least: int
    """The fewest cells that a row may have: it may stop short of columns with no heading."""

    def __iter__(self) -> Iterator[Rows]:
        for rows in self.source.rows(self.skip, self.least, len(self.header)):
            first = rows.cells.to_series()
            for at in range(max(len(first) - _MOST_TOTALS, 0), len(first)):
                if _is_total(first[at] or "") and (first == first[at]).sum() == 1:
                    rows.faults[at] = [_TOTAL]
            yield rows


def open_table(
    file: BinaryIO,
    options: ReadOptions,
    is_heading: Callable[[str], bool] = lambda _: False,
    limits: Limits | None = None,
) -> Table:
    """`is_heading` knows the headings to expect. Without it, the header is found by its shape."""
    source = _source(file if file.seekable() else io.BytesIO(file.read()), options, limits)
    head = source.head
    if not any(map(_filled, head)):
        raise refusal("no_rows", "The file is empty, or begins with too many empty rows.")
    if max(map(len, head)) > MAX_COLUMNS:
        raise too_large(f"The table has more than {MAX_COLUMNS:,} columns.")
    if options.header_row is None:
        at, has_header = _first_row(head, is_heading)
    elif options.header_row > len(head):
        raise refusal("bad_option", f"--header-row must be within the first {len(head)} rows.")
    else:
        at, has_header = max(options.header_row - 1, 0), options.header_row > 0
    if not has_header:
        width = _usual_width(head[at:])
        return Table(source, [f"column {n}" for n in range(1, width + 1)], False, at, width)
    header, body = head[at], [row for row in head[at + 1 :] if _filled(row)]
    if len(body) > 1 and head[at + 1] is body[0] and _is_units(body[0], header, body[1:]):
        units = ["" if is_missing(cell) else cell.strip(" ()[]") for cell in body.pop(0)]
        header = [
            heading if unit in ("", split_unit(heading)[1]) else f"{heading} ({unit})"
            for heading, unit in zip(header, units, strict=True)
        ]
        at += 1
    named = max((n for n, cell in enumerate(header, 1) if cell.strip()), default=len(header))
    # Some programs end every row with a separator, though not the header.
    if len(body) > 1 and all(row[len(header) :] == [""] for row in body):
        header, named = [*header, ""], len(header) + 1
    return Table(source, header, True, at + 1, named)


def _source(file: BinaryIO, options: ReadOptions, limits: Limits | None) -> Source:
    file.seek(0)
    signature = file.read(4)
    if signature == _ZIP:
        return SheetSource(file, options, limits or Limits())
    if signature == _OLD_EXCEL:
        raise malformed("This is an old .xls file, or has a password. Save it as XLSX or CSV.")
    return TextSource(file, options)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width))


def _numbers(row: list[str]) -> int:
    return sum(map(bool, map(_is_numeric, row)))


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """Headings are words that do not come again in their columns, or pandas' 0, 1, 2."""
    if len(row) > 3 and row == [str(n) for n in range(len(row))]:
        return True
    others = [other for other in below if len(other) == len(row) and other != row]
    values = [
        cell.strip() and (_is_numeric(cell) or any(other[at] == cell for other in others))
        for at, cell in enumerate(row)
    ]
    return sum(map(bool, values)) * 3 < _filled(row)


def _is_units(row: list[str], header: list[str], below: list[list[str]]) -> bool:
    """Whether a row has only words, and those only above columns of numbers."""
    whole = [other for other in below if len(other) == len(row)]
    words = [at for at, cell in enumerate(row) if not is_missing(cell)]
    return bool(words and len(row) == len(header)) and all(
        not re.match(r"\W*\d", row[at])
        and not row[at].startswith("#")
        and _numbers([other[at] for other in whole]) * 2 > len(whole)
        for at in words
    )


def _first_row(head: list[list[str]], is_heading: Callable[[str], bool]) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header."""
    known = [sum(map(is_heading, row)) if _numbers(row) * 2 < len(row) else 0 for row in head]
    fullest = max(map(_filled, head))
    if max(known):
        at = next(at for at, count in enumerate(known) if count * 2 > max(known))
        for above, row in enumerate(head[:at]):
            if _numbers(row) * 2 > fullest:
                raise refusal(
                    "rows_above_header",
                    f"Row {above + 1} looks like a case, but is above the header in row {at + 1}. "
                    f"Move the header up, or skip what is above it with --header-row {at + 1}.",
                )
        return at, True
    # A title is mostly empty. A case can be too, but then has a number where later cases do.
    at = next(at for at, row in enumerate(head) if _filled(row) * 3 > fullest * 2)
    if _is_header(head[at], head[at + 1 :]):
        return at, True
    while at and _numbers(head[at - 1]) and len(head[at - 1]) == len(head[at]):
        at -= 1
    return at, False
