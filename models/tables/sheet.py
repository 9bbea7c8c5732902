"""One sheet of an XLSX workbook."""

import io
import posixpath
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from models.record import Ints
from models.tables.options import ReadOptions, refusal
from models.tables.source import HEAD_ROWS, Limits, Rows, chunk_rows, malformed, too_large
from models.tables.workbook import Merges, as_shown, merged_down, number_formats

_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_STYLES, _STRINGS = "xl/styles.xml", "xl/sharedStrings.xml"
_MAX_INDEX_BYTES = 32 << 20
_HAS_VALUE = re.compile(rb"<(?:\w+:)?(?:v|is)>")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
    LookupError,
    ValueError,
    EOFError,
    RuntimeError,
)


class SheetSource:
    separator: str | None = None
    encoding: str | None = None

    def __init__(self, file: BinaryIO, options: ReadOptions, limits: Limits) -> None:
        try:
            content, name, merges = _repacked(file, options.sheet, limits)
            sheet = fastexcel.read_excel(content).load_sheet(
                name, header_row=None, skip_rows=0, dtypes="string", whitespace_as_null=True
            )
            cells = sheet.to_polars()
            places = {column.absolute_index + 1: column.index for column in sheet.selected_columns}
        except _DAMAGE:
            message = "The file is damaged, or is not an XLSX workbook. Save it as XLSX or CSV."
            raise malformed(message) from None
        self._cells = cells.select(pl.all().str.strip_suffix(" 00:00:00"))
        self._merges = [(places[at], top, end) for at, top, end in merges if at in places]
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
        for column, top, end in self._merges:
            if top > skip:
                origins[column][top:end] = top - 1
        return self._cells.with_columns(self._cells[:, at][rows] for at, rows in origins.items())


def _repacked(file: BinaryIO, wanted: str | None, limits: Limits) -> tuple[bytes, str, Merges]:
    """A workbook of only the parts that were checked here, and the sheet to read in it."""
    with zipfile.ZipFile(file) as package:
        sizes = {part.filename: part.file_size for part in package.infolist()}

        def read(name: str, most: int = limits.unpacked_bytes) -> bytes:
            if sizes[name] > most or unpacked > limits.unpacked_bytes:
                raise too_large(
                    f"The workbook unpacks to more than {most >> 20} MB. Save the sheet as CSV."
                )
            # A bounded read, since the size that the package states may be false.
            with package.open(name) as part:
                return part.read(sizes[name])

        unpacked = sum(size for name, size in sizes.items() if name.endswith(".xml"))
        parts = {name: read(name, _MAX_INDEX_BYTES) for name in (_WORKBOOK, _RELATIONS)}
        paths, hidden = _sheets(parts[_WORKBOOK], parts[_RELATIONS])
        filled = {path for path in set(paths.values()) if _HAS_VALUE.search(read(path))}
        name = _chosen([name for name in paths if paths[name] in filled], hidden, [*paths], wanted)
        formats = {}
        if _STYLES in sizes:
            parts[_STYLES] = read(_STYLES, _MAX_INDEX_BYTES)
            formats = number_formats(parts[_STYLES])
        strings = b"".join(read(part) for part in sizes if part.lower() == _STRINGS.lower())
        if strings:
            parts[_STRINGS] = strings
        sheet = parts[paths[name]] = as_shown(read(paths[name]), formats, strings, limits)
        parts |= {part: read(part, _MAX_INDEX_BYTES) for part in sizes if part == "_rels/.rels"}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as repacked:
        while parts:
            repacked.writestr(*parts.popitem())
    return content.getvalue(), name, merged_down(sheet)


def _sheets(workbook: bytes, relations: bytes) -> tuple[dict[str, str], set[str]]:
    """Each sheet's part by its name, and the names of the hidden ones."""
    targets = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(relations)}
    paths, hidden = {}, set()
    for sheet in ElementTree.fromstring(workbook).iterfind("{*}sheets/{*}sheet"):
        (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
        paths[sheet.attrib["name"]] = posixpath.join("/xl", targets[link]).lstrip("/")
        if sheet.get("state", "visible") != "visible":
            hidden.add(sheet.attrib["name"])
    return paths, hidden


def _chosen(filled: list[str], hidden: set[str], names: list[str], wanted: str | None) -> str:
    listed = ", ".join(f"'{name}'" for name in filled[:20])
    if wanted is None:
        shown = [name for name in filled if name not in hidden] or filled
        if len(shown) > 1:
            message = f"The workbook has several sheets: {listed}. Choose one with --sheet."
            raise refusal("several_sheets", message)
        return (shown or names)[0]
    by_key = {str(at): name for at, name in enumerate(names, 1)} | {n.casefold(): n for n in names}
    if wanted.casefold() not in by_key:
        raise refusal("unknown_sheet", f"--sheet names no sheet. The workbook has: {listed}.")
    return by_key[wanted.casefold()]
