"""Hashes a data set's rows, and tells how many of another's are the same rows, beyond chance.

A hash of a few measurements can be reversed by trying them all, so guard these as the rows.
"""

import math
import zlib
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from models.measures.beta import beta_cdf
from models.measures.labelled import count_distinct
from models.record import Floats, Ints, Mask, Record
from models.tasks.task import Task
from training.data.dataset import Dataset

PUBLIC_FINGERPRINTS = Path(__file__).parent / "public_fingerprints"

_MOST_BLOCKS = 10
_FEWEST_FIELDS_ALONE = 3
_MOST_VARIED = 5
# Each view takes four bytes a row, so a larger data set gets only the main ones.
_MOST_ROWS_FOR_EVERY_VIEW = 20_000
_DROPPED_BITS = 10  # Of float32's 23, which leaves about four significant digits.
_FALSE_ALARM_RATE = 1e-4
_RARE_ROWS_FALSE_ALARM_RATE = 0.01
# Past this, a hospital whose cases are only a little more stereotyped would match on every row.
_MOST_CHANCE = 0.7
# Other patients' means miss by 1.4 standard errors, even when they come from the same population.
_SAME_MEANS_ERRORS = 0.35
_SAME_MIX = 0.002
_FEWEST_MEANS = 8

Hashes = NDArray[np.uint32]
Cells = NDArray[np.uint64]
"""(rows, fields): a hash of each value."""


@dataclass(frozen=True)
class RowMatch:
    share: float
    """Of the rows, those that are the fingerprinted ones, after allowing for chance."""
    chance: float
    """How often another patient's row would match."""
    is_clear: bool
    """Chance would hardly give so many matches."""


class View(Record):
    """The rows, as seen through some of their fields and their class."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    fields: list[str]
    in_whole_numbers: bool = False
    """So that a file is still known when it was saved with fewer decimals."""
    rare: Annotated[bytes, Field(repr=False)]
    """The hashes that only one patient has."""
    common: Annotated[bytes, Field(repr=False)]
    chance: dict[str, tuple[float, float]]
    """By class: how often a patient's row matches any other patient's, and exactly one's.

    Those are what a new patient's chances are of matching any hash, and a rare one.
    """


class ClassSummary(Record):
    share: float
    """Of all the rows."""
    means: dict[str, tuple[float, float]]
    """By field that varies: its mean in this class, and that mean's standard error."""


