"""Which column holds which field. A heading that may be a field's is never passed over."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches

from models.errors import Fault, InputError
from models.tables.options import ReadOptions, pairs
from models.tables.spelling import MAX_HEADING, is_unit_of, key, likeness, shown, split_unit
from models.tasks.field import Field
from models.tasks.task import Task

LABEL, PATIENT = "label", "patient"
# In order of preference.
USUAL_HEADINGS = {
    LABEL: ["label", "diagnosis", "target", "class"],
    PATIENT: [
        *("patient", "patient id", "patient no", "patient number", "mrn", "subject"),
        *("subject id", "patient code", "patient name", "pid", "id"),
    ],
}


@dataclass(frozen=True)
class Matching:
    fields: dict[str, int]
    """Each field's column."""
    label: int | None = None
    patient: int | None = None


class Headings:
    def __init__(self, task: Task, options: ReadOptions) -> None:
        self._task = task
        self._mapped = pairs("map", options.map)
        self._mapped_keys = {key(column) for column, _ in self._mapped if not column.isdigit()}
        self._ignored = options.ignore
        inputs = task.inputs
        # Later entries win: a field's own name outranks another's alias or label.
        self._fields = _unshared([(split_unit(f.label)[0], f) for f in inputs])
        self._fields |= _unshared([(name, f) for f in inputs for name in (f.label, *f.aliases)])
        self._fields |= _unshared([(f.name, f) for f in inputs])
        self._exact = {f.name: f for f in inputs}

    def knows(self, heading: str) -> bool:
        return key(heading) in self._mapped_keys or self._field_of(heading)[0] is not None

    def _field_of(self, heading: str) -> tuple[Field | None, bool]:
        """The field that a heading names, and whether any unit that it states is the field's."""
        if field := self._exact.get(heading) or self._fields.get(key(heading)):
            return field, True
        name, note = split_unit(heading)
        if note is not None and (field := self._fields.get(key(name))):
            low, high = field.limits
            is_range = key(note) in ("", key(f"{low:g}-{high:g}"))
            is_name = self._fields.get(key(note)) is field
            return field, is_range or is_name or is_unit_of(field, note)
        name, _, last = re.sub(r"[_,/]", " ", heading[:MAX_HEADING]).strip().rpartition(" ")
        field = self._fields.get(key(name))
        return (field, True) if field and is_unit_of(field, last) else (None, True)

    def match(self, header: list[str], labelled: bool) -> Matching:
        faults: list[Fault] = []
        found, free = self._as_told(header, faults)
        told = set(found)
        own = self._task.columns
        for role, heading in ((LABEL, own.label), (PATIENT, own.patient)):
            if heading and role not in told and (columns := _named(heading, header, free)):
                found[role] = columns
                free = [column for column in free if column not in columns]
        set_aside = {key(heading) for heading in own.ignore}
        unknown = []
        for column in free:
            field, same_unit = self._field_of(header[column])
            if field is None or field.name in told:
                if key(header[column]) not in set_aside:
                    unknown.append(column)
                continue
            found.setdefault(field.name, []).append(column)
            if not same_unit:
                faults.append(_other_unit(header[column], field))
        if labelled:
            found = usual_roles(header, unknown) | found
        faults += [_twice(name, header, at) for name, at in found.items() if len(at) > 1]
        taken = {column for columns in found.values() for column in columns}
        absent = absent_fields(self._task, set(found), with_parts=True)
        faults += _lookalikes([header[at] for at in unknown if at not in taken], absent)
        if labelled and PATIENT not in found:
            faults += _like_patient([header[at] for at in unknown])
        if faults:
            raise InputError(faults)
        first = {name: columns[0] for name, columns in found.items()}
        fields = {f.name: first[f.name] for f in self._task.inputs if f.name in first}
        return Matching(fields, first.get(LABEL), first.get(PATIENT))

    def _as_told(
        self, header: list[str], faults: list[Fault]
    ) -> tuple[dict[str, list[int]], list[int]]:
        """The columns that --map gives to each name, and those that no option mentions."""
        found: dict[str, list[int]] = {}
        free = list(range(len(header)))
        names = {key(f.name): f.name for f in self._task.inputs} | {LABEL: LABEL, PATIENT: PATIENT}
        for heading, target in [*self._mapped, *((heading, None) for heading in self._ignored)]:
            columns = _named(heading, header, free)
            free = [column for column in free if column not in columns]
            if not columns:
                message = f"--{'map' if target else 'ignore'} names no column, or one named before."
                faults.append(Fault(shown(heading), "unknown_column", message))
            elif target and key(target) not in names:
                message = f"--map must name one of: {', '.join(names.values())}."
                faults.append(Fault(shown(heading), "unknown_field", message))
            elif target:
                found.setdefault(names[key(target)], []).extend(columns)
        return found, free


