"""The one validation of cases, whichever route or file they come from.

`Field.parse` reads a single value. The limits and the rules between fields are then checked on
the whole matrix at once.
"""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from models.errors import Fault
from models.record import Floats, Mask, as_rows
from models.tasks.names import KnownNames
from models.tasks.task import Task

_PACKED_ZERO, _PACKED_ONE = struct.pack("d", 0), struct.pack("d", 1)

Features = Mapping[str, object]
FaultsByRow = dict[int, list[Fault]]


@dataclass(slots=True)
class Checked:
    values: Floats
    """(cases, fields), NaN where missing. A row that has faults must not be scored."""
    given: Floats
    """(cases, task.inputs): the same before parts were averaged and qualified values scored."""
    faults: FaultsByRow

    @property
    def valid(self) -> Mask:
        valid = np.ones(len(self.values), dtype=bool)
        valid[list(self.faults)] = False
        return valid

    def valid_chunks(self, size: int) -> list[tuple[Floats, Floats]]:
        """`values` and `given` of the rows that have no faults. With none, one empty chunk."""
        values, given = self.values, self.given
        if self.faults:
            values, given = values[valid := self.valid], given[valid]
        if len(values) <= size:
            return [(values, given)]
        starts = range(0, len(values), size)
        return [(values[at : at + size], given[at : at + size]) for at in starts]


