"""What is noted of a sheet in any format, and the limits on its size."""

import re
from dataclasses import dataclass, field

from models.tables.files.source import MAX_COLUMNS, Merge, SheetLimits, too_large

PERCENT = "0%"
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')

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


def telling_format(code: str) -> str | None:
    """A number format, if it changes what the number says."""
    bare = _LITERALS.sub("", code)
    if "%" in bare:
        return PERCENT
    return bare if 1 < len(bare) < 32 and not bare.strip("0") else None


def check_extent(cells: int, columns: int, limits: SheetLimits) -> None:
    if columns > MAX_COLUMNS or cells > limits.cells:
        raise too_large(
            f"The sheet spans more than {limits.cells:,} cells or {MAX_COLUMNS:,} columns. "
            "Delete what lies outside the table, or save the sheet as CSV."
        )


def check_text(characters: int, limits: SheetLimits) -> None:
    """A text that is stored once is copied into each of its cells."""
    if characters > limits.unpacked_bytes:
        raise too_large(f"The sheet has over {limits.unpacked_bytes >> 20} MB of text.")
