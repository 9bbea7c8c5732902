"""Finds a table's header: under any title, over any units, and in one row or several."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from models.tables.cells.numbers import is_missing
from models.tables.files.source import TableFile
from models.tables.options import refusal
from models.tables.sides import SideWords
from models.tasks.spelling import split_unit

Row = list[str]
IsHeading = Callable[[str], bool]

_MOST_TIERS = 3
_is_numeric = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*").fullmatch
_is_unnamed = re.compile(r"\s*(Unnamed: \d+(_level_\d)?)?\s*").fullmatch  # As pandas saves a blank.


@dataclass(frozen=True)
class Header:
    headings: list[str]
    """As typed. Those of several rows are joined, and "column 1" stands in where there is none."""
    tiers: list[tuple[str, ...]]
    """Each column's cells in the header, from the top, without the empty ones and the unit."""
    rows: range
    """From 0. Empty where there is no header, but it still stops at the first case."""
    least: int
    """The fewest cells that a row may have: it may stop short of columns with no heading."""


def find_header(file: TableFile, stated_row: int | None, is_heading: IsHeading) -> Header:
    """`is_heading` knows the headings to expect. Where it knows none, the shape decides."""
    head, stacks = file.head, _Stacks(file, is_heading)
    if stated_row is None:
        at, has_header = _first_row(head, is_heading, stacks)
    elif stated_row > len(head):
        message = f"--header-row must be within the first {len(head)} rows."
        raise refusal("bad_option", message, "header_row")
    else:
        at, has_header = max(stated_row - 1, 0), stated_row > 0
    if not has_header:
        names = [f"column {n}" for n in range(1, _usual_width(head[at:]) + 1)]
        return Header(names, [(name,) for name in names], range(at, at), len(names))
    rows = stacks.around(at)
    headings, tiers = stacks.joined(rows)
    body = [row for row in head[rows.stop :] if _filled(row)]
    if len(body) > 1 and head[rows.stop] is body[0] and _is_units(body[0], headings, body[1:]):
        headings = list(map(_with_note, headings, body.pop(0)))
        rows = range(rows.start, rows.stop + 1)
    named = max((n for n, cell in enumerate(headings, 1) if cell.strip()), default=len(headings))
    # Some programs end every row with a separator, though not the header.
    if len(body) > 1 and all(row[len(headings) :] == [""] for row in body):
        headings, tiers, named = [*headings, ""], [*tiers, ()], len(headings) + 1
    return Header(headings, tiers, rows, named)


def _with_note(heading: str, cell: str) -> str:
    note = "" if is_missing(cell) else cell.strip(" ()[]")
    return heading if note in ("", split_unit(heading)[1]) else f"{heading} ({note})"


