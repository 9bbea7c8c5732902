"""What each column of an unknown table seems to be: a number, a category, or not a field."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from sklearn.metrics import recall_score
from sklearn.tree import DecisionTreeClassifier

from models.errors import InputError
from models.record import Floats, Ints
from models.tables.cells.numbers import CellReader, is_date, is_missing, tidy, unit_after
from models.tasks.field import Field, fold
from models.tasks.spelling import shown, split_unit, words

MAX_CATEGORIES = 20
GIVES_AWAY, SUSPICIOUS = 0.98, 0.9
IDENTIFIER = "looks like an identifier"
_GREATEST = 1e14  # Widened, it stays within what a field's limits may be.
_ROWS_TESTED = 4000
_ID_WORDS = {"id", "mrn", "uid", "uuid", "accession", "name", "surname", "ssn", "nhs", "phone"}
_ID_WORDS |= {"email", "address", "postcode", "zip", "unnamed", "dob"}
_ID_ALONE = {"patient", "subject", "case", "record", "sample", "study", "row", "index", "serial"}
_ID_ALONE |= {"reference", "ref", "no", "number", "code", "pid", "patientid", "hospital"}
_OUTCOME_WORDS = {"outcome", "survival", "followup", "death", "died", "diagnosis", "label"}
_OUTCOME_ALONE = {"time", "follow", "up", "days", "months"}


@dataclass
class Guess:
    heading: str
    left_out: str = ""
    """Why it is not a field."""
    limits: tuple[float, float] | None = None
    whole: bool = False
    unit: str | None = None
    categories: list[str] = field(default_factory=list)
    example: float | str = 0
    notes: list[str] = field(default_factory=list)


def spellings(texts: pl.Series) -> Counter[str]:
    """The distinct values, each as it is most often typed, with how many rows have it."""
    usual: dict[str, str] = {}
    counts: Counter[str] = Counter()
    typed = Counter(map(tidy, texts.drop_nulls()))
    for text, count in typed.most_common():
        # Beside a plus, a minus is a finding and not a gap.
        if fold(text) and (not is_missing(text) or (text == "-" and "+" in typed)):
            counts[usual.setdefault(fold(text), text)] += count
    return counts


def positions(texts: pl.Series, names: list[str]) -> Ints:
    """Each row's place among `names`, or -1."""
    places = {fold(name): at for at, name in enumerate(names)}
    found = {text: places.get(fold(tidy(text or "")), -1) for text in texts.unique()}
    return np.array([found[text] for text in texts])


def guess_column(
    heading: str, texts: pl.Series, labels: Ints, cells: CellReader, keep: bool
) -> Guess:
    """`labels` is negative where a row has none. With `keep`, only its values can rule it out."""
    if not keep and (reason := _by_heading(heading)):
        return Guess(heading, reason)
    unit = split_unit(heading)[1] or _unit_in_cells(texts)
    as_number = Field(name="x", label="x", unit=unit, min=0, max=1)
    values, faults = cells.read(texts.to_frame(), [as_number])
    numbers = values[:, 0]
    present = numbers[np.isfinite(numbers)]
    if in_doubt := [fault for _, fault in faults if fault.code == "ambiguous_number"]:
        raise InputError([replace(in_doubt[0], field=shown(heading))])
    # Many different numbers are a measurement, however many other cells cannot be read.
    if len(present) >= max(2 * len(faults), 1) or len(np.unique(present)) > MAX_CATEGORIES // 2:
        guess = replace(_number(heading, present, len(faults)), unit=unit)
    else:
        guess = _category(heading, spellings(texts))
        numbers = positions(texts, guess.categories).astype(float)
    if keep:
        return guess
    if not guess.left_out and guess.limits and not unit and _is_serial(texts, present):
        guess.left_out = IDENTIFIER
    if not guess.left_out:
        strength = _strength(numbers[labels >= 0], labels[labels >= 0], guess)
        if strength >= GIVES_AWAY:
            guess.left_out = f"gives the label away: alone, it gets {strength:.0%} right"
        elif strength >= SUSPICIOUS:
            guess.notes.append(
                f"Alone, it gets {strength:.0%} right. Is it known before the diagnosis?"
            )
    return guess


def _unit_in_cells(texts: pl.Series) -> str | None:
    """The word that follows most of the numbers, if they are too many to be grades such as 2b."""
    distinct = texts.head(2000).drop_nulls().unique()
    for unit, count in Counter(map(unit_after, distinct)).most_common(1):
        if count > max(len(distinct) / 2, 5) and re.fullmatch(r"[^-/\d(\[][^\d]{0,15}", unit or ""):
            return unit
    return None


