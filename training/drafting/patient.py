"""Finds the column that marks one patient's rows, and asks where the file does not settle it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from models.errors import Fault, InputError
from models.record import Floats, Ints
from models.tables.cells.numbers import MISSING
from models.tables.columns.identifiers import has_id_shape, has_rounded_ids, repeats_like_id
from models.tables.columns.roles import PATIENT, is_headed_as_id, numbers_hospitals, usual_role
from models.tables.options import as_typed
from models.tasks.spelling import key, shown, words
from training.drafting.columns import DATES, EXPORTED, Guess

_CODE_SYSTEMS = {"icd", "cie", "cim", "cpt", "snomed", "loinc", "opcs", "ops", "atc", "drg"}
_CODE_SYSTEMS |= {"zip", "postcode", "plz"}
_FEWEST_PAIRS = 8


@dataclass(frozen=True, eq=False)
class Candidate:
    column: int
    name: str
    """What an option can call it."""
    cells: pl.Series
    guess: Guess

    @property
    def repeats(self) -> bool:
        return bool(self.cells.drop_nulls().is_duplicated().any())

    @property
    def has_digits(self) -> bool:
        """As an id has, and a name has not."""
        return self.cells.str.contains(r"\d").sum() * 2 > self.cells.count()


def find_patient(candidates: list[Candidate], measurements: dict[int, Floats]) -> int | None:
    """`measurements` has the numeric fields, by column."""
    candidates = [c for c in candidates if c.guess.left_out not in (DATES, EXPORTED)]
    named = _by_heading(candidates)
    is_sure = bool(named) and key(named[0].guess.heading) != "id"
    for candidate in named[:1] if is_sure else candidates:
        if candidate in named[:1] or _are_long_numbers(candidate):
            require_unrounded(candidate.name, candidate.cells, may_be_field=candidate not in named)
    if named and named[0].repeats and is_sure:
        return named[0].column
    likely, possible = [], []
    for candidate in candidates:
        others = [values for column, values in measurements.items() if column != candidate.column]
        evidence = _evidence(candidate, np.column_stack(others or [np.zeros(len(candidate.cells))]))
        if evidence == "likely":
            likely.append(candidate)
        elif evidence == "possible" or (evidence == "slight" and not is_sure):
            possible.append(candidate)
    likely = [c for c in likely if c in named] or likely
    if likely and all(goes_one_to_one(other.cells, likely[0].cells) for other in likely):
        return max(likely, key=lambda candidate: candidate.has_digits).column
    if likely or possible:
        raise InputError([_question(candidate) for candidate in (likely or possible)[:5]])
    return named[0].column if named else None


def _by_heading(candidates: list[Candidate]) -> list[Candidate]:
    """Those with a usual heading, the best first."""
    ranks = {}
    for candidate in candidates:
        heading, cells = candidate.guess.heading, candidate.cells
        role, rank = usual_role(heading) or (None, 0)
        if (
            role == PATIENT
            and cells.count() * 2 > len(cells)
            and not numbers_hospitals(heading, cells)
        ):
            ranks[candidate.column] = (key(heading) == "id", not candidate.has_digits, rank)
    return sorted((c for c in candidates if c.column in ranks), key=lambda c: ranks[c.column])


def _are_long_numbers(candidate: Candidate) -> bool:
    """Of twelve digits or more, which is where a spreadsheet begins to round."""
    cells = candidate.cells
    return cells.str.contains(r"(?i)e\+(?:1[1-9]|2\d)\s*$").sum() * 2 > cells.count()


def require_unrounded(name: str, cells: pl.Series, may_be_field: bool = False) -> None:
    if has_rounded_ids(cells):
        message = (
            "Has ids that a spreadsheet has rounded, to a form like 1.23457E+11, so that different "
            "patients now share one. Export the file again with this column as text. If each "
            f"patient has only one row, {as_typed('ignore', name)} will do."
        )
        if may_be_field:
            message += f" If it is a measurement, use {as_typed('keep', name)}."
        raise InputError([Fault(shown(name), "rounded_ids", message, option="ignore")])


def _evidence(candidate: Candidate, measurements: Floats) -> str | None:
    """That the column marks patients who have several rows: likely, possible, slight or None."""
    guess, cells = candidate.guess, candidate.cells
    if words(guess.heading) & _CODE_SYSTEMS or guess.unit:
        return None
    if guess.values is not None and (guess.values % 1 > 0).any():
        return None
    if not repeats_like_id(guess.heading, cells, measurements):
        return None
    first, last, rows = _extents(cells)
    are_alike = _are_alike(measurements, first, last)
    are_together = len(rows) >= _FEWEST_PAIRS and (last - first < rows).mean() > 0.8
    is_named = is_headed_as_id(guess.heading) or bool(usual_role(guess.heading))
    if is_named and (are_alike or are_together):
        return "likely"
    if guess.limits:  # A number that would be a field.
        if _counts_up(cells) and (are_alike or are_together):
            return "likely" if are_alike else "possible"
        return "possible" if are_alike or is_named else None
    if has_id_shape(cells.drop_nulls().unique()):
        return "likely"
    if guess.categories:
        return "possible" if are_alike or is_named else None
    if are_alike or are_together:
        return "likely"
    is_prose = cells.str.count_matches(" ").gt(2).sum() * 2 > cells.count()
    return None if is_prose else "slight"


def _extents(cells: pl.Series) -> tuple[Ints, Ints, Ints]:
    """For each value that repeats: its first row, its last, and how many rows have it."""
    texts = pl.DataFrame({"text": cells.str.strip_chars().str.to_lowercase()}).with_row_index()
    index = pl.col("index")
    extents = (
        texts.filter(~pl.col("text").is_in(MISSING))
        .group_by("text", maintain_order=True)
        .agg(first=index.min(), last=index.max(), rows=pl.len())
        .filter(pl.col("rows") > 1)
    )
    first, last, rows = extents.drop("text").to_numpy().astype(np.intp).T
    return first, last, rows


def _are_alike(measurements: Floats, earlier: Ints, later: Ints) -> bool:
    """Whether half of the fine measurements are far closer in a pair than between strangers."""
    # A row that was pasted twice agrees with its copy under every column.
    known = np.nan_to_num(measurements)
    differs = (known[earlier] != known[later]).any(axis=1)
    earlier, later = earlier[differs], later[differs]
    strangers = np.random.default_rng(0).integers(len(known), size=len(earlier))
    verdicts = []
    for values in measurements.T:
        near, far = (np.abs(values[earlier] - values[other]) for other in (later, strangers))
        near, far = near[np.isfinite(near)], far[np.isfinite(far)]
        is_fine = len(np.unique(values[np.isfinite(values)])) > 10
        if is_fine and min(len(near), len(far)) >= _FEWEST_PAIRS:
            verdicts.append(np.median(near) < np.median(far) / 3)
    return sum(verdicts) * 2 >= max(len(verdicts), 1)


def _counts_up(cells: pl.Series) -> bool:
    """From 1, 101 or the like, with hardly a number left out."""
    numbers = cells.str.strip_chars().cast(float, strict=False).drop_nulls().unique().sort()
    if len(numbers) < 12:
        return False
    return bool(numbers[0] % 100 <= 1 and numbers[-1] - numbers[0] < 1.2 * len(numbers))


def goes_one_to_one(cells: pl.Series, patients: pl.Series) -> bool:
    """Nearly: two patients may share a name, and a name may be typed in two ways."""
    both = pl.DataFrame({"cell": cells, "patient": patients}).drop_nulls()
    both = both.select(pl.all().str.strip_chars().str.to_lowercase()).unique()
    return len(both) > 1 and all(column.n_unique() >= 0.8 * len(both) for column in both)


def _question(candidate: Candidate) -> Fault:
    cells, name = candidate.cells, candidate.name
    message = (
        f"Repeats like an id: {cells.drop_nulls().n_unique():,} values in {len(cells):,} rows that "
        f"would count as separate patients. If it marks the patient, use "
        f"{as_typed('patient', name)}. If not, {as_typed('ignore', name)}"
    )
    message += "." if candidate.guess.left_out else f", or {as_typed('keep', name)} for a field."
    return Fault(shown(name), "repeating_id", message, column=candidate.column + 1)