class _Stacks:
    """Tells a header of several rows, in which a heading spans others, from a title or a case."""

    def __init__(self, file: TableFile, is_heading: IsHeading) -> None:
        self._head, self._is_heading = file.head, is_heading
        self._spans = {
            (merge.top, merge.left): merge.right
            for merge in file.merges
            if merge.right > merge.left and merge.top < len(file.head)
        }

    def around(self, at: int) -> range:
        """The header's rows, given one of them."""
        top, stop = at, at + 1 + self.is_over(range(at, at + 2))
        while top and stop - top < _MOST_TIERS and self.is_over(range(top - 1, stop)):
            top -= 1
        return range(top, stop)

    def joined(self, rows: range) -> tuple[list[str], list[tuple[str, ...]]]:
        if len(rows) == 1:
            typed = self._head[rows.start]
            return typed, [(cell,) if cell.strip() else () for cell in typed]
        cells = self._cells(rows)
        groups = [self._groups(range(top, rows.stop)) for top in rows[:-1]]
        headings, tiers = [], []
        for column in range(len(cells[0])):
            above = [spanning.get(column, "") for spanning in groups]
            spread = [group or row[column] for group, row in zip([*above, ""], cells, strict=True)]
            parts = tuple(dict.fromkeys(filter(None, spread)))
            # Under a heading that spans nothing, a second cell is most often the unit.
            is_note = len(parts) == 2 and not any(above)
            headings.append(_with_note(*parts) if is_note else " ".join(parts))
            tiers.append(parts)
        return headings, tiers

    def _cells(self, rows: range) -> list[Row]:
        """Of one width, and stripped."""
        columns = zip_longest(*self._head[rows.start : rows.stop], fillvalue="")
        tidied = [["" if _is_unnamed(cell) else cell.strip() for cell in c] for c in columns]
        return [list(row) for row in zip(*tidied, strict=True)]

    def _groups(self, rows: range) -> dict[int, str]:
        """By column: the cell of the top row that spans it and others."""
        upper, *lower = self._cells(rows)
        has_lower = [any(cells) for cells in zip(*lower, strict=True)]
        is_merged = any(top == rows.start for top, _ in self._spans)
        groups: dict[int, str] = {}
        for left, text in enumerate(upper):
            if not text or left in groups:
                continue
            stop = min(self._spans.get((rows.start, left), left) + 1, len(upper))
            # Saved as CSV, a merged cell leaves blanks or copies of itself.
            while not is_merged and stop < len(upper) and upper[stop] in ("", text):
                if not (has_lower[stop] and has_lower[stop - 1]):
                    break
                stop += 1
            if sum(has_lower[left:stop]) > 1:
                groups |= dict.fromkeys(range(left, stop), text)
        return groups

    def is_over(self, rows: range) -> bool:
        """Whether the first of these rows and the rest are all one header."""
        body = [row for row in self._head[rows.stop :] if _filled(row)]
        if not body or not all(map(_filled, self._head[rows.start : rows.stop])):
            return False
        upper, *others = self._cells(rows)
        lower = [next(filter(None, cells), "") for cells in zip(*others, strict=True)]
        groups = self._groups(rows)
        alone = [at for at, text in enumerate(upper) if text and at not in groups]
        if _numbers(upper) * 3 > _filled(upper) or any(_is_numeric(lower[at]) for at in alone):
            return False
        if not any(self._heads(text, _column(body, at)) for at, text in enumerate(lower)):
            return False
        # A title heads no column by itself.
        if heading_alone := [at for at in alone if not lower[at] and _column(body, at)]:
            is_staggered = any(text and not upper[at] for at, text in enumerate(lower))
            is_known = any(self._is_heading(upper[at]) for at in heading_alone)
            return bool(groups) or (is_staggered and is_known)
        return bool(groups) and self._are_groups(rows.start, groups, bool(alone), lower)

    def _heads(self, text: str, column: Row) -> bool:
        """Whether a cell is a word that cannot be one of its column's values."""
        if is_missing(text) or re.match(r"\W*(\d|$)|#", text) or text in column:
            return False
        return self._is_heading(text) or _numbers(column) * 2 > len(column)

    def _are_groups(self, top: int, groups: dict[int, str], has_rest: bool, lower: Row) -> bool:
        """Whether cells over a whole row of headings are more than a title."""
        names = list(dict.fromkeys(groups.values()))
        sides = SideWords(names)
        if any(side and len(rest) < 32 for rest, side in map(sides.split, names)):
            return len(names) > 1 or 0 not in groups or not sides.split(names[0])[0]
        if len(names) < 2:
            is_narrow = 0 not in groups and len(groups) * 3 <= len(lower) * 2
            return is_narrow and any(row == top for row, _ in self._spans)
        repeats = len({lower[at] for at in groups}) < len(groups)
        is_wordy = any(re.search(r"\d|:$", name) for name in names)
        is_whole_row = len(self._head[top]) == len(lower)
        return repeats or (is_whole_row and not has_rest and not is_wordy)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _numbers(row: Row) -> int:
    return sum(map(bool, map(_is_numeric, row)))


def _column(rows: list[Row], at: int) -> Row:
    return [row[at].strip() for row in rows if at < len(row) and not is_missing(row[at])]


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width))


def _is_header(row: Row, below: list[Row]) -> bool:
    """Headings are words that do not come again in their columns, or pandas' 0, 1, 2."""
    if len(row) > 3 and row == [str(n) for n in range(len(row))]:
        return True
    others = [other for other in below if len(other) == len(row) and other != row]
    values = [
        cell.strip() and (_is_numeric(cell) or any(other[at] == cell for other in others))
        for at, cell in enumerate(row)
    ]
    return sum(map(bool, values)) * 3 < _filled(row)


def _is_units(row: Row, header: Row, below: list[Row]) -> bool:
    """Whether a row has only words, and those only above columns of numbers."""
    whole = [other for other in below if len(other) == len(row)]
    words = [at for at, cell in enumerate(row) if not is_missing(cell)]
    return bool(words and len(row) == len(header)) and all(
        not re.match(r"\W*(\d|$)|#", row[at].replace("%", "p"))
        and _numbers([other[at] for other in whole]) * 2 > len(whole)
        for at in words
    )


def _first_row(head: list[Row], is_heading: IsHeading, stacks: _Stacks) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header."""
    known = [sum(map(is_heading, row)) if _numbers(row) * 2 < len(row) else 0 for row in head]
    fullest = max(map(_filled, head))
    if max(known):
        at = next(at for at, count in enumerate(known) if count * 2 > max(known))
        for above, row in enumerate(head[:at]):
            if _numbers(row) * 2 > fullest:
                raise refusal(
                    "rows_above_header",
                    f"Row {above + 1} looks like a case, but is above the header in row {at + 1}.",
                    "header_row",
                    [str(at + 1)],
                    f"Move the header up, or skip what is above it with --header-row {at + 1}.",
                )
        return at, True
    # A title is mostly empty. A case can be too, but then has a number where later cases do.
    at = next(at for at, row in enumerate(head) if _filled(row) * 3 > fullest * 2)
    if _is_header(head[at], head[at + 1 :]):
        return at, True
    for top in (at - 1, at - 2):  # Each row of a header of two may be mostly empty too.
        if top >= 0 and stacks.is_over(range(top, top + 2)):
            return top, True
    while at and _numbers(head[at - 1]) and len(head[at - 1]) == len(head[at]):
        at -= 1
    return at, False
