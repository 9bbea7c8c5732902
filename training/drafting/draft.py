"""Drafts a task from a labelled table, and keeps a note of each thing that it guessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from models.errors import Fault, InputError
from models.tables.cells.numbers import CellReader
from models.tables.columns.naming import ColumnNames
from models.tables.columns.roles import PATIENT, usual_roles
from models.tables.files.table import Table, open_table
from models.tables.options import ReadOptions, refusal
from models.tasks.field import fold
from models.tasks.spelling import key, shown
from training.drafting.columns import IDENTIFIER, Guess, guess_column, positions, spellings

MAX_CLASSES = 30
_HEALTHY = {"healthy", "normal", "benign", "control", "negative", "absent", "absence", "none"}
_NEGATIVE = _HEALTHY | {"-", "0", "no", "n", "b", "neg", "false", "alive", "survived"}
_POSITIVE = {"yes", "y", "true", "positive", "pos", "malignant", "present", "abnormal", "disease"}


@dataclass(frozen=True)
class Hints:
    """What the user knows of the table."""

    label: str
    patient: str | None = None
    positive: str | None = None
    keep: Sequence[str] = ()


@dataclass(frozen=True)
class Draft:
    label: str
    patient: str | None
    width: int | None
    """Of a table with no header."""
    classes: list[str]
    healthy: str | None
    class_note: str
    columns: list[Guess]

    @property
    def fields(self) -> list[Guess]:
        return [column for column in self.columns if not column.left_out]


def draft_task(path: Path, hints: Hints, options: ReadOptions) -> Draft:
    with path.open("rb") as file:
        table = open_table(file, options)
        cells = _cells(table)
    header, names = table.headings, ColumnNames(table.header)
    label = _column("--label", hints.label, names)
    patient = _column("--patient", hints.patient, names) if hints.patient else None
    kept = {_column("--keep", name, names) for name in hints.keep}
    ignored = {at for name in options.ignore for at in _columns("--ignore", name, names)}
    used = [at for at, heading in enumerate(header) if heading or cells[:, at].count()]
    others = [at for at in used if at not in (label, patient)]
    texts = cells[:, label].str.replace(r"^(\s*-?\d+)\.0\s*$", "$1")
    classes, healthy, class_note = _classes(texts, hints.positive)
    labels = positions(texts, classes)
    reader = CellReader([cells[:, at] for at in others], table.file.separator, options.decimal)
    guesses = {
        at: Guess(header[at], "was named by --ignore")
        if at in ignored
        else guess_column(header[at], cells[:, at], labels, reader, at in kept)
        for at in others
    }
    if patient is None and (patient := _patient(header, cells, guesses)) is not None:
        del guesses[patient]
    draft = Draft(
        header[label],
        None if patient is None else header[patient],
        None if table.has_header else len(header),
        classes,
        healthy,
        class_note,
        list(guesses.values()),
    )
    _require_fields(draft, header)
    return draft


def _cells(table: Table) -> pl.DataFrame:
    """Without the rows that do not line up with the header, which training will name."""
    chunks = [rows.cells.remove(pl.int_range(pl.len()).is_in([*rows.faults])) for rows in table]
    if not chunks:
        raise refusal("no_rows", "The file has a header, but no rows under it.")
    return pl.concat(chunks)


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


def _classes(texts: pl.Series, positive: str | None) -> tuple[list[str], str | None, str]:
    """The classes in order, the healthy one of three or more, and how they were chosen."""
    counts = spellings(texts)
    if not 2 <= len(counts) <= MAX_CLASSES:
        message = f"The label has {len(counts)} distinct value(s), and needs 2 to {MAX_CLASSES}."
        raise refusal("bad_label", f"{message} Is --label the right column?")
    names = sorted(counts, key=lambda name: (len(name) * name.isdigit(), name))
    if positive is not None:
        if len(names) > 2 or fold(positive) not in map(fold, names):
            message = f"--positive must be one of two classes. They are: {', '.join(names)}."
            raise refusal("bad_option", message)
        names.sort(key=lambda name: fold(name) == fold(positive))
        return names, None, f"'{names[1]}' is the positive class."
    if len(names) > 2:
        healthy = next((name for name in names if fold(name) in _HEALTHY), None)
        note = f"'{healthy}' is" if healthy else "None is"
        return names, healthy, f"{len(names)} classes. {note} taken to mean no disease."
    first, second = (_sounds_positive(name) for name in names)
    reason = "as the rarer" if first == second else "by the names"
    names.sort(key=lambda name: (_sounds_positive(name), -counts[name]))
    note = f"'{names[1]}' is taken to be the positive class (the disease), {reason}."
    return names, None, f"{note} If that is wrong, use --positive."


def _sounds_positive(name: str) -> int:
    negated = name.casefold().startswith(("no ", "no_", "no-", "non", "not"))
    return (fold(name) in _POSITIVE) - (negated or fold(name) in _NEGATIVE)


def _patient(header: list[str], cells: pl.DataFrame, guesses: dict[int, Guess]) -> int | None:
    """A column with a usual heading, or else the identifier that repeats, if there is one."""
    identifiers = [at for at, guess in guesses.items() if guess.left_out == IDENTIFIER]
    if named := usual_roles(header, identifiers).get(PATIENT):
        return named[0]
    repeating = [
        at
        for at in identifiers
        if key(header[at])
        and not cells[:, at].null_count()
        and len(cells) / 10 < cells[:, at].n_unique() < len(cells)
    ]
    return max(repeating, key=lambda at: cells[:, at].n_unique(), default=None)


def _require_fields(draft: Draft, header: list[str]) -> None:
    keys = [key(heading) for heading in header]
    for guess in draft.fields:
        if keys.count(key(guess.heading)) > 1:
            message = f"Two columns are headed '{shown(guess.heading)}'. Rename one."
            raise refusal("duplicate_column", message)
    if not draft.fields:
        reasons = [Fault(shown(c.heading), "left_out", f"It {c.left_out}.") for c in draft.columns]
        message = "No column can be a field. Name one that should be with --keep."
        raise InputError([Fault(None, "no_fields", message), *reasons])
