"""What was read from a file, and what is still open, as the commands and routes show it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import ConfigDict

from models.errors import Fault
from models.identity import Side
from models.record import Record

_MOST_LISTED = 40


class Described(Record):
    model_config = ConfigDict(use_attribute_docstrings=True)


class ReadingNote(NamedTuple):
    text: str
    display: str | None = None
    """Where `text` names options or fields: the same in words for a clinician."""


class ColumnRead(Described):
    read_as: str
    """A field, or `label`, `patient`, `side`, `lesion`, `date`, `months` or `reference`."""
    side: Side | None
    number: int
    """From 1."""
    heading: str

    @property
    def target(self) -> str:
        """As --map takes it."""
        return f"{self.read_as}:{self.side}" if self.side else self.read_as


class Reading(Described):
    columns: list[ColumnRead]
    unread: list[str]
    """The headings of the other columns."""
    absent: list[str]
    """The fields that have no column."""
    hidden_rows: int
    """Rows that the sheet hides. They were read like the others."""
    skipped_rows: int
    """Sides that had no value of their own, and so are not cases."""
    notes: list[str]
    """Whatever else is worth a second look, those two counts included."""
    notes_display: list[str]
    """The same without options or fields' names, for a page."""

    def lines(self, absent_means: str = "imputed in every row") -> list[str]:
        read = [
            column.target
            if column.heading == column.target
            else f"{column.target} from '{column.heading}'"
            for column in self.columns
        ]
        lines = [f"Read: {', '.join(read)}."]
        if self.unread:
            listed = [f"'{heading}'" for heading in self.unread[:_MOST_LISTED]]
            more = len(self.unread) - len(listed)
            lines.append(f"Not read: {', '.join(listed)}{f' and {more} more' * bool(more)}.")
        if self.absent:
            lines.append(f"No column, so {absent_means}: {', '.join(self.absent)}.")
        return lines + self.notes


@dataclass
class Tally:
    rows: int = 0
    failed: int = 0
    flagged: int = 0
    flagged_case: int = 0
    """Rows with a flag that is about the case."""
    flags: Counter[str] = field(default_factory=Counter)
    classes: Counter[str] = field(default_factory=Counter)
    flagged_case_by_class: Counter[str] = field(default_factory=Counter)


class ColumnPreview(Described):
    number: int
    """From 1."""
    name: str
    """What `map`, `ignore` and `missing` can call it."""
    heading: str
    values: list[str]
    """Its first few that differ."""
    read_as: str | None
    side: Side | None
    could_be: list[str]
    """What a question says that `map` might make of it."""
    ignored: bool


class UnknownWord(Described):
    field: str
    text: str
    rows: int
    choices: list[str]
    """The field's categories, or none for a number."""


class Preview(Described):
    columns: list[ColumnPreview] = []
    """Empty while a question about the sheet, the encoding or the header is open."""
    questions: list[Fault] = []
    """The file can be scored once there are none."""
    unknown_words: list[UnknownWord] = []
    """Cells that would fail their rows, the commonest first. `value` gives each a meaning."""
    sheets: list[str] = []
    reading: Reading | None = None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
