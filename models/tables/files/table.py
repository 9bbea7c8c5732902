"""Opens the table in a file: its header, and its rows a chunk at a time."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from models.errors import Fault
from models.tables.files.formats import format_of
from models.tables.files.header import Header, IsHeading, find_header
from models.tables.files.source import MAX_COLUMNS, Rows, SheetLimits, TableFile, too_large
from models.tables.files.text import TextFile
from models.tables.options import ReadOptions, refusal

_TOTAL = Fault(None, "total_row", "Is a total or an average, not a case. Delete it.")
_TOTALS = (
    r"(grand |sub-?)?totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average|avg|median"
    r"|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde|średnia|合计|平均"
)
# These are also names and initials, so they count only in the rows just after a total.
_AFTER_TOTALS = r"sd|std|stdev|std\.? dev\.?|standard deviation|min|minimum|max|maximum|count|n"
_SUMMARY = rf"(?i)^\s*(?:{_TOTALS}|{_AFTER_TOTALS})[\s:]*$"
_is_total = re.compile(rf"(?i)\s*(?:{_TOTALS})[\s:]*").fullmatch
_MOST_ROWS_AFTER_TOTAL = 5


@dataclass(frozen=True)
class InputTable:
    file: TableFile
    header: Header

    @property
    def headings(self) -> list[str]:
        return self.header.headings

    @property
    def has_header(self) -> bool:
        return bool(self.header.rows)

    def __iter__(self) -> Iterator[Rows]:
        skip, last_total = self.header.rows.stop, -_MOST_ROWS_AFTER_TOTAL
        ordinary = self._ordinary_words()
        for rows in self.file.rows(skip, self.header.least, len(self.headings)):
            first = rows.cells.to_series()
            for at in first.str.contains(_SUMMARY).arg_true():
                is_total, number = _is_total(first[at]), int(rows.numbers[at])
                follows_total = number - last_total <= _MOST_ROWS_AFTER_TOTAL
                if first[at] not in ordinary and (is_total or follows_total):
                    rows.faults[at] = [_TOTAL]
                    last_total = number if is_total else last_total
            yield rows

    def _ordinary_words(self) -> set[str]:
        """The first column's categories, if it has few: "total" may be a kind of operation."""
        counts = Counter(row[0] for row in self.file.head[self.header.rows.stop :] if any(row))
        is_categories = len(counts) * 2 <= counts.total()
        return {text for text, count in counts.items() if count > 1 and is_categories}


def open_table(
    file: BinaryIO,
    options: ReadOptions,
    is_heading: IsHeading = lambda _: False,
    limits: SheetLimits | None = None,
) -> InputTable:
    """`is_heading` knows the headings to expect. Without it, the header is found by its shape."""
    opened = open_file(file, options, limits)
    return InputTable(opened, find_header(opened, options.header_row, is_heading))


def open_file(file: BinaryIO, options: ReadOptions, limits: SheetLimits | None = None) -> TableFile:
    file = file if file.seekable() else io.BytesIO(file.read())
    opened: TableFile
    if (kind := format_of(file)) == "text":
        opened = TextFile(file, options)
    else:
        from models.tables.files.sheet import SheetFile  # Its libraries take a while to load.

        opened = SheetFile(file, kind, options, limits or SheetLimits())
    if not any(cell.strip() for row in opened.head for cell in row):
        raise refusal("no_rows", "The file is empty, or begins with too many empty rows.")
    if max(map(len, opened.head)) > MAX_COLUMNS:
        raise too_large(f"The table has more than {MAX_COLUMNS:,} columns.")
    return opened
