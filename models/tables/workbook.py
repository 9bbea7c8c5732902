"""An XLSX package: its size checked, and its cells made to say what the spreadsheet shows.

fastexcel gives an error cell or an uncalculated formula as empty, which would be imputed. It drops
a percent sign and leading zeros, and rounds to nine places. Those cells are first turned to text.
"""

import math
import re
from decimal import Decimal
from xml.etree import ElementTree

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
_SAVE_AS_CSV = "Delete what lies outside the table, or save the sheet as CSV."


def number_formats(styles: bytes) -> dict[str, str]:
    """By style: its number format without literal text, unless it is a date's."""
    root = ElementTree.fromstring(styles)
    custom = root.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_FORMATS | {f.get("numFmtId", ""): f.get("formatCode", "") for f in custom}
    used = [codes.get(style.get("numFmtId", "0")) for style in root.iterfind("{*}cellXfs/{*}xf")]
    bare = {str(at): _LITERALS.sub("", code) for at, code in enumerate(used) if code is not None}
    return {style: code for style, code in bare.items() if _NOT_A_DATE.fullmatch(code)}


def as_shown(sheet: str, formats: dict[str, str], strings: bytes, limits: Limits) -> str:
    """A sheet's XML, with the cells that fastexcel would misread turned to text."""
    pieces = pl.Series(values=[sheet]).str.extract_all(rf"(?s){_CELL}.*?</(?:\w+:)?c>|<[^<]*")
    pieces = pieces.explode().drop_nulls()
    _check_size(pieces.filter(pieces.str.contains(f"^{_CELL}")), strings, limits)
    shaped = [style for style, code in formats.items() if "%" in code or _is_padded(code)]
    suspect = r"""^<[^>]*\st=["']e["']|<(?:\w+:)?f[\s/>]|v>[^<]*(?:\.\d{10}|[eE])[^<]*</"""
    if shaped:
        suspect += rf"""|^<[^>]*\ss=["'](?:{"|".join(shaped)})["']"""
    places = (pieces.str.contains(f"^{_CELL}") & pieces.str.contains(suspect)).arg_true()
    if places.is_empty():
        return sheet
    pieces.scatter(places, [_cell_as_text(cell, formats) for cell in pieces.gather(places)])
    return str(pieces.str.join("").item())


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


def _check_size(cells: pl.Series, strings: bytes, limits: Limits) -> None:
    """fastexcel allots every cell of the bounding rectangle, and copies each shared string."""
    places = cells.str.extract_groups(r"""^<[^>]*\sr=["']([A-Za-z]+)(\d+)""").struct.unnest()
    letters, numbers = places.get_columns()
    width = max(map(_column_number, letters.drop_nulls().unique()), default=1)
    height = max(numbers.cast(pl.Float64).fill_null(0).to_numpy().max(initial=0), 1)
    if width > MAX_COLUMNS or max(width * height, len(cells)) > limits.sheet_cells:
        raise too_large(
            f"The sheet spans more than {limits.sheet_cells:,} cells or {MAX_COLUMNS:,} columns. "
            f"{_SAVE_AS_CSV}"
        )
    lengths = pl.Series(map(len, re.split(rb"<(?:\w+:)?si[\s/>]", strings)[1:]), dtype=pl.Int64)
    shared = cells.filter(cells.str.contains(r"""^<[^>]*\st=["']s["']"""))
    used = shared.str.extract(r"v>(\d+)<").cast(pl.Int64, strict=False)
    if lengths.gather(used.filter(used < len(lengths))).sum() > limits.unpacked_bytes:
        raise too_large(f"The sheet has over {limits.unpacked_bytes >> 20} MB of text.")


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:4].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
