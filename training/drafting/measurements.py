"""Reads an unknown column as numbers, and finds its missing codes and bounds such as <0.5."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from models.errors import Fault, InputError
from models.record import Floats
from models.tables.cells.numbers import CellReader, is_bound, tidy, unit_after
from models.tasks.field import Field
from models.tasks.spelling import shown, split_unit

# In any language, a spreadsheet's errors begin with #. LibreOffice also has Err:502.
is_formula_error = re.compile(r"#[^\d\s]\S{1,20}|Err:\d+").fullmatch
is_code = re.compile(r"-?(?:9+(?:\.9+)?|9+[678]|8{2,}|7{2,}|6{3,})").fullmatch
_MOST_WORDS = 5
_SHORT_SCALE = 5


@dataclass
class Measurements:
    values: Floats
    """(rows,): NaN in a gap, a missing code or a cell that cannot be read."""
    unit: str | None
    bounds: dict[str, float] = field(default_factory=dict)
    missing: list[str | float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: int = 0
    """Cells that hold a formula's error."""

    @property
    def present(self) -> Floats:
        return self.values[np.isfinite(self.values)]


def read_measurements(heading: str, texts: pl.Series, reader: CellReader) -> Measurements | None:
    """None if the column is not one of numbers."""
    unit = split_unit(heading)[1] or _unit_in_cells(texts)
    any_number = Field(name="x", label="x", unit=unit, min=0, max=1)
    values, faults, _ = reader.read(texts.to_frame(), [any_number])
    for _, fault in faults:
        _require_clear_mark(heading, fault)
    column = Measurements(values[:, 0], unit)
    distinct = len(np.unique(column.present))
    rows = pl.Series([row for row, _ in faults], dtype=pl.Int64)
    unread = dict(zip(rows, texts.gather(rows).str.strip_chars(), strict=True))
    others = Counter(unread.values())
    for text in [text for text in others if is_bound(tidy(text))]:
        number = reader.parse(tidy(text).lstrip("<>=≤≥ "), any_number)
        if isinstance(number, Fault):
            _require_clear_mark(heading, number)
        else:
            column.bounds[text] = number
            del others[text]
    errors = {text: others.pop(text) for text in sorted(others) if is_formula_error(text)}
    column.errors = sum(errors.values())
    if not _are_numbers(column, distinct, others):
        return None
    _set_codes_aside(column)
    for row, text in unread.items():
        column.values[row] = column.bounds.get(text, np.nan)
    _describe_texts(column, errors, others)
    return column


def _require_clear_mark(heading: str, fault: Fault) -> None:
    if fault.code == "ambiguous_number":
        raise InputError([replace(fault, field=shown(heading))])


def _unit_in_cells(texts: pl.Series) -> str | None:
    """The word that follows most of the numbers, if they are too many to be grades such as 2b."""
    distinct = texts.head(2000).drop_nulls().unique()
    for unit, count in Counter(map(unit_after, distinct)).most_common(1):
        if count > max(len(distinct) / 2, 5) and re.fullmatch(r"[^-/\d(\[][^\d]{0,15}", unit or ""):
            return unit
    return None


def _are_numbers(column: Measurements, distinct: int, others: Counter[str]) -> bool:
    if not others:  # Bounds alone, as <50 and ≥50, are categories.
        return distinct > 1 or bool(distinct and not column.bounds) or bool(column.errors)
    if distinct <= _SHORT_SCALE:  # As in 0, trace, 1, 2.
        return False
    # Many different numbers are a measurement, however many cells hold one of a few words.
    is_mostly_numbers = len(column.present) >= 2 * others.total()
    return is_mostly_numbers or (distinct > 2 * _SHORT_SCALE and distinct > len(others))


