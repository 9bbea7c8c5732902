"""What each column of an unknown table seems to be: a number, a category, or not a field."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from models.record import Floats, Ints
from models.tables.cells.numbers import CellReader, is_date
from models.tasks.spelling import key, split_unit, words
from training.data.folds import grouped_folds
from training.drafting.follow_up import NAMED_AS_FOLLOW_UP, NAMED_AS_OUTCOME, is_named_as_follow_up
from training.drafting.measurements import (
    Measurements,
    is_code,
    is_formula_error,
    read_measurements,
)
from training.drafting.names import Synonyms, gathered, positions, spellings

MAX_CATEGORIES = 20
GIVES_AWAY, SUSPICIOUS = 0.98, 0.9
IDENTIFIER = "looks like an identifier"
DATES = "holds dates"
EXPORTED = "is REDCap's own record of the form, and says nothing of the patient"
_PEOPLE = "seems to hold people's names, which anyone could then read in the API docs"
_TOO_FEW = "has one value, or too few"
_GREATEST = 1e14  # Widened, it stays within what a field's limits may be.
_ROWS_TESTED = 4000
_ID_WORDS = {"id", "mrn", "uid", "uuid", "accession", "name", "surname", "ssn", "nhs", "phone"}
_ID_WORDS |= {"email", "address", "postcode", "zip", "unnamed", "dob", "initials"}
_ID_ALONE = {"patient", "subject", "case", "record", "sample", "study", "row", "index", "serial"}
_ID_ALONE |= {"reference", "ref", "no", "nr", "number", "code", "pid", "patientid", "hospital"}
_OUTCOME_WORDS = {"outcome", "survival", "followup", "death", "died", "diagnosis", "label"}
_OUTCOME_ALONE = {"time", "follow", "up", "days", "months"}
_STAFF_WORDS = {"doctor", "dr", "physician", "clinician", "surgeon", "consultant", "gp", "nurse"}
_STAFF_WORDS |= {"radiologist", "pathologist", "oncologist", "ophthalmologist", "optometrist"}
_STAFF_WORDS |= {"examiner", "operator", "technician", "reader", "grader", "provider", "referrer"}
_STAFF_WORDS |= {"attending", "referring", "treating", "referred", "seen", "entered", "by"}
_TITLED_NAME = r"^\s*(?:Dra?|Prof|Mrs?|Ms)(?:\.\s*|\s+)\p{Lu}"
_is_redcaps = re.compile(
    r"redcap.+|complete\?|dataaccessgroup|eventname|repeatinst(?:rument|ance)|surveyidentifier"
).fullmatch
_is_placeholder = re.compile(r"\s*[_/\\*]+\s*").fullmatch
_DAY, _MONTH, _YEAR = r"(?:0[1-9]|[12]\d|3[01])", r"(?:0[1-9]|1[0-2])", r"(?:19|20)\d\d"
_UNBROKEN_DATE = rf"^\s*(?:{_YEAR}{_MONTH}{_DAY}(?:\d{{4,6}})?|{_DAY}{_DAY}{_YEAR})(?:\.0)?\s*$"


@dataclass
class Guess:
    heading: str
    left_out: str = ""
    """Why it is not a field."""
    limits: tuple[float, float] | None = None
    whole: bool = False
    unit: str | None = None
    categories: Synonyms = field(default_factory=dict)
    missing: list[str | float] = field(default_factory=list)
    bounds: dict[str, float] = field(default_factory=dict)
    example: float | str = 0
    notes: list[str] = field(default_factory=list)
    values: Floats | None = None
    """(rows,): a field's numbers, or the positions of its categories."""


def guess_column(heading: str, texts: pl.Series, reader: CellReader, keep: bool) -> Guess:
    """With `keep`, only having no usable values can rule it out."""
    if not keep and (reason := _by_heading(heading, texts)):
        return Guess(heading, reason)
    if not keep and texts.str.contains(_UNBROKEN_DATE).sum() > 0.9 * texts.count():
        return Guess(heading, DATES)
    if (measured := read_measurements(heading, texts, reader)) is None:
        guess = _category(heading, texts)
        is_staff = not keep and guess.categories and _names_people(heading, texts)
        return Guess(heading, _PEOPLE) if is_staff else guess
    if not keep and not measured.unit and _is_serial(texts, measured.present):
        return Guess(heading, IDENTIFIER)
    return _number(heading, measured)