class Fingerprints(Record):
    """Several views, so that a column that was dropped, rounded or corrected hides nothing."""

    patients: int
    views: list[View]
    narrow_views: list[View] = []
    """For a file that lacks so many columns that none of `views` can tell."""
    summaries: dict[str, ClassSummary] = {}
    """By class. Noise in every value changes every hash, but hardly moves a mean."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        cells, main_sets = _cells_by_rounding(data), _field_sets(data.task)
        views = [_view(data, cells, fields) for fields in main_sets]
        narrow_views = []
        if len(data.labels) <= _MOST_ROWS_FOR_EVERY_VIEW:
            has_decimals = (cells[False] != cells[True]).any(axis=0)
            views += [
                _view(data, cells, fields, in_whole_numbers=True)
                for fields in main_sets
                if has_decimals[data.task.positions(fields)].any()
            ]
            narrow_views = [_view(data, cells, fields) for fields in _narrow_field_sets(data)]
        return cls(
            patients=len(np.unique(data.patients)),
            views=views,
            narrow_views=narrow_views,
            summaries=class_summaries(data),
        )

    def match(self, data: Dataset) -> RowMatch | None:
        """By the view that finds most. None where the fields cannot tell a copy from chance."""
        return self._best_match(self.views, data) or self._best_match(self.narrow_views, data)

    def is_blurred_in(self, data: Dataset) -> bool:
        """Whether `data` is all these rows with noise added, once or several times over."""
        theirs, misses = class_summaries(data), []
        for name, summary in self.summaries.items():
            if name not in theirs or abs(theirs[name].share - summary.share) > _SAME_MIX:
                return False
            misses += [
                (theirs[name].means[field][0] - mean) / error
                for field, (mean, error) in summary.means.items()
                if field in theirs[name].means
            ]
        return (
            len(misses) >= _FEWEST_MEANS
            and math.sqrt(np.mean(np.square(misses))) < _SAME_MEANS_ERRORS
        )

    def _best_match(self, views: list[View], data: Dataset) -> RowMatch | None:
        columns = zip(data.task.field_names, data.values.T, strict=True)
        filled = {name for name, values in columns if not np.isnan(values).all()}
        if not (views := [view for view in views if filled.issuperset(view.fields)]):
            return None
        cells = _cells_by_rounding(data)
        matches = filter(None, (self._match(v, data, cells[v.in_whole_numbers]) for v in views))
        return max(matches, key=lambda match: (match.is_clear, match.share), default=None)

    def may_hold(self, task: Task, values: Floats) -> Mask | None:
        """Which of (rows, fields) `values` equal one of these rows, of any class, even by chance.

        None if the task lacks some of their fields.
        """
        whole = self.views[0]
        if not set(whole.fields) <= set(task.field_names):
            return None
        cells, known = _cell_hashes(task, values), _unpacked(whole.rare + whole.common)
        classes = np.arange(len(task.classes))[:, None]
        by_class = np.isin(_row_hashes(task, cells, classes, whole.fields), known)
        return np.asarray(by_class.any(axis=0))

    def _match(self, view: View, data: Dataset, cells: Cells) -> RowMatch | None:
        hashes = np.sort(_row_hashes(data.task, cells, data.labels, view.fields))
        by_class = np.array([view.chance.get(name, (0, 0)) for name in data.task.classes])
        chance, rare_chance = by_class[data.labels].mean(axis=0)
        # Neither a patient's other visits nor a file pasted twice is more evidence.
        trials = min(int(np.count_nonzero(np.diff(hashes))) + 1, count_distinct(data.patients))

        def by_chance(matched: float, expected: float) -> float:
            uncertainty = math.sqrt(expected * (1 - expected) / self.patients) + 1 / self.patients
            hits, share = round(matched * trials), min(expected + uncertainty, 1)
            return beta_cdf(share, hits, trials - hits + 1) if hits > 0 else 1.0  # Binomial tail.

        def is_clear(matched: float, rare: float) -> bool:
            # Stereotyped cases match the common rows. Only copies match the rare ones as well.
            return (
                by_chance(matched, chance) < _FALSE_ALARM_RATE
                and by_chance(rare, rare_chance) < _RARE_ROWS_FALSE_ALARM_RATE
            )

        if chance > _MOST_CHANCE or not is_clear(matched=1, rare=1 - chance):
            return None
        rare, common = (_share_among(hashes, known) for known in (view.rare, view.common))
        share = max((rare + common - chance) / (1 - chance), 0)
        return RowMatch(float(share), float(chance), is_clear(rare + common, rare))


@cache
def public_fingerprints(task: str) -> Fingerprints:
    """Of the task's public cohort. `training.shipping` writes them."""
    return Fingerprints.model_validate_json((PUBLIC_FINGERPRINTS / f"{task}.json").read_bytes())


def class_summaries(data: Dataset) -> dict[str, ClassSummary]:
    summaries = {}
    for label in np.unique(data.labels):
        rows, means = data.values[data.labels == label], {}
        for name, column in zip(data.task.field_names, rows.T, strict=True):
            known = column[~np.isnan(column)]
            if len(known) and np.ptp(known):
                # In single precision, so that the same rows give the same file on any processor.
                mean, error = np.array([known.mean(), known.std() / len(known) ** 0.5], np.float32)
                means[name] = (float(mean), float(error))
        share = len(rows) / len(data.labels)
        summaries[data.task.classes[label]] = ClassSummary(share=share, means=means)
    return summaries


def _field_sets(task: Task) -> list[list[str]]:
    """All the fields; all but one examination or block of them; and each of those alone."""
    names = task.field_names
    blocks = [block.tolist() for block in np.array_split(names, min(len(names), _MOST_BLOCKS))]
    parts = [*blocks, *task.groups.values()]
    sets = [names, *([name for name in names if name not in part] for part in parts)]
    sets += [part for part in parts if len(part) >= _FEWEST_FIELDS_ALONE]
    return [list(fields) for fields in dict.fromkeys(map(tuple, sets)) if fields]


