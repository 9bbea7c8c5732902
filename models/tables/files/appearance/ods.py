"""Reads the appearance of an ODS workbook's sheets."""

from collections.abc import Callable
from typing import BinaryIO
from xml.parsers import expat

from models.tables.files.appearance.package import Package
from models.tables.files.appearance.shown import (
    PERCENT,
    Appearance,
    Attributes,
    check_extent,
    check_text,
)
from models.tables.files.source import Merge, SheetLimits

_ODS_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "
_ODS_TYPE = "urn:oasis:names:tc:opendocument:xmlns:office:1.0 value-type"
_ODS_CALC_TYPE = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0 value-type"


def ods_sheets(file: BinaryIO, limits: SheetLimits) -> Callable[[str], Appearance]:
    scan = _OdsScan(limits)
    Package(file, limits).scan("content.xml", scan.parser)
    return scan.sheets.__getitem__


class _OdsScan:
    """calamine reads every sheet of an ODS file at once. A row or a cell may stand for many."""

    def __init__(self, limits: SheetLimits) -> None:
        self.sheets: dict[str, Appearance] = {}
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler = self._start
        self.parser.CharacterDataHandler = self._text
        self._limits, self._shown = limits, Appearance()
        self._rows = self._columns = range(0)
        self._width = self._characters = self._cells = self._earlier_cells = 0
        self._hidden = self._is_number = False

    def _start(self, tag: str, attributes: Attributes) -> None:
        def count(name: str) -> int:
            return int(attributes.get(f"{_ODS_TABLE}number-{name}", 1))

        match tag.removeprefix(_ODS_TABLE):
            case "table":
                self._shown = self.sheets[attributes[f"{_ODS_TABLE}name"]] = Appearance()
                self._rows, self._width, self._earlier_cells = range(0), 0, self._cells
            case "table-row":
                self._rows = range(self._rows.stop, self._rows.stop + count("rows-repeated"))
                self._columns = range(0)
                self._hidden = attributes.get(f"{_ODS_TABLE}visibility", "visible") != "visible"
            case "table-cell" | "covered-table-cell":
                left = self._columns.stop
                self._columns = range(left, left + count("columns-repeated"))
                self._is_number = attributes.get(_ODS_TYPE) == "float"
                if _ODS_TYPE in attributes or f"{_ODS_TABLE}formula" in attributes:
                    self._content(attributes, count("rows-spanned"), count("columns-spanned"))

    def _content(self, attributes: Attributes, rows_spanned: int, columns_spanned: int) -> None:
        shown, rows, columns = self._shown, self._rows, self._columns
        self._width, shown.is_empty = max(self._width, columns.stop), False
        self._cells = self._earlier_cells + rows.stop * self._width
        check_extent(self._cells, self._width, self._limits)
        if self._hidden:
            shown.hidden.update(rows)
        if rows_spanned * columns_spanned > 1:
            top, left = rows.start, columns.start
            shown.merges.append(
                Merge(top, left, top + rows_spanned - 1, left + columns_spanned - 1)
            )
        if attributes.get(_ODS_CALC_TYPE) == "error":
            self._mark(shown.failed, "#ERROR")
        elif attributes.get(_ODS_TYPE) == "percentage":
            self._mark(shown.formats, PERCENT)

    def _text(self, text: str) -> None:
        """A cell's text is as the spreadsheet shows it."""
        self._characters += len(text.strip()) * len(self._rows) * len(self._columns)
        check_text(self._characters, self._limits)
        if self._is_number and len(text) > 1 and text.isdigit() and text.startswith("0"):
            self._mark(self._shown.formats, "0" * len(text))

    def _mark(self, cells: dict[tuple[int, int], str], text: str) -> None:
        cells.update(((row, column), text) for row in self._rows for column in self._columns)
