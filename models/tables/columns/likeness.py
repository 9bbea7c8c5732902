"""Whether a column's values look like those that a field had in training."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from models.errors import Fault
from models.record import Floats, Mask
from models.store.model import Model
from models.tables.cells.numbers import CellReader, is_missing, tidy, unit_after
from models.tasks.field import Field
from models.tasks.spelling import is_unit_of, split_unit, unit_key
from models.tasks.task import Task

_CELLS_SEEN = 500
_ENOUGH_FOR_A_MEDIAN = 10
_FEW = 4
_COMMON_UNITS = {
    "%",
    "kg",
    "g",
    "m",
    "cm",
    "μm",
    "mmhg",
    "db",
    "years",
    "days",
    "ml",
    "bpm",
    "kgm2",
}
_UNIT = r"\s*[^\d\s.,/:-][^\d]*$"
_REMARK = r"(\d)(?:\s*[(@]|\s+[^\d\s.,/:x×+-]).*"  # As in "-5.2 dB P<1%" and "18 @ 10:30".
_is_day = re.compile(r"\d\d?\.? [^\W\d]+\.?,? (?:\d\d){1,2}(?: .*)?").fullmatch  # 14 May 2026
_ANY_NUMBER = Field(name="number", label="Number", min=0, max=1)


@dataclass(frozen=True)
class Spread:
    low: float
    high: float
    mean: float
    deviation: float
    has_fractions: bool


def training_spreads(task: Task, model: Model | None) -> dict[str, Spread]:
    """By numeric field. What no model has seen is judged by its usual range, or else its limits."""
    spreads = {}
    for field in task.inputs:
        low, high = field.usual or field.limits
        spreads[field.name] = Spread(low, high, (low + high) / 2, (high - low) / 4, not field.whole)
    if model:
        imputer, legend = model.predictor.pipeline.imputer, model.predictor.legend
        for at, field in enumerate(model.task.fields):
            column = legend.layout.first_columns[at]
            mean, deviation = legend.scaler.mean[column], legend.scaler.scale[column]
            has_fractions = not field.whole and imputer.high[at] % 1 + imputer.low[at] % 1 > 0
            spreads[field.name] = Spread(
                imputer.low[at], imputer.high[at], mean, deviation, has_fractions
            )
            for part in field.mean_of:  # Parts lie about their mean, and a little more widely.
                spreads[part] = replace(spreads[part], mean=mean, deviation=deviation * 1.25)
    return spreads


class ColumnValues:
    def __init__(self, heading: str, cells: pl.Series, reader: CellReader) -> None:
        filled = cells.drop_nulls()
        spaced_out = filled.gather_every(len(filled) // _CELLS_SEEN + 1)
        self.texts = [text.strip() for text in spaced_out if not is_missing(text)]
        self._first, self._reader = filled.head(_CELLS_SEEN), reader
        last_word = re.search(r"%$|(?<=[ _])\w{2,}$", heading.strip())  # "RNFL G" is not in grams.
        stated = [split_unit(heading)[1], last_word and last_word[0]]
        stated += map(unit_after, self.texts[:1])
        self._units = [unit for unit in stated if unit and _is_common_unit(unit)]

    @cached_property
    def numbers(self) -> Floats:
        """Those of the cells that are numbers, with or without a unit or a remark after them."""
        texts = pl.Series([text for text in self.texts if not _is_day(text)], dtype=pl.String)
        bare = texts.str.replace(_REMARK, "$1").str.replace(_UNIT, "")
        parsed = {text: self._reader.parse(text, _ANY_NUMBER) for text in set(bare)}
        numbers = np.array([parsed[t] for t in bare if not isinstance(parsed[t], Fault)], float)
        return numbers.compress(np.isfinite(numbers))

    @property
    def is_flag(self) -> bool:
        return bool(len(self.numbers)) and set(self.numbers.tolist()) <= {0, 1}

    @cached_property
    def is_serial(self) -> bool:
        """Numbers with leading zeros, or the rows' own numbers."""
        padded = sum(
            text.isdigit() and text.startswith("0") and len(text) > 2 for text in self.texts
        )
        counted = self._first.str.strip_chars().cast(pl.Int64, strict=False).to_list()
        counts_rows = len(counted) > 2 and any(
            counted == list(range(start, start + len(counted))) for start in (0, 1, 2)
        )
        return counts_rows or padded * 2 > len(self.texts)

    @cached_property
    def terms(self) -> list[str]:
        """The distinct cells, if they are words, and come again as categories do."""
        distinct = sorted({tidy(text).casefold() for text in self.texts})
        are_words = not any(character.isdigit() for text in distinct for character in text)
        do_repeat = len(self.texts) < _ENOUGH_FOR_A_MEDIAN or len(distinct) * 2 <= len(self.texts)
        return distinct if are_words and do_repeat else []

    @cached_property
    def codes(self) -> list[str]:
        """The distinct cells, if nearly all are single digits, as codes for categories are."""
        is_digit = np.isin(self.numbers, range(10))
        others = np.unique(self.numbers[~is_digit])  # One may be the code for a gap.
        if is_digit.sum() * 2 <= len(self.texts) or len(others) > 1:
            return []
        return [f"{digit:.0f}" for digit in np.unique(self.numbers[is_digit])]

    def share_known(self, field: Field) -> float:
        """Of the cells, how many are the field's categories."""
        known = sum(not isinstance(field.parse(tidy(text)), Fault) for text in self.texts)
        return known / max(len(self.texts), 1)

    def are_like(self, field: Field, spread: Spread) -> bool:
        if field.categories:
            return self.share_known(field) >= 1 / 3
        if self._are_millimetres(field, spread):
            return True
        if not self._could_measure(field, spread):
            return False
        # Some instruments give a loss as positive.
        numbers = self.numbers
        flipped = (
            spread.mean < 0 and (numbers % 1).any() and _fit(-numbers, spread, deviations=1.25)
        )
        return bool(flipped) or _fit(numbers, spread, deviations=2.5)

    def are_possible(self, field: Field, spread: Spread) -> bool:
        """Whether nearly all are within a numeric field's limits, however far from training."""
        if field.categories or not self._could_measure(field, spread):
            return False
        low, high = field.limits
        return bool(((low <= self.numbers) & (self.numbers <= high)).mean() >= 0.9)

    def _could_measure(self, field: Field, spread: Spread) -> bool:
        """By their unit and their kind of number, wherever they lie."""
        if (
            field.unit
            and _is_common_unit(field.unit)
            and not all(is_unit_of(field, u) for u in self._units)
        ):
            return False
        numbers = self.numbers
        # A site's code for a gap may fill most of a column, but not with many different words.
        words = len(set(self.texts)) - len(np.unique(numbers))
        if not len(numbers) or (len(numbers) * 2 < len(self.texts) and words > 3):
            return False
        has_fractions = bool((numbers % 1).any())
        if field.whole and (numbers % 1 > 0).mean() > 0.2:
            return False
        is_wide = spread.has_fractions or spread.high - spread.low > 12
        if is_wide and not has_fractions and _are_codes(numbers):
            return False
        if self.is_flag and spread.high > 1 and 0 in numbers:
            return False
        return not (has_fractions and _are_too_close(numbers, spread))

    def _are_millimetres(self, field: Field, spread: Spread) -> bool:
        """Of a field in micrometres. A ratio can lie there too, but varies far more."""
        if unit_key(field.unit or "") != "μm" or len(np.unique(self.numbers)) < _FEW:
            return False
        scaled = self.numbers * 1000
        is_as_fine = (scaled.round() % 10 > 0).any()
        return bool(
            is_as_fine and scaled.std() < 2 * spread.deviation and _fit(scaled, spread, 1.5)
        )