def _narrow_field_sets(data: Dataset) -> list[list[str]]:
    """All but any two of a few fields, and any three of the most varied."""
    names = data.task.field_names
    variety = [len(np.unique(column)) for column in data.values.T]
    varied = sorted(np.argsort(variety, kind="stable")[-_MOST_VARIED:])
    sets = [*combinations([names[at] for at in varied], _FEWEST_FIELDS_ALONE)]
    if _FEWEST_FIELDS_ALONE + 2 < len(names) <= _MOST_BLOCKS:
        sets += combinations(names, len(names) - 2)
    return [list(fields) for fields in sets]


def _view(
    data: Dataset, cells: dict[bool, Cells], fields: list[str], in_whole_numbers: bool = False
) -> View:
    distinct, position = np.unique(
        _row_hashes(data.task, cells[in_whole_numbers], data.labels, fields), return_inverse=True
    )
    span = data.patients.max() + 1
    pairs = np.sort(position * span + data.patients)
    holders = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // span)
    chance = {}
    for label in np.unique(data.labels):
        others = holders[position[data.labels == label]] - 1
        chance[data.task.classes[label]] = ((others >= 1).mean(), (others == 1).mean())
    rare, common = distinct[holders == 1], distinct[holders > 1]
    return View(
        fields=fields,
        in_whole_numbers=in_whole_numbers,
        rare=_packed(rare),
        common=_packed(common),
        chance=chance,
    )


def _share_among(hashes: Hashes, packed: bytes) -> float:
    """Both are sorted, which makes this many times as quick as `np.isin`."""
    known = _unpacked(packed)
    return float((known.searchsorted(hashes, "right") > known.searchsorted(hashes, "left")).mean())


def _packed(hashes: Hashes) -> bytes:
    return hashes.astype("<u4").tobytes()


def _unpacked(packed: bytes) -> Hashes:
    return np.frombuffer(packed, "<u4")


def _cells_by_rounding(data: Dataset) -> dict[bool, Cells]:
    """By whether the values are rounded to whole numbers, as a spreadsheet would round them."""
    whole = np.trunc(data.values + np.copysign(0.5, data.values))
    return {False: _cell_hashes(data.task, data.values), True: _cell_hashes(data.task, whole)}


def _cell_hashes(task: Task, values: Floats) -> Cells:
    """They go by names, so a new order of fields or categories changes none."""
    cells = np.empty(values.shape, dtype=np.uint64)
    for column, field in enumerate(task.fields):
        known = np.nan_to_num(values[:, column])
        if field.categories:
            codes = _of_names([*field.categories])[known.astype(int)]
        else:
            codes = _rounded(known)
        codes = np.where(np.isnan(values[:, column]), 2**32 - 1, codes)
        cells[:, column] = _mixed(codes + (_of_names([field.name]) << 32))
    return cells


def _row_hashes(task: Task, cells: Cells, labels: Ints, fields: list[str]) -> Hashes:
    total = cells @ np.isin(task.field_names, fields).astype(np.uint64)
    return _mixed(total + _of_names(task.classes)[labels]).astype(np.uint32)


def _of_names(names: list[str]) -> NDArray[np.uint64]:
    return np.array([zlib.crc32(name.encode()) for name in names], dtype=np.uint64)


def _rounded(numbers: Floats) -> NDArray[np.uint64]:
    bits = (numbers + 0.0).astype(np.float32).view(np.uint32).astype(np.uint64)  # Never -0.0.
    return np.asarray((bits + 2 ** (_DROPPED_BITS - 1)) >> _DROPPED_BITS)


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, which hashes a whole array at once."""
    numbers = (numbers ^ (numbers >> 30)) * 0xBF58476D1CE4E5B9
    numbers = (numbers ^ (numbers >> 27)) * 0x94D049BB133111EB
    return np.asarray(numbers ^ (numbers >> 31))
