"""Holds which column is which field or role, and whose side it is."""

from dataclasses import dataclass, field

import polars as pl

from models.errors import Fault
from models.identity import Side
from models.tables.columns.naming import ColumnNames
from models.tables.sides import SideWords


@dataclass(frozen=True)
class Match:
    column: int
    """From 0."""
    name: str
    """A field's, or a role's."""
    side: Side | None = None
    is_told: bool = False
    """By an option or the task file."""
    is_shared: bool = False
    """The user has said that it is both sides'."""
    is_guess: bool = False
    """A patient that will do for keeping rows together, and is never stored."""


@dataclass
class Matching:
    fields: list[Match] = field(default_factory=list)
    roles: list[Match] = field(default_factory=list)
    ignored: set[int] = field(default_factory=set)
    other_side: list[Match] = field(default_factory=list)
    """Left unread, because the options match only one side's columns."""
    questions: list[Fault] = field(default_factory=list)
    """What must be settled before the file is read."""

    @property
    def sides(self) -> list[Side | None]:
        """Those that have columns of their own, in the file's order, or else only None."""
        matches = sorted(self.fields or self.roles, key=lambda match: match.column)
        return [*dict.fromkeys(match.side for match in matches if match.side)] or [None]

    @property
    def taken(self) -> set[int]:
        return {match.column for match in (*self.fields, *self.roles)} | self.ignored

    def fields_of(self, side: Side | None) -> dict[str, Match]:
        return _of_side(self.fields, side)

    def roles_of(self, side: Side | None) -> dict[str, Match]:
        return _of_side(self.roles, side)

    def role(self, name: str) -> Match | None:
        return next((match for match in self.roles if match.name == name), None)


def _of_side(matches: list[Match], side: Side | None) -> dict[str, Match]:
    return {match.name: match for match in reversed(matches) if match.side in (None, side)}


@dataclass(frozen=True)
class TableColumns:
    """What is known of a table's columns before they are matched."""

    names: ColumnNames
    tiers: list[tuple[str, ...]]
    sample: pl.DataFrame
    """The first rows, or all of a labelled file's."""
    side_words: SideWords

    def side_of(self, column: int) -> Side | None:
        return self.side_words.split(self.names.headings[column])[1]