class Validator:
    def __init__(self, task: Task) -> None:
        self.task = task
        self._names = task.input_names
        self._blank: dict[str, object] = dict.fromkeys(self._names, math.nan)
        self._pack = struct.Struct(f"{len(self._names)}d").pack
        self._position = {name: index for index, name in enumerate(self._names)}
        self._all_numbers = not any(field.categories for field in task.inputs)
        self._low, self._high = as_rows(*zip(*(f.limits for f in task.inputs), strict=True))
        self._whole = np.flatnonzero([field.whole for field in task.inputs])
        self._qualified = [
            (column, code, cast(float, field.parse(qualified.scored_as)))
            for column, field in enumerate(task.inputs)
            for code, qualified in field.qualified_by_code.items()
        ]
        self._needed = task.positions(task.used(task.needs_one_of))
        self._gaps_always_allowed = len(task.fields) - task.min_fields
        if self._needed:
            self._gaps_always_allowed = min(self._gaps_always_allowed, len(self._needed) - 1)
        self._means = [
            (index, [self._position[part] for part in field.mean_of])
            for index, field in enumerate(task.fields)
            if field.mean_of
        ]

    def read(self, cases: Sequence[Features]) -> Checked:
        """Validate cases that are given as a value by name."""
        faults: FaultsByRow = {}
        names = KnownNames(self._names, self.task.inputs)
        rows = [
            self._numbers_as_sent(features) or self._parse(features, names, row, faults)
            for row, features in enumerate(cases)
        ]
        inputs = np.frombuffer(bytearray().join(rows)).reshape(-1, len(self._names))
        return self.check(inputs, faults)

    def _numbers_as_sent(self, features: Features) -> bytes | None:
        """The packed row of a case that needs no parsing, which most of a numeric task's are."""
        if not self._all_numbers:
            return None
        numbers = {**self._blank, **features}.values()
        try:
            try:
                row = self._pack(*numbers)
            except struct.error:
                row = self._pack(*[math.nan if number is None else number for number in numbers])
        except struct.error:  # An unknown name, text, or an integer too long for a float.
            return None
        # False and True are packed as 0 and 1, and looking for those is quicker than for types.
        may_be_boolean = row.find(_PACKED_ZERO) >= 0 or row.find(_PACKED_ONE) >= 0
        return None if may_be_boolean and bool in map(type, numbers) else row

    def _parse(self, features: Features, names: KnownNames, row: int, faults: FaultsByRow) -> bytes:
        numbers = self._blank.copy()
        case_faults = [] if features.keys() <= numbers.keys() else names.faults(features)
        for field in self.task.inputs:
            number = field.parse(features.get(field.name))
            if isinstance(number, Fault):
                case_faults.append(number)
            else:
                numbers[field.name] = number
        if case_faults:
            faults[row] = case_faults
        return self._pack(*numbers.values())

    def check(self, inputs: Floats, faults: FaultsByRow, require_enough: bool = True) -> Checked:
        """Validate a (cases, task.inputs) matrix of parsed values, adding to `faults`.

        A value that could not be parsed is NaN, with its fault already in `faults`. Training
        passes `require_enough=False`, since it can learn from a row too sparse to score.
        """
        given, inputs = inputs, self._as_scored(inputs)
        refused = (inputs < self._low) | (inputs > self._high)
        if len(self._whole):
            whole = inputs[:, self._whole]
            refused[:, self._whole] |= np.floor(whole) < whole
        if np.count_nonzero(refused):
            for row, column in np.argwhere(refused).tolist():
                fault = self.task.inputs[column].refusal(inputs[row, column])
                faults.setdefault(row, []).append(fault)
            inputs, given = np.where(refused, np.nan, inputs), np.where(refused, np.nan, given)
        sent = ~np.isnan(inputs)
        # A value that was refused was still sent: its case is not also short of fields.
        for row, case_faults in faults.items():
            named = [fault.field for fault in case_faults if fault.field in self._position]
            sent[row, [self._position[name] for name in named]] = True
        if self._means or self.task.unused:
            inputs, sent = self._average_parts(inputs, sent, faults)
        # With so few gaps in all, no row can be short.
        has_plenty = sent.size - np.count_nonzero(sent) <= self._gaps_always_allowed
        if require_enough and not has_plenty:
            for row in (~self.scorable(sent)).nonzero()[0].tolist():
                faults.setdefault(row, []).append(self._too_few())
        return Checked(inputs, given, faults)

    def _as_scored(self, inputs: Floats) -> Floats:
        """With each qualified value as the one that the model gets."""
        if self._qualified:
            inputs = inputs.copy()
            for column, code, scored_as in self._qualified:
                inputs[inputs[:, column] == code, column] = scored_as
        return inputs

    def scorable(self, present: Mask) -> Mask:
        """Which rows of a (cases, fields) mask have enough fields to mean anything."""
        enough: Mask = present.sum(axis=1) >= self.task.min_fields
        if self._needed:
            enough &= present[:, self._needed].any(axis=1)
        return enough

    def _average_parts(
        self, inputs: Floats, sent: Mask, faults: FaultsByRow
    ) -> tuple[Floats, Mask]:
        """From the columns of `task.inputs` to those of `task.fields`."""
        count = len(self.task.fields)
        values, present = inputs[:, :count].copy(), sent[:, :count].copy()
        for column, parts in self._means:
            if not (some := sent[:, parts].any(axis=1)).any():
                continue
            field = self.task.fields[column]
            advice = f"Give either {field.name} or all of {', '.join(field.mean_of)}"
            both = some & sent[:, column]
            partial = some & ~both & ~sent[:, parts].all(axis=1)
            for rows, fault in (
                (both, Fault(field.name, "conflicting_fields", f"{advice}, not both.")),
                (partial, Fault(field.name, "incomplete_parts", f"{advice}.")),
            ):
                for row in rows.nonzero()[0].tolist():
                    faults.setdefault(row, []).append(fault)
            values[some, column] = inputs[some][:, parts].mean(axis=1)
            present[:, column] |= some
        return values, present

    def _too_few(self) -> Fault:
        message = f"Too few fields to mean anything. Give at least {self.task.min_fields}"
        if self._needed:
            message += f", with one of: {', '.join(self.task.used(self.task.needs_one_of))}"
        if unused := [field.name for field in self.task.unused]:
            message += f". These do not count, as this model does not use them: {', '.join(unused)}"
        return Fault("features", "too_few_features", f"{message}.")