def check_for_leak(guess: Guess, labels: Ints, patients: Ints) -> None:
    """Leaves out a field that is the label in another form. `labels` is negative in a gap."""
    if guess.left_out or guess.values is None:
        return
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:_ROWS_TESTED]
    strength = _strength(guess.values[rows], labels[rows], patients[rows], len(guess.categories))
    if strength >= GIVES_AWAY:
        guess.left_out = f"gives the label away: alone, it gets {strength:.0%} right"
    elif strength >= SUSPICIOUS:
        guess.notes.append(
            f"Alone, it gets {strength:.0%} right. Is it known before the diagnosis?"
        )


def _number(heading: str, measured: Measurements) -> Guess:
    present = measured.present
    if len(present) < 5 or not np.ptp(present):
        broken = f"is numeric, but {measured.errors} of its cells hold a formula's error"
        return Guess(heading, broken if measured.errors else _TOO_FEW)
    low, high = float(present.min()), float(present.max())
    if max(high, -low) > _GREATEST:
        return Guess(heading, "has numbers too large to be measurements")
    span = high - low
    least = 0.0 if low >= 0 else -_round_up(2 * span - low)
    if 0 in measured.missing:  # A caller who sends 0 for a gap is then told so.
        least = _round_up(low / 50)
    most = _round_up(max(high + 2 * span, 2 * high, span))
    # Only a short scale is held to whole numbers: the next site may measure more finely.
    whole = bool((present == present.round()).all()) and span <= 10 and abs(high) <= 12
    middle = float(np.median(present))
    grade = "Read as a grade. If its numbers are unordered codes, use categories."
    return Guess(
        heading,
        limits=(least, most),
        whole=whole,
        unit=measured.unit,
        missing=measured.missing,
        bounds=measured.bounds,
        example=round(middle) if whole else float(f"{middle:.2g}"),
        notes=[*measured.notes, *[grade] * (whole and span > 1)],
        values=measured.values,
    )


