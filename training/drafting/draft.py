"""Drafts a task from a labelled table, and keeps a note of each thing that it guessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from models.errors import Fault, InputError
from models.tables.cells.codes import MissingCodes
from models.tables.cells.numbers import CellReader, as_numbers, code_key
from models.tables.columns.identifiers import without_sides
from models.tables.columns.naming import ColumnNames
from models.tables.files.table import InputTable, open_table
from models.tables.options import ReadOptions, pairs, refusal
from models.tables.sides import SideWords
from models.tasks.spelling import key, shown
from training.data.limits import require_within_limits
from training.drafting.columns import Guess, check_for_leak, guess_column
from training.drafting.follow_up import Horizon, find_follow_up, why_it_leaks
from training.drafting.names import Classes, guess_classes, positions
from training.drafting.patient import Candidate, find_patient, goes_one_to_one, require_unrounded
from training.drafting.sides import by_side

# Among fewer patients, ages can all differ by chance.
_PATIENTS_WHO_SHARE_A_NUMBER = 40


@dataclass(frozen=True)
class Hints:
    """What the user knows of the table."""

    label: str
    patient: str | None = None
    positive: str | None = None
    keep: Sequence[str] = ()
    classes: Sequence[str] = ()
    """As --class gives them."""
    horizon: float | None = None
    months: str | None = None
    followed_up: bool = False


@dataclass(frozen=True)
class Draft:
    label: str
    patient: str | None
    width: int | None
    """Of a table with no header."""
    has_sides: bool
    classes: Classes
    columns: dict[int, Guess]
    """By position, from 0."""
    ignored: list[str]
    """The headings of the columns that are left out."""
    horizon: Horizon | None

    @property
    def fields(self) -> dict[int, Guess]:
        return {at: column for at, column in self.columns.items() if not column.left_out}


def draft_task(path: Path, hints: Hints, options: ReadOptions) -> Draft:
    with path.open("rb") as file:
        table = open_table(file, options)
        cells = _cells(table)
    names = ColumnNames(table.header)
    label = _column("--label", hints.label, names)
    patient = _column("--patient", hints.patient, names) if hints.patient else None
    kept = {_column("--keep", name, names) for name in hints.keep}
    ignored = {at for name in options.ignore for at in _columns("--ignore", name, names)}
    stacked = by_side(table.headings, cells, label)
    header, missing = stacked.headings, MissingCodes(options, names.columns)
    texts, gaps = {}, {}
    for at in stacked.twins:
        codes = missing.of(at, is_id=at in (label, patient))
        texts[at], gaps[at] = _without_codes(stacked.cells[:, at], codes)
    classes = guess_classes(header[label], texts[label], hints.positive, hints.classes)
    classes.left_out.extend(gaps[label])
    others = [
        at for at in texts if at not in (label, patient) and (header[at] or texts[at].count())
    ]
    follow_up = _follow_up_column(hints, names, others, len(classes.names))
    others = [at for at in others if follow_up not in stacked.twins[at]]
    times = None if follow_up is None else as_numbers(cells, [follow_up])[:, 0]
    reader = CellReader([texts[at] for at in others], table.file.separator, options.decimal)
    kept, ignored = (
        {at for at in others if said & {*stacked.twins[at]}} for said in (kept, ignored)
    )
    guesses = {
        at: Guess(header[at], "was named by --ignore")
        if at in ignored
        else guess_column(header[at], texts[at], reader, at in kept)
        for at in others
    }
    guessed = [at for at in others if at not in kept | ignored]
    if patient is None:
        patient = _patient(names, cells, guesses, guessed)
    if patient is not None:
        require_unrounded(names.name(patient), cells[:, patient])
        guesses.pop(patient, None)
    # Before the checks for leaks, which take longest. Too many rows spoil no draft.
    categories = {
        guess.heading: len(guess.categories) for guess in guesses.values() if not guess.left_out
    }
    require_within_limits(categories, len(classes.names), rows=0)
    labels = positions(texts[label], classes.names)
    patients = np.arange(len(labels)) % len(cells)
    if patient is not None:
        ids = _as_ids(stacked.cells[:, patient])
        patients = ids.fill_null("").rank("dense").to_numpy().astype(np.intp)
    for at, guess in guesses.items():
        guess.missing += gaps[at]
        if at in guessed and patient is not None:
            _check_for_names(guess, texts[at], stacked.cells[:, patient])
        if at in guessed and hints.horizon and not guess.left_out:
            values = (
                None if guess.values is None or guess.categories else guess.values[: len(cells)]
            )
            guess.left_out = why_it_leaks(guess.heading, values, times)
        if at in guessed:
            check_for_leak(guess, labels, patients)
    left_out = [twin for at in guesses if guesses[at].left_out for twin in stacked.twins[at]]
    draft = Draft(
        label=header[label],
        patient=None if patient is None else table.headings[patient],
        width=None if table.has_header else len(header),
        has_sides=len(stacked.cells) > len(cells),
        classes=classes,
        columns=guesses,
        ignored=[*dict.fromkeys(filter(None, (table.headings[at] for at in left_out)))],
        horizon=None
        if hints.horizon is None
        else Horizon(
            hints.horizon,
            None if follow_up is None else table.headings[follow_up],
            dict(pairs("unit", options.unit)),
        ),
    )
    _require_fields(draft, [header[at] for at in stacked.twins])
    return draft


def _follow_up_column(
    hints: Hints, names: ColumnNames, free: list[int], classes: int
) -> int | None:
    if hints.horizon is None:
        if hints.months or hints.followed_up:
            message = "--months and --followed-up need --horizon, such as --horizon 60 for 5 years."
            raise refusal("bad_option", message, "horizon")
        return None
    if classes > 2:
        message = "A horizon needs two classes. Join the kinds of event with --class VALUE=CLASS."
        raise refusal("bad_option", message, "class")
    if hints.months:
        return _column("--months", hints.months, names)
    return find_follow_up(names, free, hints.followed_up)


def _cells(table: InputTable) -> pl.DataFrame:
    """Without the rows that do not line up with the header, which training will name."""
    chunks = [rows.cells.remove(pl.int_range(pl.len()).is_in([*rows.faults])) for rows in table]
    if not chunks:
        raise refusal("no_rows", "The file has a header, but no rows under it.")
    return pl.concat(chunks)


def _without_codes(texts: pl.Series, codes: set[str]) -> tuple[pl.Series, list[str]]:
    """The column without what --missing names, and those of its cells."""
    gaps = sorted(t for t in texts.drop_nulls().unique() if code_key(t) in codes) if codes else []
    return texts.replace(gaps, None) if gaps else texts, gaps


def _columns(option: str, name: str, names: ColumnNames) -> list[int]:
    header = names.headings
    if not (columns := names.columns(name)):
        listed = ", ".join(f"'{shown(heading)}'" for heading in header[:60])
        message = f"{option} names no column. Give a number from 1 to {len(header)}, or: {listed}."
        raise refusal("unknown_column", message)
    return columns


def _column(option: str, name: str, names: ColumnNames) -> int:
    column, header = _columns(option, name, names)[0], names.headings
    if not key(header[column]) or header.count(header[column]) > 1:
        raise refusal("duplicate_column", f"The column of {option} needs a heading of its own.")
    return column


def _patient(
    names: ColumnNames, cells: pl.DataFrame, guesses: dict[int, Guess], guessed: list[int]
) -> int | None:
    """By the file's own rows, since with a row for each side every id would repeat."""
    headed = [at for at in guessed if key(names.headings[at])]
    measurements = {
        at: guess.values[: len(cells)]
        for at, guess in guesses.items()
        if guess.limits and guess.values is not None
    }
    candidates = [
        Candidate(at, names.name(at), _as_ids(cells[:, at]), guesses[at]) for at in headed
    ]
    return find_patient(candidates, measurements)


