"""Finds the columns that repeat like a patient's id, whatever they are called.

Rows of one patient that count as several make a model look better and surer than it is.
"""

import re

import numpy as np
import polars as pl

from models.errors import Fault
from models.identity import Side
from models.record import Floats, Ints
from models.tables.cells.numbers import MISSING, as_numbers
from models.tables.columns.matching import Matching, TableColumns
from models.tables.columns.roles import PATIENT, is_headed_as_id, usual_role
from models.tables.sides import SideWords

_FEWEST_PATIENTS = 8
_ROUNDED = r"(?i)^\s*\d(?:[.,]\d+)?e\+\d+\s*$"
# A fraction, whatever has a sign or is a percentage, 128/82 or 6/7.5, a time, a date in any form,
# a year, or an ICD-10 code.
_NO_ID = (
    r"^(?:[<>]?-?\d*[.,]\d*[1-9]\d*|[-+−]\d.*|[<>]?[\d.,]+ ?%"
    r"|\d{1,3}/\d{1,3}(?:[.,]\d)?(?: ?[-+]\d)?|\d\d?:\d\d.*|(?:19|20)\d\d"
    r"|(?:19|20)\d\d[-/.]?[01]\d[-/.]?[0-3]\d(?:[ t].*)?"
    r"|\d\d?[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]\d{2,4}(?: .*)?|[a-z]\d\d\.\d{1,2})$"
)
_ENDS_IN_WORD = r"^(.{0,64}\d)[\s_./-]*([^\W\d_]{1,9})\s*$"
_ID_SHAPE = r"^(?:[^\s\d]+[ ]?\d{3}\S*|\S*\d{3}[^\s\d.,]\S*|0\d{2,}|\d{4,}[1-9]|[0-9a-f-]{8,})$"


def has_rounded_ids(cells: pl.Series) -> bool:
    """A spreadsheet shows a long number as 4.10200E+11, and saves it so as CSV."""
    return bool(cells.str.contains(_ROUNDED).any())


def has_id_shape(distinct: pl.Series) -> bool:
    return distinct.str.to_lowercase().str.contains(_ID_SHAPE).sum() > 0.7 * len(distinct)


def without_sides(cells: pl.Series, side_words: SideWords) -> dict[str, str]:
    """The ids such as 17_OD and 17_OS that differ only by a side, each with the rest of it."""
    distinct = cells.drop_nulls().unique()
    by_rest: dict[str, dict[str, Side]] = {}
    for text in distinct.filter(distinct.str.contains(_ENDS_IN_WORD)):
        parts = re.fullmatch(_ENDS_IN_WORD, text)
        if parts and (side := side_words.of_cell(parts[2])):
            by_rest.setdefault(parts[1], {})[text] = side
    paired = {rest: sides for rest, sides in by_rest.items() if len(set(sides.values())) > 1}
    return {text: rest for rest, sides in paired.items() for text in sides}


def repeats_like_id(
    heading: str, cells: pl.Series, measurements: Floats, has_patient: bool = False
) -> bool:
    """`measurements` is (rows, any): the numbers that the rows hold besides, NaN in the gaps.

    With `has_patient`, another column is surely the patient's, so that it is too little for this
    one to hold many different words: they are doctors or clinics.
    """
    texts = cells.str.strip_chars().str.to_lowercase()
    is_filled = texts.is_not_null() & ~texts.is_in(MISSING).fill_null(True)
    texts, measurements = texts.filter(is_filled), measurements[is_filled.to_numpy()]
    distinct = texts.unique()
    if len(texts) * 2 < len(cells) or not 2 <= len(distinct) < len(texts):
        return False
    usual = usual_role(heading)
    is_named = is_headed_as_id(heading) or bool(usual and usual[0] == PATIENT)
    if not is_named and distinct.str.contains(_NO_ID).sum() * 2 > len(distinct):
        return False
    groups = texts.rank("dense").to_numpy().astype(np.intp)
    is_shaped = has_id_shape(distinct)
    sizes = np.bincount(groups)[1:]
    if len(distinct) < _FEWEST_PATIENTS or sizes.max() * 4 > len(texts):
        return is_shaped and is_named
    is_number = distinct.cast(pl.Float64, strict=False).count() * 2 > len(distinct)
    is_spread_thin = len(distinct) * 20 >= len(texts)
    is_short = not (distinct.str.len_chars() > 48).any()
    could_be_names = is_short and not is_number and not has_patient
    if is_shaped or (is_spread_thin and (is_named or could_be_names)):
        return True
    if is_spread_thin and sizes.min() == sizes.max():  # No measurement repeats so evenly.
        return True
    return is_short and _are_one_persons(groups, measurements)


def _are_one_persons(groups: Ints, measurements: Floats) -> bool:
    """Whether rows that share a value stand together, or agree closely in some measurement."""
    order = np.argsort(groups, kind="stable")
    same = groups[order][1:] == groups[order][:-1]
    earlier, later = order[:-1][same], order[1:][same]
    if len(earlier) < _FEWEST_PATIENTS:
        return False
    if (later - earlier == 1).mean() > 0.5:
        return True
    # The row next to the match is the stranger, since the file may be sorted by a measurement.
    strangers = (later + 1) % len(groups)
    is_stranger = groups[strangers] != groups[later]
    earlier, later, strangers = earlier[is_stranger], later[is_stranger], strangers[is_stranger]
    for values in measurements.T:
        near, far = (np.abs(values[earlier] - values[other]) for other in (later, strangers))
        near, far = near[np.isfinite(near)], far[np.isfinite(far)]
        is_fine = len(np.unique(values[np.isfinite(values)])) >= _FEWEST_PATIENTS
        if is_fine and len(near) and len(far) and np.median(near) < np.median(far) / 6:
            return True
    return False


def _counts_rows(cells: pl.Series) -> bool:
    numbers = cells.str.extract(r"(\d{1,15})\s*$").cast(pl.Int64, strict=False)
    return (numbers.diff() == 1).sum() * 2 > len(cells)


def about_repeating_ids(
    columns: TableColumns, matching: Matching, unread: list[int]
) -> list[Fault]:
    """A question for each unread column that would make fewer patients of the rows."""
    sample, patient = columns.sample, matching.role(PATIENT)
    has_patient = False
    if patient:
        has_patient = not (patient.is_guess or _counts_rows(sample[:, patient.column]))
        is_first = sample[:, patient.column].is_first_distinct()
        if patient.is_told or not (patient.is_guess or is_first.all()):
            return []
        sample = sample.filter(is_first)
    if not unread:
        return []
    measurements = as_numbers(sample, [match.column for match in matching.fields])
    names, questions = columns.names, []
    for column in unread:
        cells = sample[:, column]
        if paired := without_sides(cells, columns.side_words):
            cells = cells.replace(paired)
        if repeats_like_id(names.headings[column], cells, measurements, has_patient):
            cause = (
                f"Is not read, and repeats like an id: {cells.drop_nulls().n_unique():,} values in "
                f"{len(cells):,} rows that would count as separate patients."
            )
            advice = (
                f"If it marks the patient, use {names.option('map', column, PATIENT)}. If not, "
                f"{names.option('ignore', column)}."
            )
            questions.append(
                names.question(column, "repeating_id", cause, advice, "map", choices=[PATIENT])
            )
    return questions
