"""Cells as people type them, turned to what `Field.parse` takes."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from models.errors import Fault
from models.record import Floats, Mask
from models.tables.options import Decimal
from models.tasks.field import PLAIN_NUMBER, Field
from models.tasks.spelling import is_unit_of

Codes = Mapping[str, float]
"""A site's own cells for one column, by `code_key`, each with its value. NaN is missing."""

MISSING = frozenset(
    {"", "?", "na", "n/a", "#n/a", "n.a.", "nan", "null", "-", "--", "–", "—", "."}
    | {"#null!", "unk", "nask", "asku"}  # SPSS's, and REDCap's for unknown and not asked.
)
_LONGEST_TYPED = 200
_MARKS: dict[Decimal, str] = {"point": ".", "comma": ","}
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009", "--   ", "\u200b\u200e\u200f\ufeff")
_TYPOGRAPHY |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Full-width forms.
_EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_is_either_way = re.compile(_EITHER_WAY).fullmatch
_is_plain = re.compile(PLAIN_NUMBER).fullmatch
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_WITH_UNIT = re.compile(r"[+-]?[\d.,]+\s*([^\d\s.,].*)")
_MEASURED = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])?\s*(?P<number>[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?)\s*(?P<unit>[^\d\s.,].*)?"
).fullmatch
is_bound = re.compile(r"\s*(?:[<>]=?|[≤≥])\s*[-+−]?[\d.,]*\d.*").fullmatch
is_date = re.compile(
    r"\d+[-/.]\d+[-/.]\d+.*|\d+[-/. ]+[A-Za-z]{3}\b.*|[A-Za-z]{3}[-. ]+\d+"
).fullmatch


def is_missing(text: str | None) -> bool:
    return text is None or text.strip().casefold() in MISSING


def tidy(text: str) -> str:
    """A name in one Unicode form, without a closing full stop."""
    return unicodedata.normalize("NFKC", text).strip().removesuffix(".")


def code_key(text: str) -> str:
    """The form in which a cell is compared with a site's code: 999, 999.0 and 999,0 are one."""
    bare = "".join(tidy(text).translate(_TYPOGRAPHY).casefold().split()).replace(",", ".")
    bare = bare.replace("≤", "<=").replace("≥", ">=")
    return repr(float(bare) + 0.0) if _is_plain(bare) else bare


def unit_after(text: str) -> str | None:
    match = _WITH_UNIT.fullmatch(text.strip()[:_LONGEST_TYPED])
    return match[1] if match else None


def as_numbers(cells: pl.DataFrame, columns: list[int]) -> Floats:
    """(rows, columns) at a glance, for judging columns: NaN for whatever is not a simple number."""
    if not columns:
        return np.empty((len(cells), 0))
    pointed = pl.nth(columns).str.strip_chars().str.replace(",", ".", literal=True)
    return cells.select(pointed.cast(pl.Float64, strict=False)).to_numpy()


def _mark_shown(columns: list[pl.Series]) -> str | None:
    """The decimal mark that the numbers show: "" if they show both, and None if neither."""
    cells = pl.concat([pl.Series(dtype=pl.String), *(c.head(2000).alias("") for c in columns)])
    cells = cells.str.strip_chars().str.replace("−", "-", literal=True)
    clear = cells.filter(~cells.str.contains(f"^{_EITHER_WAY}$"))
    points = clear.str.contains(r"^[+-]?[\d,]*\.\d+$").sum()
    commas = clear.str.contains(r"^[+-]?[\d.]*,\d+$").sum()
    if points > commas:
        return "."
    if commas > 10 * points:
        return ","
    return "" if commas else None


class CellValues(NamedTuple):
    values: Floats
    """(rows, fields), with NaN where missing or unreadable."""
    faults: list[tuple[int, Fault]]
    """Each with its row."""
    is_plain: Mask
    """(fields,): whether every cell is a plain number, or empty."""


