"""Reads the appearance of an XLSX workbook's sheets, each only when it is asked for."""

import re
import string
from collections.abc import Callable
from functools import cache
from typing import BinaryIO
from xml.etree import ElementTree
from xml.parsers import expat

from models.tables.files.appearance.package import Package
from models.tables.files.appearance.shown import (
    PERCENT,
    Appearance,
    Attributes,
    check_extent,
    check_text,
    telling_format,
)
from models.tables.files.source import MAX_COLUMNS, SheetLimits

_BUILT_IN_FORMATS = {"9": PERCENT, "10": PERCENT}


def xlsx_sheets(file: BinaryIO, limits: SheetLimits) -> Callable[[str], Appearance]:
    package = Package(file, limits)
    workbook = package.links("")["officeDocument"]
    links = package.links(workbook)
    sheet_links = {
        sheet.attrib["name"]: next(link for key, link in sheet.items() if key.endswith("}id"))
        for sheet in package.tree(workbook).iterfind("{*}sheets/{*}sheet")
    }
    formats = _formats_by_style(package.tree(links["styles"])) if "styles" in links else {}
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


def _formats_by_style(styles: ElementTree.Element) -> dict[str | None, str]:
    """By the number of a cell's style."""
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_FORMATS | {f.get("numFmtId", ""): f.get("formatCode", "") for f in custom}
    used = [codes.get(s.get("numFmtId", ""), "") for s in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(style): code for style, code in enumerate(map(telling_format, used)) if code}


def _text_lengths(package: Package, name: str) -> list[int]:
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
            check_extent((self._last_row + 1) * width, width, self._limits)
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
            check_text(self._characters, self._limits)
