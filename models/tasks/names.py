"""Names that a caller misspelt, with the ones that were probably meant."""

from collections.abc import Collection, Iterable
from itertools import islice

from models.errors import Fault
from models.tasks.field import Field
from models.tasks.spelling import is_slip, key, why_not, words

_MOST_NAMED = 64
_LONGEST_SHOWN = 64
_MOST_LISTED = 16


class KnownNames:
    """Make one for each batch. Finding a nearest name is slow, so it does that only so often."""

    def __init__(self, known: Collection[str], fields: Collection[Field] = ()) -> None:
        """`fields` know their aliases and false friends."""
        self._known, self._fields = known, fields
        self._advised: dict[str, Fault] = {}

    def faults(self, sent: Iterable[str]) -> list[Fault]:
        unknown = (name for name in sent if name not in self._known)
        faults = [self._fault(name[:_LONGEST_SHOWN]) for name in islice(unknown, _MOST_NAMED)]
        if next(unknown, None) is not None:
            faults.append(Fault(None, "unknown_field", "There are more unknown fields than these."))
        return faults

    def _fault(self, name: str) -> Fault:
        if name not in self._advised:
            if len(self._advised) >= _MOST_NAMED:
                return Fault(name, "unknown_field", "Unknown field.")
            self._advised[name] = Fault(
                name, "unknown_field", f"Unknown field. {self._advice(name)}"
            )
        return self._advised[name]

    def _advice(self, name: str) -> str:
        """Other words may mean another measurement, so only a slip or an alias gets a name."""
        spellings = {known: known for known in self._known}
        spellings |= {alias: f.name for f in self._fields for alias in (f.label, *f.aliases)}
        typed, typed_words = key(name), words(name)
        meant = {
            known
            for spelling, known in spellings.items()
            if is_slip(typed, key(spelling)) or typed_words == words(spelling)
        }
        if len(meant) == 1:
            return f"Did you mean '{meant.pop()}'?"
        for field in self._fields:
            if reason := why_not(name, field):
                return f"It is not {field.name}. {reason}"
        if len(self._known) <= _MOST_LISTED:
            return f"Use: {', '.join(self._known)}."
        return "The task's definition lists its fields."
