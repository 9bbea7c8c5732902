"""What was left out of a record, and why. A note names resources and fields, never a value."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.ehr.chart.dates import When
from models.errors import Fault

_MOST_NAMED = 20
_WITHDRAWN = ("cancelled", "entered-in-error")


class Source(NamedTuple):
    path: str
    """Its place in the request, as FHIRPath."""
    name: str
    """`Type/id`, or the path if it has no id that is safe to show."""
    reference: str | None

    def part(self, step: str) -> "Source":
        return Source(f"{self.path}.{step}", self.name, self.reference)

    def fault(self, code: str, message: str) -> Fault:
        return Fault(self.path, code, f"{self.name}: {message}")


class Reason(NamedTuple):
    code: str
    message: str
    routine: bool = False
    """Any record has these, and they cost the answer nothing."""


class Skip(NamedTuple):
    """A result that was not used, though it may be true of the patient."""

    reason: Reason
    source: Source
    field: str
    side: str | None
    """None if it may be of either."""
    when: When | None
    old: bool = False
    """It is past the age limit."""
    structures: frozenset[str] = frozenset()


@dataclass(slots=True)
class Note:
    reason: Reason
    field: str | None
    side: str | None
    sources: list[Source]

    def text(self, most_named: int = _MOST_NAMED) -> str:
        names = list(dict.fromkeys(source.name for source in self.sources))
        more = f" and {len(names) - most_named:,} more" if len(names) > most_named else ""
        about = f" ({self.field})" if self.field else ""
        where = f"{', '.join(names[:most_named])}{more}{about}: " if names else ""
        return where + self.reason.message


@dataclass(slots=True)
class Notes:
    """One note for each reason, field and side, so that a long record gives a short report."""

    _found: dict[tuple[Reason, str | None, str | None], list[Source]] = field(default_factory=dict)
    skips: list[Skip] = field(default_factory=list)

    def add(
        self, reason: Reason, *sources: Source, field: str | None = None, side: str | None = None
    ) -> None:
        self._found.setdefault((reason, field, side), []).extend(sources)

    def skip(self, skip: Skip, status: str | None = None) -> None:
        """`status` is that of its resource. A result that was withdrawn casts no doubt."""
        self.add(skip.reason, skip.source, field=skip.field, side=skip.side)
        if status not in _WITHDRAWN:
            self.skips.append(skip)

    def listed(self) -> list[Note]:
        notes = [Note(*key, sources) for key, sources in self._found.items()]
        return sorted(notes, key=lambda note: note.reason.routine)
