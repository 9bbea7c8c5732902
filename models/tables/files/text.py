"""CSV and TSV, a chunk at a time.

polars pads a short row without a word, and takes a stray quote to join rows. So each line is first
matched against the shape of a whole record, and the few that differ are rewritten to have it.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import BinaryIO

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from models.errors import Fault, MalformedInputError
from models.tables.files.source import HEAD_ROWS, Rows, TableFile, chunk_rows, too_large
from models.tables.options import SEPARATORS, ReadOptions, refusal
from models.tables.report import counted
from models.tasks.validation import FaultsByRow

MAX_LINE = 1_000_000
MAX_LINES_IN_ROW = 200
# Single-byte code pages cannot be told apart on a few names. The others need --encoding.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_HEAD_LINES = 2 * HEAD_ROWS
_SAMPLE_BYTES = 1 << 18
_NOT_TEXT = "The file is not a workbook, nor text in UTF-8, UTF-16 or Windows-1252."


class TextFile(TableFile):
    def __init__(self, file: BinaryIO, options: ReadOptions) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        self.encoding = options.encoding or _encoding_of(file)
        self.is_encoding_guessed = not options.encoding and self.encoding == "cp1252"
        with self._opened() as text:
            lines = self._take(text, _HEAD_LINES)
        if any("\0" in line for line in lines):
            raise _undecodable(_NOT_TEXT)
        separators = [SEPARATORS[options.delimiter]] if options.delimiter else SEPARATORS.values()
        heads = {separator: _head(lines, separator) for separator in separators}
        self._separator = max(heads, key=lambda separator: _regularity(heads[separator]))
        self.separator = self._separator
        self.head = heads[self._separator]

    @contextmanager
    def _opened(self) -> Iterator[io.TextIOWrapper]:
        self._file.seek(0)
        try:
            text = io.TextIOWrapper(self._file, self.encoding)
        except (LookupError, ValueError):
            message = "--encoding is not a known text encoding."
            raise refusal("bad_option", message, "encoding") from None
        try:
            yield text
        except UnicodeError:
            raise _undecodable(f"The file is not all {self.encoding} text.") from None
        finally:
            if not self._file.closed:
                text.detach()

    def _take(self, text: Iterator[str], most: int) -> list[str]:
        lines = list(islice(text, most))
        if max(map(len, lines), default=0) > MAX_LINE:
            raise too_large(f"A line is longer than {MAX_LINE:,} characters.")
        if lines:
            lines[0] = lines[0].lstrip("\ufeff")
            lines[-1] = lines[-1].removesuffix("\n") + "\n"
        return lines

    def rows(self, skip: int, least: int, width: int) -> Iterator[Rows]:
        size, number = chunk_rows(width), 1
        with self._opened() as text:
            lines = self._take(text, _HEAD_LINES)
            for _ in range(skip):
                del lines[: _record(lines, 0, self._separator)[1]]
                number += 1
            # The lines past a chunk's end are there for a quoted cell that runs over it.
            while lines := lines + self._take(text, max(size + MAX_LINES_IN_ROW - len(lines), 0)):
                records, faults, used = self._records(lines, min(size, len(lines)), least, width)
                del lines[:used]
                kept = np.flatnonzero(np.fromiter(map(len, records), int, len(records)))
                if len(kept):
                    by_position = {int(kept.searchsorted(at)): f for at, f in faults.items()}
                    progress = self._file.tell() / self._size
                    yield Rows(self._frame(records, width), kept + number, by_position, progress)
                number += len(records)

    def _records(
        self, lines: list[str], size: int, least: int, width: int
    ) -> tuple[list[str], FaultsByRow, int]:
        """Records of exactly `width` cells, or "" for an empty row, and the lines they took."""
        separator = self._separator
        mark, cell = _patterns(separator)
        series = pl.Series(lines[:size])
        regular = series.str.contains(rf"^{cell}(?:{mark}{cell}){{{width - 1}}}\n$")
        regular &= series.str.contains(rf'[^\s"{mark}]')
        records: list[str] = []
        faults: FaultsByRow = {}
        used = 0
        for start in (~regular).arg_true().to_list():
            if start < used:
                continue
            records += lines[used:start]
            cells, used = _record(lines, start, separator, width)
            if not "".join(cells).strip():
                records.append("")
                continue
            if not least <= len(cells) <= width:
                faults[len(records)] = [_misaligned(len(cells), width)]
            cells = [*cells[: width - 1], separator.join(cells[width - 1 :])]
            quoted = ['"' + cell.replace('"', '""') + '"' if cell else "" for cell in cells]
            records.append(separator.join(quoted) + separator * (width - len(cells)) + "\n")
        return records + lines[used:size], faults, max(used, size)

    def _frame(self, records: list[str], width: int) -> pl.DataFrame:
        header = self._separator.join(map(str, range(width)))
        content = "".join([header, "\n", *records]).encode(errors="replace")
        return pl.read_csv(content, separator=self._separator, infer_schema=False).rechunk()


def _encoding_of(file: BinaryIO) -> str:
    """Judged on the first stretch that is not plain ASCII, wherever in the file that is."""
    file.seek(0)
    while block := file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES):
        if b"\0" in block:
            block = block[: len(block) // 4 * 4]
        elif block.isascii():
            continue
        best = from_bytes(block, cp_isolation=_ENCODINGS, threshold=10).best()
        if best is None:
            raise _undecodable(_NOT_TEXT)
        return best.encoding
    return "ascii"


def _undecodable(cause: str) -> MalformedInputError:
    fault = Fault(None, "unreadable_file", cause, option="encoding")
    advice = "Save it as CSV UTF-8, or name its encoding with --encoding."
    return MalformedInputError([fault.advising(advice)])


def _patterns(separator: str) -> tuple[str, str]:
    """Regular expressions for the separator, and for a well-formed cell on one line."""
    mark = f"\\x{ord(separator):02x}"
    return mark, rf'(?:[^"{mark}\n]*|"(?:[^"\n]|"")*")'


def _record(lines: list[str], start: int, separator: str, width: int = 0) -> tuple[list[str], int]:
    """The cells of the row that begins at a line, and the line after it."""
    plain = lines[start].removesuffix("\n").split(separator)
    if '"' not in lines[start]:
        return plain, start + 1
    following = lines[start : start + MAX_LINES_IN_ROW]
    mark, cell = _patterns(separator)
    spaced = bool(re.match(rf'(?:{cell}{mark})*+ +"', lines[start]))
    reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=spaced)
    try:
        cells = next(reader)
    except csv.Error:
        return plain, start + 1
    # Lines that are each a whole row are rows with stray quotes, such as ditto marks.
    ends = (following[0], following[reader.line_num - 1])
    if reader.line_num > 1 and all(line.count(separator) + 1 == width for line in ends):
        return plain, start + 1
    return cells, start + reader.line_num


def _head(lines: list[str], separator: str) -> list[list[str]]:
    head: list[list[str]] = []
    start = 0
    while start < len(lines) and len(head) < HEAD_ROWS:
        cells, start = _record(lines, start, separator)
        head.append(cells)
    return head


def _regularity(head: list[list[str]]) -> int:
    """How many rows agree on their number of cells."""
    widths = Counter(len(cells) for cells in head if len(cells) > 1 and any(cells))
    return max(widths.values(), default=0)


def _misaligned(cells: int, width: int) -> Fault:
    advice = (
        "Put quotes round a cell that holds the separator."
        if cells > width
        else "Leave a missing value empty, with its separator."
    )
    cause = f"Has {counted(cells, 'cell')}, and the table {width}."
    return Fault(None, "wrong_cell_count", f"{cause} {advice}")