def _unshared(spellings: list[tuple[str, Field]]) -> dict[str, Field]:
    """Each field by its keys, but for a key that two fields have."""
    owners = Counter(text for text, _ in {(key(name), field.name) for name, field in spellings})
    return {key(name): f for name, f in spellings if key(name) and owners[key(name)] == 1}


def columns_named(name: str, header: list[str]) -> list[int]:
    """The columns with exactly that heading, or else one like it, or else at that position."""
    places = list(enumerate(header))
    return (
        [at for at, heading in places if heading.strip() == name.strip()]
        or [at for at, heading in places if key(heading) == key(name)]
        or [at for at, _ in places if key(name).removeprefix("column") == str(at + 1)]
    )


def _named(name: str, header: list[str], free: list[int]) -> list[int]:
    return [column for column in columns_named(name, header) if column in free]


def usual_roles(header: list[str], free: list[int]) -> dict[str, list[int]]:
    keys = [key(heading) for heading in header]
    # In a scored file, `class` is the model's own answer.
    free = [at for at in free if keys[at] != "class" or "modelversion" not in keys]
    found = {}
    for role, headings in USUAL_HEADINGS.items():
        for heading in reversed(headings):
            if columns := [at for at in free if keys[at] == key(heading)]:
                found[role] = columns
    return found


def absent_fields(task: Task, given: set[str], with_parts: bool = False) -> list[Field]:
    """The fields that will be imputed in every row."""
    absent = [f for f in task.fields if f.name not in given]
    absent = [f for f in absent if not (f.mean_of and given.issuperset(f.mean_of))]
    wanted = {name for field in absent for name in field.mean_of} - given
    return absent + [part for part in task.parts if with_parts and part.name in wanted]


def _lookalikes(headings: list[str], absent: list[Field]) -> list[Fault]:
    faults = []
    usual = {key(heading) for headings in USUAL_HEADINGS.values() for heading in headings}
    for heading in headings:
        if key(heading) in usual or not absent:
            continue
        closeness, name = max((likeness(heading, field), field.name) for field in absent)
        if closeness:
            faults.append(_looks_like(heading, name))
    return faults


def _like_patient(headings: list[str]) -> list[Fault]:
    """If such a column were passed over, one patient could be on both sides of a fold."""
    usual = [PATIENT, "patientid"]
    return [_looks_like(h, PATIENT) for h in headings if get_close_matches(key(h), usual, 1, 0.85)]


def _looks_like(heading: str, name: str) -> Fault:
    column = shown(heading)
    message = (
        f"Looks like {name}, which has no column. If it is, use --map '{column}={name}'; "
        f"if not, --ignore '{column}'."
    )
    return Fault(column, "unknown_field", message)


def _other_unit(heading: str, field: Field) -> Fault:
    column = shown(heading)
    expected = f"is in {field.unit}" if field.unit else "has no unit"
    message = (
        f"The field {field.name} {expected}, and this heading says otherwise. Convert the values "
        f"and mend the heading or, if they are already right, use --map '{column}={field.name}'."
    )
    return Fault(column, "wrong_unit", message)


def _twice(name: str, header: list[str], columns: list[int]) -> Fault:
    listed = " and ".join(f"'{shown(header[at])}' (column {at + 1})" for at in columns[:4])
    message = f"Is given by {listed}. Keep one with --ignore, as in --ignore {columns[1] + 1}."
    return Fault(name, "duplicate_column", message)
