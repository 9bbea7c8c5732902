"""Reads the appearance of an XLS workbook's sheets, with xlrd."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import xlrd

from models.tables.files.appearance.shown import (
    Appearance,
    check_extent,
    check_text,
    telling_format,
)
from models.tables.files.source import SheetLimits


def xls_sheets(file: BinaryIO, limits: SheetLimits) -> Callable[[str], Appearance]:
    """calamine reads every sheet of an XLS file at once."""
    file.seek(0)
    with Path(os.devnull).open("w") as quiet:
        book = xlrd.open_workbook(
            file_contents=file.read(), formatting_info=True, ragged_rows=True, logfile=quiet
        )
    codes = (book.format_map.get(style.format_key) for style in book.xf_list)
    formats = [code and telling_format(code.format_str or "") for code in codes]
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
        check_extent(cells := cells + height * width, width, limits)
        check_text(characters, limits)
    return sheets.__getitem__
