"""What a spreadsheet shows of a sheet, beyond the values that calamine reads.

calamine knows nothing of hidden rows or number formats, and gives a formula that was never
calculated as empty. So 24% would be read as 0.24, id 00042 as 42, and the formula imputed. It also
allots the whole rectangle that a sheet spans, so the size is checked here, before it reads.
"""

import os
import posixpath
import re
import string
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree
from xml.parsers import expat

import xlrd

from models.tables.files.formats import Format
from models.tables.files.source import MAX_COLUMNS, Merge, SheetLimits, too_large

_PERCENT = "0%"
_BUILT_IN_FORMATS = {"9": _PERCENT, "10": _PERCENT}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_MAX_INDEX_BYTES = 32 << 20
_ODS_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "
_ODS_TYPE = "urn:oasis:names:tc:opendocument:xmlns:office:1.0 value-type"
_ODS_CALC_TYPE = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0 value-type"

Attributes = dict[str, str]


@dataclass
class Appearance:
    """Rows and columns count from 0."""

    is_empty: bool = True
    hidden: set[int] = field(default_factory=set)
    merges: list[Merge] = field(default_factory=list)
    """Only for ODS: calamine has those of the other formats."""
    formats: dict[tuple[int, int], str] = field(default_factory=dict)
    """The cells that are shown as a percentage, "0%", or with leading zeros, such as "00000"."""
    failed: dict[tuple[int, int], str] = field(default_factory=dict)
    """The text that stands for a formula, if it turns out to have no value."""


def appearances(file: BinaryIO, kind: Format, limits: SheetLimits) -> Callable[[str], Appearance]:
    """Gives each sheet's by its name."""
    if kind == "xls":
        return _xls_sheets(file, limits)
    package = _Package(file, limits)
    if kind == "xlsx":
        return _xlsx_sheets(package, limits)
    scan = _OdsScan(limits)
    package.scan("content.xml", scan.parser)
    return scan.sheets.__getitem__


def _telling(code: str) -> str | None:
    """A number format, if it changes what the number says."""
    bare = _LITERALS.sub("", code)
    if "%" in bare:
        return _PERCENT
    return bare if 1 < len(bare) < 32 and not bare.strip("0") else None


def _check_extent(cells: int, columns: int, limits: SheetLimits) -> None:
    if columns > MAX_COLUMNS or cells > limits.cells:
        raise too_large(
            f"The sheet spans more than {limits.cells:,} cells or {MAX_COLUMNS:,} columns. "
            "Delete what lies outside the table, or save the sheet as CSV."
        )


def _check_text(characters: int, limits: SheetLimits) -> None:
    """A text that is stored once is copied into each of its cells."""
    if characters > limits.unpacked_bytes:
        raise too_large(f"The sheet has over {limits.unpacked_bytes >> 20} MB of text.")


def _xls_sheets(file: BinaryIO, limits: SheetLimits) -> Callable[[str], Appearance]:
    """calamine reads every sheet of an XLS file at once."""
    file.seek(0)
    with Path(os.devnull).open("w") as quiet:
        book = xlrd.open_workbook(
            file_contents=file.read(), formatting_info=True, ragged_rows=True, logfile=quiet
        )
    codes = (book.format_map.get(style.format_key) for style in book.xf_list)
    formats = [code and _telling(code.format_str or "") for code in codes]
    sheets, cells, characters = {}, 0, 0
    for sheet in book.sheets():
        hidden = {row for row, details in sheet.rowinfo_map.items() if details.hidden}
        shown = sheets[sheet.name] = Appearance(hidden=hidden)
        height = width = 0
        for row in range(sheet.nrows):
            for column, value in enumerate(sheet.row_values(row)):
                if value != "":
                    height, width, shown.is_empty = row + 1, max(width, column + 1), False
                    characters += len(value) if isinstance(value, str) else 0
                    if code := formats[sheet.cell_xf_index(row, column)]:
                        shown.formats[row, column] = code
        _check_extent(cells := cells + height * width, width, limits)
        _check_text(characters, limits)
    return sheets.__getitem__