def _are_too_close(numbers: Floats, spread: Spread) -> bool:
    """Whether they vary far less than the field does, as a ratio or an eye's length does.

    Healthy people vary little too, but lie nearer to the field's mean.
    """
    if len(np.unique(numbers)) < _FEW:
        return False
    if spread.deviation > 2 and numbers.min() >= 0 and numbers.max() <= 1:
        return True
    is_far = abs(np.median(numbers) - spread.mean) > 1.5 * spread.deviation
    least = spread.deviation / (6 if is_far else 25)
    return bool(len(numbers) >= _ENOUGH_FOR_A_MEDIAN and numbers.std() < least)


def _is_common_unit(text: str) -> bool:
    """Other words in brackets may be an instrument, or a unit in another language."""
    return unit_key(text) in _COMMON_UNITS


def _are_codes(numbers: Floats) -> bool:
    """Such as a sex, a grade or a visit's number: small, whole, and few that differ."""
    most = 5 if len(numbers) > 2 else 2
    return bool(numbers.min() >= 0 and numbers.max() <= most)


def _fit(numbers: Floats, spread: Spread, deviations: float) -> bool:
    margin = (spread.high - spread.low) / 20
    inside = (spread.low - margin <= numbers) & (numbers <= spread.high + margin)
    # A code such as 999 can stand in many of the cells, but is one value.
    if not inside.any() or max(inside.mean(), _share_of_distinct(numbers, inside)) < 0.5:
        return False
    is_central = abs(np.median(numbers[inside]) - spread.mean) <= deviations * spread.deviation
    return bool(is_central or (len(numbers) < _ENOUGH_FOR_A_MEDIAN and deviations > 2))


def _share_of_distinct(numbers: Floats, chosen: Mask) -> float:
    return len(np.unique(numbers[chosen])) / len(np.unique(numbers))
