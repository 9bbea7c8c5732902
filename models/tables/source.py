"""What a text file and a sheet have in common: numbered rows of cells, all as text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from models.errors import Fault, MalformedInputError, TooLargeError
from models.record import Ints
from models.tasks.validation import FaultsByRow

HEAD_ROWS = 200
CHUNK_CELLS = 500_000
MAX_COLUMNS = 2000


@dataclass(frozen=True)
class Limits:
    """A workbook is held in memory whole, so it has limits that a text file does not."""

    sheet_cells: int = 10_000_000
    unpacked_bytes: int = 500 << 20


@dataclass(slots=True)
class Rows:
    cells: pl.DataFrame
    """Null where a cell is empty."""
    numbers: Ints
    """Each row's number, as a spreadsheet shows it."""
    faults: FaultsByRow
    """By position: rows whose cells cannot be lined up with the header."""
    progress: float
    """The share of the file that has been read."""


class Source(Protocol):
    head: list[list[str]]
    """The first rows, empty ones included."""
    separator: str | None
    encoding: str | None

    def rows(self, skip: int, least: int, width: int) -> Iterator[Rows]:
        """The rows after the first `skip` that are not empty. Each has `least` to `width` cells."""


def chunk_rows(width: int) -> int:
    return min(CHUNK_CELLS // width, 32_768)


def malformed(message: str) -> MalformedInputError:
    return MalformedInputError([Fault(None, "unreadable_file", message)])


def too_large(message: str) -> TooLargeError:
    return TooLargeError([Fault(None, "too_large", message)])