class _Package:
    """A ZIP file of XML parts. Its names may differ in case and slashes from the links to them."""

    def __init__(self, file: BinaryIO, limits: SheetLimits) -> None:
        self._archive, self._most_bytes = zipfile.ZipFile(file), limits.unpacked_bytes
        self._parts = {p.filename.replace("\\", "/").lower(): p for p in self._archive.infolist()}
        unpacked = sum(part.file_size for name, part in self._parts.items() if "media/" not in name)
        self._check_size(unpacked, limits.unpacked_bytes)

    def _check_size(self, size: int, most: int) -> None:
        if size > most:
            raise too_large(
                f"The workbook unpacks to more than {most >> 20} MB. Save the sheet as CSV."
            )

    def tree(self, name: str) -> ElementTree.Element:
        part = self._parts[name.lower()]
        self._check_size(part.file_size, _MAX_INDEX_BYTES)
        with self._archive.open(part) as content:
            return ElementTree.parse(content).getroot()

    def read(self, name: str) -> bytes:
        part = self._parts[name.lower()]
        self._check_size(part.file_size, self._most_bytes)
        with self._archive.open(part) as content:
            return content.read(part.file_size)  # Bounded, since the stated size may be false.

    def scan(self, name: str, parser: expat.XMLParserType) -> None:
        with self._archive.open(self._parts[name.lower()]) as content:
            parser.ParseFile(content)

    def links(self, name: str) -> dict[str, str]:
        """The parts that one links to, by each link's id and by the last word of its type."""
        folder, base = posixpath.split(name)
        # calamine looks for these two by their usual names, linked or not.
        usual = {
            kind: posixpath.join(folder, f"{kind}.xml") for kind in ("styles", "sharedStrings")
        }
        targets = {kind: path for kind, path in usual.items() if path.lower() in self._parts}
        for link in self.tree(posixpath.join(folder, "_rels", f"{base}.rels")):
            target = posixpath.join("/", folder, link.attrib["Target"].replace("\\", "/"))
            path = posixpath.normpath(target).lstrip("/")
            if path.lower() in self._parts:
                targets[link.attrib["Id"]] = path
                targets.setdefault(link.attrib["Type"].split("/")[-1], path)
        return targets


def _xlsx_sheets(package: _Package, limits: SheetLimits) -> Callable[[str], Appearance]:
    workbook = package.links("")["officeDocument"]
    links = package.links(workbook)
    sheet_links = {
        sheet.attrib["name"]: next(link for key, link in sheet.items() if key.endswith("}id"))
        for sheet in package.tree(workbook).iterfind("{*}sheets/{*}sheet")
    }
    formats = _xlsx_formats(package.tree(links["styles"])) if "styles" in links else {}
    lengths = _text_lengths(package, links["sharedStrings"]) if "sharedStrings" in links else []

    @cache
    def appearance(name: str) -> Appearance:
        sheet = package.read(links[sheet_links[name]])
        if not formats and _is_plain(sheet, max(lengths, default=0), limits):
            return Appearance(is_empty=False)
        scan = _XlsxScan(formats, lengths, limits)
        scan.parser.Parse(sheet, True)
        return scan.shown

    return appearance


def _is_plain(sheet: bytes, longest_text: int, limits: SheetLimits) -> bool:
    """Whether the scan, which takes longer than reading does, could find nothing. If in doubt, no.

    That is a sheet with values, no formula, nothing hidden, and every cell well within the limits.
    """
    if b"<v>" not in sheet or b"hidden" in sheet or re.search(rb"[<:]f[\s/>]|:c[\s/>]", sheet):
        return False
    columns = re.findall(rb'<c r="([A-Z]{1,3})[0-9]{1,7}"', sheet)
    if not columns or len(columns) < len(re.findall(rb"<c[\s/>]", sheet)):
        return False
    width = max(_column_index(letters.decode()) for letters in set(columns)) + 1
    height = max(map(int, set(re.findall(rb'<c r="[A-Z]+([0-9]+)', sheet))))
    has_room_for_text = sheet.count(b'"s"') * longest_text <= limits.unpacked_bytes
    is_small = width <= MAX_COLUMNS and width * height <= limits.cells
    return is_small and has_room_for_text and b"'s'" not in sheet


