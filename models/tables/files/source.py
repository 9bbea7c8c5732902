"""What a text file and a sheet have in common: numbered rows of cells, all as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from models.errors import Fault, MalformedInputError, TooLargeError
from models.record import Ints
from models.tasks.validation import FaultsByRow

HEAD_ROWS = 200
CHUNK_CELLS = 500_000
MAX_COLUMNS = 2000


@dataclass(frozen=True)
class SheetLimits:
    """A workbook is held in memory whole, so it has limits that a text file does not."""

    cells: int = 10_000_000
    unpacked_bytes: int = 500 << 20


class Merge(NamedTuple):
    """A merged cell's first and last row and column, from 0."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(slots=True)
class Rows:
    cells: pl.DataFrame
    """Null where a cell is empty."""
    numbers: Ints
    """Each row's number, as a spreadsheet shows it."""
    faults: FaultsByRow
    """By position: rows that are no case, or whose cells cannot be lined up with the header."""
    progress: float
    """The share of the file that has been read."""


class TableFile:
    """The base of `TextFile` and `SheetFile`. Each leaves the other's facts as they are here."""

    head: list[list[str]]
    """The first rows, empty ones included."""
    separator: str | None = None
    encoding: str | None = None
    is_encoding_guessed: bool = False
    sheet: str | None = None
    sheets: Sequence[str] = ()
    merges: Sequence[Merge] = ()
    hidden: frozenset[int] = frozenset()
    """The numbers of the rows that the spreadsheet does not show."""

    def rows(self, skip: int, least: int, width: int) -> Iterator[Rows]:
        """The rows after the first `skip` that are not empty. Each has `least` to `width` cells."""
        raise NotImplementedError


def chunk_rows(width: int) -> int:
    return min(CHUNK_CELLS // width, 32_768)


def malformed(message: str) -> MalformedInputError:
    return MalformedInputError([Fault(None, "unreadable_file", message)])


def too_large(message: str) -> TooLargeError:
    return TooLargeError([Fault(None, "too_large", message)])