def _as_ids(cells: pl.Series) -> pl.Series:
    """As the reader will take them: 17_OD and 17_OS are one patient."""
    paired = without_sides(cells, SideWords([]))
    return cells.replace(paired) if paired else cells


def _check_for_names(guess: Guess, texts: pl.Series, patients: pl.Series) -> None:
    """Leaves out a field that is the patient in another form."""
    could_be_id = bool(guess.categories) or (
        _PATIENTS_WHO_SHARE_A_NUMBER <= texts.n_unique() == patients.n_unique() < len(patients) / 2
        and not texts.str.contains(r"[.,]").any()
    )
    if could_be_id and not guess.left_out and goes_one_to_one(texts, patients):
        guess.left_out = "goes one to one with the patient, as a name does"


def _require_fields(draft: Draft, header: list[str]) -> None:
    keys = [key(heading) for heading in header]
    for guess in draft.fields.values():
        if keys.count(key(guess.heading)) > 1:
            message = f"Two columns are headed '{shown(guess.heading)}'. Rename one."
            raise refusal("duplicate_column", message)
    if not draft.fields:
        reasons = [
            Fault(shown(guess.heading), "left_out", f"It {guess.left_out}.")
            for guess in draft.columns.values()
        ]
        message = "No column can be a field. Name one that should be with --keep."
        raise InputError([Fault(None, "no_fields", message), *reasons])
