"""One sheet of an XLSX, XLS or ODS workbook, with each cell as text."""

import datetime
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import BinaryIO
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
import polars as pl
import python_calamine as calamine
import xlrd

from models.record import Ints
from models.tables.files.appearance.ods import ods_sheets
from models.tables.files.appearance.shown import Appearance
from models.tables.files.appearance.xls import xls_sheets
from models.tables.files.appearance.xlsx import xlsx_sheets
from models.tables.files.formats import DAMAGED, Format, not_a_spreadsheet
from models.tables.files.source import (
    HEAD_ROWS,
    Merge,
    Rows,
    SheetLimits,
    TableFile,
    chunk_rows,
    malformed,
)
from models.tables.options import ReadOptions, refusal

_APPEARANCES = {"xlsx": xlsx_sheets, "xls": xls_sheets, "ods": ods_sheets}
_DAMAGE = (
    *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, struct.error),
    *(ElementTree.ParseError, expat.ExpatError),
    *(LookupError, ValueError, EOFError, RuntimeError, AssertionError, StopIteration),
)


class SheetFile(TableFile):
    def __init__(
        self, file: BinaryIO, kind: Format, options: ReadOptions, limits: SheetLimits
    ) -> None:
        try:
            appearance_of = _APPEARANCES[kind](file, limits)
            file.seek(0)
            with calamine.CalamineWorkbook.from_filelike(file) as book:
                self.sheets = book.sheet_names
                self.sheet = _chosen(book, appearance_of, options.sheet)
                shown = appearance_of(self.sheet)
                sheet = book.get_sheet_by_name(self.sheet, load_merged_cells=kind != "ods")
        except (xlrd.XLRDError, xlrd.compdoc.CompDocError, calamine.PasswordError):
            raise malformed(
                "This Office file has a password, is damaged, or is not a workbook. Save it as "
                "XLSX or CSV, with no password."
            ) from None
        except _DAMAGE:
            raise malformed(DAMAGED) from None
        cells = _cells(sheet, shown)
        # Columns count from the first that has a cell, as in a CSV file saved from the sheet.
        first = next((at for at, column in enumerate(cells) if column.count()), 0)
        self._cells = cells[:, first:]
        merges = shown.merges
        if kind != "ods":
            merges = [Merge(*start, *end) for start, end in sheet.merged_cell_ranges]
        self.merges = [
            merge._replace(left=merge.left - first, right=merge.right - first)
            for merge in merges
            if first <= merge.left < cells.width and merge.top < cells.height
        ]
        self.hidden = frozenset(row + 1 for row in shown.hidden)
        self.head = [[cell or "" for cell in row] for row in self._cells.head(HEAD_ROWS).rows()]

    def rows(self, skip: int, least: int, width: int) -> Iterator[Rows]:
        size, spread = chunk_rows(width), self._unmerged(skip)
        has_cells = self._cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        for start in range(skip, len(spread), size):
            cells, filled = spread.slice(start, size), has_cells.slice(start, size)
            if filled.any():
                numbers = filled.to_numpy().nonzero()[0] + start + 1
                progress = (start + len(cells)) / len(spread)
                yield Rows(cells.filter(filled), numbers, {}, progress)

    def _unmerged(self, skip: int) -> pl.DataFrame:
        """A cell merged down several rows, such as an age beside two eyes, is in each of them."""
        origins: dict[int, Ints] = defaultdict(lambda: np.arange(len(self._cells)))
        for merge in self.merges:
            if merge.top >= skip:
                origins[merge.left][merge.top : merge.bottom + 1] = merge.top
        return self._cells.with_columns(self._cells[:, at][rows] for at, rows in origins.items())


def _chosen(
    book: calamine.CalamineWorkbook, appearance_of: Callable[[str], Appearance], wanted: str | None
) -> str:
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if not names:
        raise not_a_spreadsheet("a document with no sheet of cells")
    if wanted is not None:
        by_key = {str(at): name for at, name in enumerate(book.sheet_names, 1)}
        by_key |= {name.strip().casefold(): name for name in names}
        if (name := by_key.get(wanted.strip().casefold())) in names:
            return str(name)
        cause = f"The workbook has no such sheet. It has: {_listed(names)}."
        raise refusal("unknown_sheet", cause, "sheet", names, "Choose one with --sheet.")
    visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    filled = [name for name in visible if not appearance_of(name).is_empty]
    filled = filled or [name for name in names if not appearance_of(name).is_empty]
    if len(filled) > 1:
        cause = f"The workbook has several sheets: {_listed(filled)}."
        raise refusal("several_sheets", cause, "sheet", filled, "Choose one with --sheet.")
    return (filled or names)[0]


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:20])


def _cells(sheet: calamine.CalamineSheet, shown: Appearance) -> pl.DataFrame:
    """From A1, as the spreadsheet shows them, but with every decimal."""
    top, left = sheet.start or (0, 0)
    height = max([top + sheet.height, *(row + 1 for row, _ in shown.failed)])
    width = max([left + sheet.width, *(column + 1 for _, column in shown.failed)])
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows += [[] for _ in range(height - len(rows))]
    for cells in rows:
        cells += [""] * (width - len(cells))
    for (row, column), text in shown.failed.items():
        if rows[row][column] == "":
            rows[row][column] = text
    for (row, column), code in shown.formats.items():
        if row < height and column < width:
            rows[row][column] = _formatted(rows[row][column], code)
    columns = (pl.Series(list(map(_text, c)), dtype=pl.String) for c in zip(*rows, strict=True))
    return pl.DataFrame({str(at): column for at, column in enumerate(columns)})


def _formatted(cell: object, code: str) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        if "%" in code:
            return f"{Decimal(repr(cell)).scaleb(2):f}%"
        if cell % 1 == 0:
            return f"{cell:0{len(code)}.0f}"
    return _text(cell) or ""


def _text(cell: object) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, str):
        return cell if cell.strip() else None
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