def _describe_texts(column: Measurements, errors: dict[str, int], others: Counter[str]) -> None:
    if column.bounds:
        column.notes.append("A bound, such as <0.5, is read as the limit itself: see `spellings`.")
    if errors:
        column.missing += errors
        column.notes.append(
            f"It is numeric, but {column.errors} of its cells hold a formula's error "
            f"({', '.join(errors)}), read as missing. Mend the formula if you can."
        )
    # A long word in a single cell may be a name, which a task file must not publish.
    words = [
        text
        for text, count in others.most_common()
        if not any(map(str.isdigit, text)) and len(text) <= (30 if count > 1 else 4)
    ][:_MOST_WORDS]
    if words:
        column.missing += words
        column.notes.append(
            f"Read as missing: {', '.join(words)}. If one stands for a low or high value, move it "
            "from `missing` to `spellings`."
        )
    if unreadable := others.total() - sum(others[text] for text in words):
        column.notes.append(f"{unreadable} of its cells cannot be read as numbers.")
    column.bounds = {tidy(text).replace("−", "-"): n for text, n in sorted(column.bounds.items())}


def _set_codes_aside(column: Measurements) -> None:
    codes = _outlying_codes(column.present)
    rest = column.present[~np.isin(column.present, codes)]
    if _is_zero_impossible(rest):
        codes.append(0)
    elif _stands_apart_from_zero(rest):
        column.notes.append("Its zeros are read as measured. If they are gaps, add 0 to `missing`.")
    if codes:
        column.values[np.isin(column.values, codes)] = np.nan
        column.missing += codes
        column.notes.append(
            f"Read as missing, being far from its other values: "
            f"{', '.join(f'{code:g}' for code in codes)}. If that is wrong, edit `missing`."
        )


def _outlying_codes(present: Floats) -> list[float]:
    """Numbers such as 999 and -1, where they lie beyond the others and apart from them."""
    distinct, counts = np.unique(present, return_counts=True)
    negatives = distinct[distinct < 0]
    has_few_negatives = len(negatives) <= 3 and bool((negatives % 1 == 0).all())
    is_shaped = np.array([bool(is_code(f"{number:.10g}")) for number in distinct], dtype=bool)
    is_shaped |= (distinct < 0) & has_few_negatives
    if len(ordinary := distinct[~is_shaped]) < 2:
        return []
    low, high, codes = ordinary[0], ordinary[-1], []
    shaped = zip(distinct[is_shaped].tolist(), counts[is_shaped], strict=True)
    for number, count in sorted(shaped, key=lambda pair: abs(pair[0])):
        gap, span = max(low - number, number - high), high - low
        is_far = gap > max(span, 2) and (count > 1 or not 0 < number < 10)
        is_heaped = count >= 3 and gap > max(span / 4, 2)
        is_only_negative = count >= 3 and number < 0 <= low and span >= 10 and len(negatives) == 1
        if is_far or is_heaped or is_only_negative:
            codes.append(number)
        else:  # Beside a true 98, 99 is no outlier.
            low, high = min(low, number), max(high, number)
    return codes


def _stands_apart_from_zero(present: Floats) -> bool:
    """Whether it has zeros, and its other values begin several of their own steps above them."""
    distinct = np.unique(present)
    if len(distinct) < 12 or distinct[0] != 0:
        return False
    step, middle = np.median(np.diff(distinct[1:])), np.median(present[present > 0])
    return bool(distinct[1] > max(4 * step, middle / 12))


def _is_zero_impossible(present: Floats) -> bool:
    """As for a glucose, whose values thin out long before it. A dose or a count starts abruptly."""
    if not _stands_apart_from_zero(present):
        return False
    positive, share = present[present > 0], (present == 0).mean()
    least, middle = positive.min(), np.median(positive)
    if share > 0.5 or least < middle / (5 if share < 1 / 3 else 3):
        return False
    if least > middle / 2:
        return True
    lowest, _, central = np.histogram(positive, bins=3, range=(least, middle))[0]
    return bool(lowest < central / 2 and (present == 0).sum() > 1)
