"""Keeps track of what was left out of a chart, and why. A note never holds a patient's value."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.ehr.chart.dates import When
from app.ehr.chart.places import Lesion
from models.errors import Fault

_MOST_NAMED = 20


class ReadFrom(NamedTuple):
    """Where in a request something was read."""

    path: str
    name: str
    """What a person can look it up by, or the path if it has no id that is safe to show."""
    reference: str | None

    def part(self, step: str) -> "ReadFrom":
        return ReadFrom(f"{self.path}.{step}", self.name, self.reference)

    def fault(self, code: str, message: str) -> Fault:
        return Fault(self.path, code, f"{self.name}: {message}")


class Reason(NamedTuple):
    code: str
    message: str
    routine: bool = False
    """Any chart has these, and they cost the answer nothing."""


class Skip(NamedTuple):
    """A result that was not used, though it may be true of the patient."""

    reason: Reason
    origin: ReadFrom
    field: str
    side: str | None
    """None if it may be of either."""
    when: When | None
    old: bool = False
    """It is past the age limit."""
    lesions: frozenset[Lesion] = frozenset()
    bears_on: str | None = None
    """If the task has no such field: the one that it can show to be out of date."""


class Lookalike(NamedTuple):
    """A result of the task's organ whose code is not known, and whose value would fit a field."""

    origin: ReadFrom
    fields: list[str]
    side: str | None
    when: When | None


@dataclass(slots=True)
class Note:
    reason: Reason
    field: str | None
    side: str | None
    origins: list[ReadFrom]

    def text(self, most_named: int = _MOST_NAMED) -> str:
        names = list(dict.fromkeys(origin.name for origin in self.origins))
        more = f" and {len(names) - most_named:,} more" if len(names) > most_named else ""
        about = f" ({self.field})" if self.field else ""
        where = f"{', '.join(names[:most_named])}{more}{about}: " if names else ""
        return where + self.reason.message


@dataclass(slots=True)
class Notes:
    """One note for each reason, field and side, so that a long chart gives a short report."""

    skips: list[Skip] = field(default_factory=list)
    lookalikes: list[Lookalike] = field(default_factory=list)
    withheld: list[ReadFrom] = field(default_factory=list)
    """Where the record system said that it held results back."""
    _origins: dict[tuple[Reason, str | None, str | None], list[ReadFrom]] = field(
        default_factory=dict
    )

    def add(
        self, reason: Reason, *origins: ReadFrom, field: str | None = None, side: str | None = None
    ) -> None:
        self._origins.setdefault((reason, field, side), []).extend(origins)

    def skip(self, skip: Skip, withdrawn: bool = False) -> None:
        """A result that was withdrawn is reported, but casts no doubt on the answer."""
        self.add(skip.reason, skip.origin, field=skip.field, side=skip.side)
        if not withdrawn:
            self.skips.append(skip)

    def listed(self) -> list[Note]:
        notes = [Note(*key, origins) for key, origins in self._origins.items()]
        return sorted(notes, key=lambda note: note.reason.routine)
