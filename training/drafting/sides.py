"""Turns a table that has a label for each side into one with a row for each side."""

from dataclasses import dataclass

import polars as pl

from models.identity import Side
from models.tables.sides import SideWords
from models.tasks.spelling import key


@dataclass(frozen=True)
class Stacked:
    cells: pl.DataFrame
    """Of two twin columns, the first has the cells of both."""
    headings: list[str]
    """Without their words for a side."""
    twins: dict[int, list[int]]
    """Each column that is left, with all those that it stands for."""


def by_side(headings: list[str], cells: pl.DataFrame, label: int) -> Stacked:
    """With one label for a row, each side's columns stay fields of their own."""
    split = list(map(SideWords(headings).split, headings))
    by_stem: dict[str, dict[Side, int]] = {}
    for at, (stem, side) in enumerate(split):
        if side and key(stem):
            by_stem.setdefault(key(stem), {}).setdefault(side, at)
    twins = {at: [at] for at in range(len(headings))}
    if label not in (labels := by_stem.get(key(split[label][0]), {})).values() or len(labels) < 2:
        return Stacked(cells, headings, twins)
    headings, halves = list(headings), dict.fromkeys(labels, cells)
    for columns in by_stem.values():
        first = label if label in columns.values() else min(columns.values())
        twins = {at: same for at, same in twins.items() if at not in columns.values()}
        twins[first], headings[first] = sorted(columns.values()), split[first][0].strip()
        for side, half in halves.items():
            texts = pl.lit(cells[:, columns[side]] if side in columns else None, pl.String)
            halves[side] = half.with_columns(texts.alias(cells.columns[first]))
    return Stacked(pl.concat(halves.values()), headings, dict(sorted(twins.items())))
