"""Which field a heading names, however it is typed."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from models.tables.template import template_heading
from models.tasks.field import Field
from models.tasks.spelling import MAX_HEADING, is_unit_of, key, split_unit
from models.tasks.task import Task


class Named(NamedTuple):
    field: Field
    has_same_unit: bool = True
    """False if the heading has a unit or note that is not the field's."""


class FieldHeadings:
    def __init__(self, task: Task, other_names: Mapping[str, str] = {}) -> None:
        """`other_names` has more headings, each with its field's name."""
        inputs = task.inputs
        self._exact = {field.name: field for field in inputs}
        others = [(h, self._exact[name]) for h, name in other_names.items() if name in self._exact]
        # Later entries win: a field's own name outranks another's alias or label.
        self._fields = _unshared(others + [(split_unit(f.label)[0], f) for f in inputs])
        self._fields |= _unshared([(template_heading(f), f) for f in inputs])
        self._fields |= _unshared([(name, f) for f in inputs for name in (f.label, *f.aliases)])
        self._fields |= _unshared([(f.name, f) for f in inputs])

    def field_of(self, heading: str) -> Named | None:
        if field := self._exact.get(heading) or self._fields.get(key(heading)):
            return Named(field)
        name, note = split_unit(heading)
        if note is not None and (field := self._fields.get(key(name))):
            low, high = field.limits
            is_range = key(note) in ("", key(f"{low:g}-{high:g}"))
            is_name = self._fields.get(key(note)) is field
            return Named(field, is_range or is_name or is_unit_of(field, note))
        name, _, last = re.sub(r"[_,/]|(?=%)", " ", heading[:MAX_HEADING]).strip().rpartition(" ")
        field = self._fields.get(key(name))
        return Named(field) if field and is_unit_of(field, last) else None


def _unshared(spellings: list[tuple[str, Field]]) -> dict[str, Field]:
    """Each field by its keys, but for a key that two fields have."""
    owners = Counter(text for text, _ in {(key(name), field.name) for name, field in spellings})
    return {key(name): f for name, f in spellings if key(name) and owners[key(name)] == 1}
