"""Names that a caller misspelt, with the ones that were probably meant."""

import difflib
from collections.abc import Collection, Iterable
from itertools import islice

from models.errors import Fault
from models.tasks.field import fold

_MOST_NAMED = 64
_LONGEST_SHOWN = 64
_MOST_LISTED = 10


class KnownNames:
    """Make one for each batch. Finding a nearest name is slow, so it does that only so often."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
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
        by_fold = {fold(known): known for known in self._known}
        if nearest := difflib.get_close_matches(fold(name), by_fold, n=1):
            return f"Did you mean '{by_fold[nearest[0]]}'?"
        if len(self._known) <= _MOST_LISTED:
            return f"Use: {', '.join(self._known)}."
        return "The task's definition lists its fields."