def _xlsx_formats(styles: ElementTree.Element) -> dict[str | None, str]:
    """By the number of a cell's style."""
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_FORMATS | {f.get("numFmtId", ""): f.get("formatCode", "") for f in custom}
    used = [codes.get(s.get("numFmtId", ""), "") for s in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(style): code for style, code in enumerate(map(_telling, used)) if code}


def _text_lengths(package: _Package, name: str) -> list[int]:
    """The bytes that each shared text takes."""
    parser, starts = expat.ParserCreate(), []

    def start(tag: str, _: Attributes) -> None:
        if tag.endswith("si"):
            starts.append(parser.CurrentByteIndex)

    parser.StartElementHandler = start
    package.scan(name, parser)
    ends = [*starts[1:], parser.CurrentByteIndex]
    return [end - start for start, end in zip(starts, ends, strict=False)]


@cache
def _column_index(letters: str) -> int:
    number = 0
    for letter in letters[:4].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


class _XlsxScan:
    def __init__(
        self, formats: dict[str | None, str], text_lengths: list[int], limits: SheetLimits
    ) -> None:
        self.shown = Appearance()
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start_sheet
        self.parser.CharacterDataHandler = self._shared_text
        self._prefix, self._is_in_shared_text = "", False
        self._formats, self._text_lengths, self._limits = formats, text_lengths, limits
        self._cell: Attributes = {}
        self._row = self._column = self._last_row = self._last_column = -1
        self._characters = 0

    def _start_sheet(self, tag: str, _: Attributes) -> None:
        self._prefix = tag[: tag.find(":") + 1]
        self.parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: Attributes) -> None:
        tag = tag.removeprefix(self._prefix)  # Extensions keep theirs: they have formulas too.
        if tag == "c":
            self._cell, self._is_in_shared_text = attributes, False
            if place := attributes.get("r"):
                letters = place.rstrip(string.digits)
                self._row, self._column = int(place[len(letters) :]) - 1, _column_index(letters)
            else:
                self._column += 1
        elif tag in ("v", "is", "f"):
            self._content(tag)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in ("1", "true"):
                self.shown.hidden.add(self._row)

    def _content(self, tag: str) -> None:
        row, column, kind = self._row, self._column, self._cell.get("t")
        if row > self._last_row or column > self._last_column:
            self._last_row = max(row, self._last_row)
            self._last_column = max(column, self._last_column)
            self.shown.is_empty = False
            width = self._last_column + 1
            _check_extent((self._last_row + 1) * width, width, self._limits)
        if tag == "f":
            self.shown.failed[row, column] = "#UNCALCULATED"
        elif kind == "str":  # A formula may well give empty text.
            self.shown.failed.pop((row, column), None)
        elif kind == "s":
            self._is_in_shared_text = True
        elif code := self._formats.get(self._cell.get("s")):
            self.shown.formats[row, column] = code

    def _shared_text(self, number: str) -> None:
        if self._is_in_shared_text and number.strip():
            self._is_in_shared_text = False
            self._characters += self._text_lengths[int(number)]
            _check_text(self._characters, self._limits)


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
        _check_extent(self._cells, self._width, self._limits)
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
            self._mark(shown.formats, _PERCENT)

    def _text(self, text: str) -> None:
        """A cell's text is as the spreadsheet shows it."""
        self._characters += len(text.strip()) * len(self._rows) * len(self._columns)
        _check_text(self._characters, self._limits)
        if self._is_number and len(text) > 1 and text.isdigit() and text.startswith("0"):
            self._mark(self._shown.formats, "0" * len(text))

    def _mark(self, cells: dict[tuple[int, int], str], text: str) -> None:
        cells.update(((row, column), text) for row in self._rows for column in self._columns)
