"""Accounts for the rows of a labelled file that have faults: by cause, and by class."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from models.errors import Fault, InputError
from models.record import Ints
from models.tables.cases import CaseReader, CaseRows
from models.tables.cells.codes import NO_CLASS
from models.tables.columns.roles import ROLES
from models.tables.report import counted

_MOST_NAMED = 40


@dataclass
class _Kind:
    """The rows that have one fault in one cell, which one option or edit will mend."""

    first: Fault
    rows: int = 0


class FaultyRows:
    def __init__(self, reader: CaseReader) -> None:
        self._reader = reader
        self._kinds: dict[tuple[int | None, str, str | None], _Kind] = {}
        self._causes: Counter[tuple[str | None, str]] = Counter()
        self._labels: Counter[int] = Counter()

    def __len__(self) -> int:
        return self._labels.total()

    def add(self, cases: CaseRows, labels: Ints) -> None:
        for at in sorted(cases.checked.faults):
            faults = self._reader.faults(cases, at)
            self._causes[faults[0].field, faults[0].code] += 1
            self._labels[max(int(labels[at]), NO_CLASS)] += 1
            for fault in faults:
                # Only a word needs an option of its own. Numbers past a limit are all of a kind.
                column = fault.option and fault.column
                text = cases.rows.cells[at, column - 1] if column else None
                kind = (fault.column, fault.code, (text or "").strip().casefold())
                self._kinds.setdefault(kind, _Kind(fault)).rows += 1

    def refusal(self, labels: Ints) -> InputError:
        """`labels` has every row's class, and a negative number for one that would not be used."""
        summary = f"{len(self):,} of {len(labels):,} rows have faults. Mend them"
        if (labels >= 0).any():
            summary += ", or leave them out with --skip-bad-rows. By class, that would give: "
            summary += self._by_class(labels)
        else:
            summary += "."
        commonest = sorted(self._kinds.values(), key=lambda kind: -kind.rows)
        faults = [Fault(None, "bad_rows", summary), *map(self._named, commonest[:_MOST_NAMED])]
        if more := len(commonest[_MOST_NAMED:]):
            faults.append(Fault(None, "bad_rows", f"And {counted(more, 'rarer fault')}."))
        return InputError(faults)

    def _named(self, kind: _Kind) -> Fault:
        fault, names = kind.first, self._reader.plan.names
        alike = f" and {kind.rows - 1:,} like it" * (kind.rows > 1)
        column = f"Column '{names.shown(fault.column - 1)}': " if fault.column else ""
        return Fault(None, fault.code, f"Row {fault.row}{alike}: {column}{fault.message}")

    def notes(self, labels: Ints) -> list[str]:
        """For a model's card, so with no cell's text."""
        places = {field.name: f" in “{field.label}”" for field in self._reader.task.inputs}
        places |= {role: f" in the {role}" for role in ROLES if role not in places}
        causes = [
            f"{counted(count, 'row')} with a fault{places.get(name or '', '')}: "
            f"{code.replace('_', ' ')}."
            for (name, code), count in self._causes.items()
        ]
        return [*causes, f"By class: {self._by_class(labels)}"] if causes else []

    def _by_class(self, labels: Ints) -> str:
        dropped = np.array([*self._labels.elements()], dtype=np.intp)
        return lost_by_class(self._reader.task.classes, dropped, labels[labels >= 0])


def lost_by_class(classes: list[str], dropped: Ints, kept: Ints) -> str:
    """Takes rows' labels. Losses are seldom even: a result of <0.5 is mostly a healthy one."""
    counts = (np.bincount(rows[rows >= 0], minlength=len(classes)) for rows in (dropped, kept))
    parts = [
        f"{name} {lost:,} dropped and {left:,} kept ({lost / (lost + left):.0%} lost)"
        for name, lost, left in zip(classes, *counts, strict=True)
        if lost or left
    ]
    if unlabelled := (dropped < 0).sum():
        parts.append(f"{unlabelled:,} dropped with no known class")
    return f"{'; '.join(parts)}."
