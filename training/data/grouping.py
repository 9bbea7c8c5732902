"""Sorts a file's rows into groups for a report, by a column such as sex, clinic or device."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.record import Ints
from models.tables.cells.numbers import is_missing
from models.tables.options import refusal

MAX_GROUPS = 100
_NOT_RECORDED = "not recorded"


@dataclass(frozen=True)
class Grouping:
    column: str
    names: list[str]
    of_row: Ints
    """(rows,): positions in `names`."""

    @classmethod
    def of(cls, column: str, cells: Iterable[str | None]) -> Self:
        """Cells that differ only in letter case or spacing are one group, as first written."""
        texts = [_NOT_RECORDED if is_missing(c) else " ".join(str(c).split()) for c in cells]
        _, first, of_row = np.unique(
            [text.casefold() for text in texts], return_index=True, return_inverse=True
        )
        # A column of ids or dates would also put patients' values in the report.
        if len(first) > min(MAX_GROUPS, max(len(texts) // 2, 2)):
            raise refusal(
                "too_many_groups",
                f"The column for --by has {len(first):,} different values in {len(texts):,} rows. "
                f"Choose one that sorts patients into groups, {MAX_GROUPS} at most.",
            )
        return cls(column, [texts[row] for row in first], of_row)