class CellReader:
    """Most numbers show which mark is their decimal. For 1,234 and 1.234, the file must."""

    def __init__(self, sample: list[pl.Series], separator: str | None, stated: Decimal | None):
        """`sample` is the first rows of the numeric columns. A sheet has no `separator`."""
        shown = _mark_shown(sample)
        self.has_decimal_comma = (
            stated == "comma" if stated else shown == "," or (not shown and separator == ";")
        )
        if shown is None:
            shown = "" if stated or separator == ";" else "."
        self._decimals = shown + (_MARKS[stated] if stated else "")
        # A sheet's true numbers come with a point, whatever its text cells have.
        self._grouping = "" if not stated else ".," if separator else ","

    def read(
        self, cells: pl.DataFrame, fields: list[Field], codes: Sequence[Codes] = ()
    ) -> CellValues:
        values = cells.select(self._plain(pl.all())).to_numpy(writable=True)
        values[:, [bool(field.categories) for field in fields]] = np.nan
        # polars also reads "nan" and "inf", which are not plain numbers.
        unread = ~np.isfinite(values) & cells.select(pl.all().is_not_null()).to_numpy()
        for column, coded in enumerate(codes):
            if coded_numbers := [float(text) for text in coded if _is_plain(text)]:
                unread[:, column] |= np.isin(values[:, column], coded_numbers)
        faults: list[tuple[int, Fault]] = []
        is_plain = ~unread.any(axis=0)
        for column in np.flatnonzero(~is_plain).tolist():
            field, rows = fields[column], np.flatnonzero(unread[:, column])
            texts, coded = cells.to_series(column).gather(rows), codes[column] if codes else {}
            parsed = {text: self.parse(text, field, coded) for text in texts.unique()}
            numbers = {t: math.nan if isinstance(n, Fault) else float(n) for t, n in parsed.items()}
            values[rows, column] = texts.replace_strict(numbers, return_dtype=pl.Float64)
            if refused := {t: fault for t, fault in parsed.items() if isinstance(fault, Fault)}:
                pairs = zip(rows.tolist(), texts, strict=True)
                faults += [(row, refused[text]) for row, text in pairs if text in refused]
        return CellValues(values, faults, is_plain)

    def _plain(self, cells: pl.Expr) -> pl.Expr:
        """The numbers that need no second look, and null for the rest."""
        if not self._decimals:
            cells = pl.when(~cells.str.contains(r"[.,]")).then(cells)
        elif "." not in self._decimals:
            pointless = ~cells.str.contains(".", literal=True)
            cells = pl.when(pointless).then(cells.str.replace(",", ".", literal=True))
        return cells.cast(pl.Float64, strict=False)

    def parse(self, text: str, field: Field, codes: Codes | None = None) -> float | Fault:
        if codes and (number := codes.get(code_key(text))) is not None:
            return number
        return self._category(text, field) if field.categories else self._number(text, field)

    def _category(self, text: str, field: Field) -> float | Fault:
        if field.bands and (band := self._band(text, field)) is not None:
            return band
        if not isinstance(position := field.parse(text), Fault):
            return position
        if is_missing(text):
            return math.nan
        if not isinstance(position := field.parse(tidy(text).removesuffix(".0")), Fault):
            return position
        names = (*field.categories, *field.qualified)
        display = f"Is not one of: {', '.join(field.labels.get(name, name) for name in names)}."
        advice = f"Or say what this cell means: --value '{field.name}:TEXT=NAME'."
        return replace(position, option="value", choices=names, display=display).advising(advice)

    def _band(self, text: str, field: Field) -> float | Fault | None:
        """The category of a measurement. It outranks a code: with a unit, 1 is a number."""
        typed = _MEASURED(text[:_LONGEST_TYPED].translate(_TYPOGRAPHY).strip())
        bands = typed and field.bands_in(typed["unit"] or field.unit or "")
        if not (typed and bands):
            return None
        number = self._number(typed["number"], Field(name=field.name, label="", min=0, max=1))
        if isinstance(number, Fault):
            return number
        if (position := bands.position(number, typed["bound"])) is not None:
            return position
        message = f"Must lie in one category, and be from 0 to {bands.max:g} {bands.units[0]}."
        return Fault(field.name, "out_of_range", message)

    def _number(self, text: str, field: Field) -> float | Fault:
        if len(text) > _LONGEST_TYPED:
            return field.parse(text)
        if is_missing(text):
            return math.nan
        text = text.translate(_TYPOGRAPHY).strip().removeprefix("'")
        if (unit := unit_after(text)) and is_unit_of(field, unit):
            text = text.removesuffix(unit).strip()
        plain = self._with_point(text)
        if plain is None:
            cause = "The mark in this number may be a decimal mark or may group thousands."
            advice = (
                "Retype it, or name the file's decimal mark: --decimal point or --decimal comma."
            )
            fault = Fault(
                field.name, "ambiguous_number", cause, option="decimal", choices=(*_MARKS,)
            )
            return fault.advising(advice)
        number = field.parse(plain)
        return _explained(number, text) if isinstance(number, Fault) else number

    def _with_point(self, text: str) -> str | None:
        """A number with a decimal point and no grouping, other text as it is, or None in doubt."""
        if _is_either_way(text):
            if text[-4] in self._decimals:
                return text.replace(",", ".")
            return text[:-4] + text[-3:] if text[-4] in self._grouping else None
        if match := _GROUPED.fullmatch(text):
            return f"{match[1].replace(match[2], '')}.{match[3] or 0}"
        pointed = text.replace(",", ".")
        return pointed if _is_plain(pointed) else text


def _explained(fault: Fault, text: str) -> Fault:
    """Names what a spreadsheet did to a number, where that shows."""
    if re.fullmatch(r"[+-]?[\d.,]+ ?%", text):
        cause = "Is a percentage, and this field is not. Format the column as plain numbers."
    elif is_date(text):
        cause = "Is a date, which a spreadsheet may have made of a number. Type it in again."
    elif text.startswith("#"):
        cause = "Is a formula's error, or was never calculated. Mend it, and save the file again."
    elif is_bound(text):
        advice = f"Say which number it stands for: --value '{fault.field}:TEXT=NUMBER'."
        return replace(fault, message="Is a bound, not a number.", option="value").advising(advice)
    elif any(map(str.isdigit, text)):  # It may well hold a value, which must not become a gap.
        advice = f"Or say which number this cell is: --value '{fault.field}:TEXT=NUMBER'."
        return replace(fault, option="value", display="Is not a plain number.").advising(advice)
    else:
        advice = "If this cell means missing, say so: --missing TEXT."
        return replace(fault, option="missing", display="Is not a number.").advising(advice)
    return replace(fault, message=cause)