def _number(heading: str, present: Floats, unreadable: int) -> Guess:
    low, high = float(present.min()), float(present.max())
    if low == high or len(present) < 5:
        return Guess(heading, "has one value, or too few")
    if max(high, -low) > _GREATEST:
        return Guess(heading, "has numbers too large to be measurements")
    span = high - low
    least = 0.0 if low >= 0 else -_round_up(2 * span - low)
    most = _round_up(max(high + 2 * span, 2 * high, span))
    # Only a short scale is held to whole numbers: the next site may measure more finely.
    whole = bool((present == present.round()).all()) and span <= 10 and abs(high) <= 12
    middle = float(np.median(present))
    guess = Guess(heading, "", (least, most), whole)
    guess.example = round(middle) if whole else float(f"{middle:.2g}")
    if whole and span > 1:
        guess.notes.append("Read as a grade. If its numbers are unordered codes, use categories.")
    if unreadable:
        guess.notes.append(f"{unreadable} cell(s) are not numbers.")
    if any(re.fullmatch(r"-?9{3,}|-99?", f"{edge:g}") for edge in (low, high)):
        guess.notes.append("An extreme of all nines may mean 'missing': empty those cells.")
    return guess


def _round_up(number: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that a limit shows no patient's value."""
    power = math.floor(math.log10(number))
    return next(step for n in (1, 2, 5, 10) if (step := float(f"{n}e{power}")) >= number)


def _category(heading: str, counts: Counter[str]) -> Guess:
    total = counts.total()
    if not counts:
        return Guess(heading, "is empty")
    if sum(count for text, count in counts.items() if is_date(text)) * 2 > total:
        return Guess(heading, "holds dates")
    if len(counts) > MAX_CATEGORIES or len(counts) * 2 > total > 2:
        short = max(map(len, counts)) <= 40 and not any(" " in text for text in counts)
        return Guess(heading, IDENTIFIER if short and len(counts) * 10 > total else "is free text")
    if len(counts) == 1:
        return Guess(heading, "has one value, or too few")
    guess = Guess(heading, categories=sorted(counts), example=counts.most_common(1)[0][0])
    if rare := sum(count < 5 for count in counts.values()):
        guess.notes.append(f"{rare} of its categories are in under 5 rows: check their spelling.")
    return guess


def _by_heading(heading: str) -> str:
    if not heading.strip():
        return "has no heading"
    own = words(split_unit(heading)[0])
    if own & _ID_WORDS or (own and own <= _ID_ALONE):
        return IDENTIFIER
    if own & {"date", "timestamp"}:
        return "holds dates"
    # "Age at diagnosis" is known at the time, and "Diagnosis" is not.
    if (own & _OUTCOME_WORDS and "at" not in own) or (
        own & {"time", "follow"} and own <= _OUTCOME_ALONE
    ):
        return "is named like an outcome, which is not known when a case is scored"
    return ""


def _is_serial(texts: pl.Series, present: Floats) -> bool:
    if (present != present.round()).any() or len(present) < 20:
        return False
    distinct = np.unique(present)
    if texts.str.contains(r"^0\d{2,}$").any():
        return True
    nearly_unique = len(distinct) > 0.8 * len(present)
    steps = np.diff(present)
    in_order = len(distinct) * 4 > len(present) and bool(np.isin(steps, (0, 1)).all())
    dense = len(distinct) == len(present) and np.ptp(distinct) < 1.2 * len(distinct)
    return bool(in_order or dense or (nearly_unique and np.median(present) >= 100_000))


def _strength(numbers: Floats, labels: Ints, guess: Guess) -> float:
    """The balanced accuracy, on held-out rows, of this column alone, its gaps included."""
    order = np.random.default_rng(0).permutation(len(labels))[:_ROWS_TESTED]
    order = order[np.argsort(labels[order], kind="stable")]
    labels, numbers = labels[order], numbers[order]
    ranks = np.unique(numbers, return_inverse=True)[1][:, None]  # Gaps share a rank.
    classes = np.flatnonzero(np.bincount(labels) >= 5)
    if len(classes) < 2:
        return 0
    leaves = max(len(guess.categories) + 1, 4 * len(classes))
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, class_weight="balanced", random_state=0)
    answers = np.empty_like(labels)
    for fold_number in range(5):
        held = np.arange(len(labels)) % 5 == fold_number
        answers[held] = tree.fit(ranks[~held], labels[~held]).predict(ranks[held])
    return float(recall_score(labels, answers, labels=classes, average="macro"))