def _round_up(number: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that a limit shows no patient's value."""
    power = math.floor(math.log10(number))
    return next(step for n in (1, 2, 5, 10) if (step := float(f"{n}e{power}")) >= number)


def _category(heading: str, texts: pl.Series) -> Guess:
    counts = spellings(texts)
    gaps = [text for text in counts if is_formula_error(text) or (is_code(text) and text[1:])]
    gaps += sorted(filter(_is_placeholder, texts.drop_nulls().unique()))
    counts = Counter({text: count for text, count in counts.items() if text not in gaps})
    if reason := _why_no_categories(counts):
        return Guess(heading, reason)
    categories = gathered(counts)
    values = positions(texts, categories)
    rows = np.bincount(values[values >= 0], minlength=len(categories))
    guess = Guess(heading, categories=categories, missing=[*gaps], values=values.astype(float))
    guess.example = list(categories)[rows.argmax()]
    if gaps:
        guess.notes.append(f"Read as missing: {', '.join(gaps)}.")
    if rare := (rows < 5).sum():
        guess.notes.append(f"{rare} of its categories are in under 5 rows: check their spelling.")
    if len(categories) > 5:
        guess.notes.append("Anyone can read its categories in the API docs: check for names.")
    return guess


def _why_no_categories(counts: Counter[str]) -> str:
    def are_most(pattern: str) -> bool:
        return sum(n for text, n in counts.items() if re.fullmatch(pattern, text)) * 2 > total

    if not (total := counts.total()):
        return "is empty"
    if sum(n for text, n in counts.items() if is_date(text)) * 2 > total or are_most(r"\d{4}年.+"):
        return DATES
    if len(counts) == 1:
        return _TOO_FEW
    if len(counts) <= MAX_CATEGORIES and not len(counts) * 2 > total > 2:
        return ""
    if are_most(r"\d+ ?/ ?\d+\D*"):
        return "has two numbers in a cell, which need a column each"
    if not are_most(r"\S{1,40}"):
        return "is free text"
    return IDENTIFIER if len(counts) * 2 > total else "has too many values to be categories"


def _by_heading(heading: str, texts: pl.Series) -> str:
    if not heading.strip():
        return "has no heading"
    if _is_redcaps(key(heading)) or _is_form_status(heading, texts):
        return EXPORTED
    heading_words = words(split_unit(heading)[0])
    if heading_words & _ID_WORDS or (heading_words and heading_words <= _ID_ALONE):
        return IDENTIFIER
    if heading_words & {"date", "timestamp"}:
        return DATES
    if is_named_as_follow_up(heading):
        return NAMED_AS_FOLLOW_UP
    # "Age at diagnosis" is known at the time, and "Diagnosis" is not.
    if (heading_words & _OUTCOME_WORDS and "at" not in heading_words) or (
        heading_words & {"time", "follow"} and heading_words <= _OUTCOME_ALONE
    ):
        return NAMED_AS_OUTCOME
    return ""


def _names_people(heading: str, texts: pl.Series) -> bool:
    """As "Surgeon" does, and "Surgeon's impression" and "Referred", a yes or no, do not."""
    is_headed_so = bool(words(heading)) and words(heading) <= _STAFF_WORDS
    is_yes_or_no = {text.casefold() for text in spellings(texts)} <= {"yes", "no", "y", "n"}
    are_titled = texts.str.contains(_TITLED_NAME).sum() * 2 > texts.count()
    return are_titled or (is_headed_so and not is_yes_or_no)


def _is_form_status(heading: str, texts: pl.Series) -> bool:
    """REDCap's 0 is incomplete, 1 unverified and 2 complete. A yes or no has no 2."""
    cells = {text.casefold() for text in spellings(texts.head(2000))}
    if heading.strip().casefold().endswith("_complete") and "2" in cells:
        return cells <= {"0", "1", "2"}
    is_marked = "unverified" in cells or "complete" in words(heading)
    return bool(cells) and is_marked and cells <= {"incomplete", "unverified", "complete"}


def _is_serial(texts: pl.Series, present: Floats) -> bool:
    if (present != present.round()).any() or len(present) < 20:
        return False
    distinct = np.unique(present)
    if texts.str.contains(r"^0\d{2,}$").any():
        return True
    steps = np.diff(present)
    in_order = len(distinct) * 4 > len(present) and bool(np.isin(steps, (0, 1)).all())
    dense = len(distinct) == len(present) and np.ptp(distinct) < 1.2 * len(distinct)
    # No instrument gives six digits that all count, or varies by only a twentieth.
    is_long = np.median(distinct) >= 100_000 and (distinct % 10 > 0).mean() > 0.7
    is_narrow = distinct[0] > max(2100, 20 * np.ptp(distinct))
    return bool(in_order or dense or (len(distinct) >= 8 and (is_long or is_narrow)))


def _strength(numbers: Floats, labels: Ints, patients: Ints, categories: int) -> float:
    """The balanced accuracy, on held-out patients, of this column alone, its gaps included.

    It is 0 for a column that is far from suspicious.
    """
    ranks = np.unique(numbers, return_inverse=True)[1][:, None]  # Gaps share a rank.
    classes = np.flatnonzero(np.bincount(labels) >= 5)
    if len(classes) < 2 or len(np.unique(patients)) < 5:
        return 0
    leaves = max(categories + 1, 4 * len(classes))
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, class_weight="balanced", random_state=0)

    def accuracy(answers: Ints) -> float:
        return float(np.mean([(answers[labels == label] == label).mean() for label in classes]))

    # Most columns fall far short even on the rows that they learnt from, and need no folds.
    if accuracy(tree.fit(ranks, labels).predict(ranks)) < SUSPICIOUS - 0.05:
        return 0
    answers = np.empty_like(labels)
    for seen, held in grouped_folds(labels, patients, folds=5, seed=0):
        answers[held] = tree.fit(ranks[seen], labels[seen]).predict(ranks[held])
    return accuracy(answers)
