"""An XLSX package: its size checked, and its cells made to say what the spreadsheet shows.

fastexcel gives an error cell or an uncalculated formula as empty, which would be imputed. It drops
a percent sign and leading zeros, and rounds to nine places. Those cells are first turned to text.
"""

import math
import re
import string
from collections.abc import Iterator
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import polars as pl

from models.tables.source import MAX_COLUMNS, Limits, too_large

_BUILT_IN_FORMATS = {"0": "General", "1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00"}
_BUILT_IN_FORMATS |= {"9": "0%", "10": "0.00%", "11": "0.00E+00", "49": "@"}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_NOT_A_DATE = re.compile(r"General|@|[^dmyhsDMYHS]*")
_STYLE = re.compile(r"""\ss=["'](\d+)""")
_TYPE = re.compile(r"""\st=["'](\w+)["']""")
_VALUE = re.compile(r"<(?:\w+:)?v>([^<]+)<")
_CELL = r"<(?:\w+:)?c(?:\s[^<>]*[^/<>])?>"
_PIECE = rf"(?s){_CELL}.*?</(?:\w+:)?c>|<[^<]*|[^<]+"
_CELL_END = re.compile(rb"</(?:\w+:)?c>")
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]+):\1([0-9]+)"')
_BLOCK_BYTES = 1 << 21

Merges = list[tuple[int, int, int]]
"""Each merged cell's column, first row and last row, all counted from 1."""


def number_formats(styles: bytes) -> dict[str, str]:
    """By style: its number format without literal text, unless it is a date's."""
    root = ElementTree.fromstring(styles)
    custom = root.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_FORMATS | {f.get("numFmtId", ""): f.get("formatCode", "") for f in custom}
    used = [codes.get(style.get("numFmtId", "0")) for style in root.iterfind("{*}cellXfs/{*}xf")]
    bare = {str(at): _LITERALS.sub("", code) for at, code in enumerate(used) if code is not None}
    return {style: code for style, code in bare.items() if _NOT_A_DATE.fullmatch(code)}


def merged_down(sheet: bytes) -> Merges:
    ranges = _MERGED_DOWN.findall(sheet, max(sheet.rfind(b"sheetData>"), 0))
    return [(_column_number(at.decode()), int(top), int(end)) for at, top, end in ranges]


def as_shown(sheet: bytes, formats: dict[str, str], strings: bytes, limits: Limits) -> bytes:
    """A sheet's XML, with the cells that fastexcel would misread turned to text."""
    shaped = [style for style, code in formats.items() if "%" in code or _is_padded(code)]
    suspect = r"""^<[^>]*\st=["']e["']|<(?:\w+:)?f[\s/>]"""
    if shaped:
        suspect += rf"""|^<[^>]*\ss=["'](?:{"|".join(shaped)})["']"""
    extent, blocks = _Extent(strings, limits), []
    for block in _blocks(sheet):
        pieces = pl.Series([block]).str.extract_all(_PIECE).explode().drop_nulls()
        is_cell = pieces.str.contains(f"^{_CELL}")
        extent.add(pieces.filter(is_cell))
        numbers = (
            pieces.str.extract(r"v>[^<]+<", 0).str.strip_chars("v><").cast(float, strict=False)
        )
        misread = pieces.str.contains(suspect) | (numbers.round(9) != numbers)
        if len(places := (is_cell & misread).arg_true()):
            pieces.scatter(places, [_cell_as_text(cell, formats) for cell in pieces.gather(places)])
            block = pieces.str.join("").item()
        blocks.append(block.encode())
    return b"".join(blocks)


def _blocks(sheet: bytes) -> Iterator[str]:
    start = 0
    while start < len(sheet):
        found = _CELL_END.search(sheet, start + _BLOCK_BYTES)
        end = found.end() if found else len(sheet)
        yield sheet[start:end].decode()
        start = end


def _is_padded(code: str) -> bool:
    return len(code) > 1 and not code.strip("0")


def _cell_as_text(cell: str, formats: dict[str, str]) -> str:
    tag = cell[: cell.index(">")]
    kind, style, value = _TYPE.search(tag), _STYLE.search(tag), _VALUE.search(cell)
    code = formats.get(style[1]) if style else "General"
    if kind and kind[1] not in ("e", "n"):
        return cell
    if value is None:
        text = "#UNCALCULATED"
    elif kind and kind[1] == "e":
        text = value[1]
    elif code is None:
        return cell
    else:
        text = _number_as_text(float(value[1]), code)
    prefix = tag[1 : tag.index("c ")] if "c " in tag else tag[1:-1]
    return f'{_TYPE.sub("", tag)} t="str"><{prefix}v>{text}</{prefix}v></{prefix}c>'


def _number_as_text(number: float, code: str) -> str:
    if "%" in code and math.isfinite(number):
        return f"{Decimal(repr(number)).scaleb(2):f}%"
    if _is_padded(code) and number.is_integer():
        return f"{number:0{len(code)}.0f}"
    return repr(number).removesuffix(".0")


class _Extent:
    """fastexcel allots every cell of the bounding rectangle, and copies each shared string."""

    def __init__(self, strings: bytes, limits: Limits) -> None:
        self._limits = limits
        starts = (found.start() for found in re.finditer(rb"<(?:\w+:)?si[\s/>]", strings))
        self._lengths = np.diff(np.fromiter(starts, int), append=len(strings))
        self._width = self._height = self._count = self._text = 0

    def add(self, cells: pl.Series) -> None:
        places = cells.str.extract(r"""\sr=["'][A-Za-z]+[0-9]+""", 0).drop_nulls().str.slice(4)
        letters = places.str.strip_chars_end(string.digits).unique()
        numbers = places.str.strip_chars_start(string.ascii_letters).cast(float).to_numpy()
        self._width = max([self._width, *map(_column_number, letters)])
        self._height = numbers.max(initial=self._height)
        self._count += len(cells)
        shared = cells.filter(cells.str.contains(r"""^<[^>]*\st=["']s["']"""))
        used = shared.str.extract(r"v>([0-9]+)<").drop_nulls().cast(int).to_numpy()
        self._text += self._lengths[used].sum()
        most = self._limits.sheet_cells
        if self._width > MAX_COLUMNS or max(self._width * self._height, self._count) > most:
            raise too_large(
                f"The sheet spans more than {most:,} cells or {MAX_COLUMNS:,} columns. "
                "Delete what lies outside the table, or save the sheet as CSV."
            )
        if self._text > self._limits.unpacked_bytes:
            raise too_large(f"The sheet has over {self._limits.unpacked_bytes >> 20} MB of text.")


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:4].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
