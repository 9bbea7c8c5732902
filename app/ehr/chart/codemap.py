"""Loads the map from a record system's codes to fields, values and sides, with a site's own."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import StrictFloat, StringConstraints

from app.ehr.chart import units
from models.errors import DefinitionError, Fault
from models.identity import Side
from models.record import Record
from models.store.catalog import Catalog
from models.tasks.field import Field
from models.tasks.task import Task

SHIPPED_MAP = Path(__file__).with_name("codes.toml")
# A name, not an address: it is the same at every site, and .invalid can never resolve.
CANONICAL = "http://clinfer.invalid/fhir"

T = TypeVar("T")
System = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$")]
Token = Annotated[str, StringConstraints(pattern=r"^\S+( \S+)*$")]
ByCode = dict[System, dict[Token, T]]
Code = tuple[str, str]
"""A code's system, which may be empty, and the code."""


class Meaning(Record):
    """What a result's code says."""

    field: str
    side: Side | None = None
    loss: Literal["negative", "positive"] | None = None
    unit: str | None = None
    """The UCUM code of a number that comes with no unit at all."""
    use: bool = True
    any_organ: bool = False
    """The code is used for every organ, so a result counts only if its site names the task's."""


class BodySite(Record):
    side: Side | None = None
    """None for a site that is the same on either side, such as "eye"."""
    organ: str | None = None


class CodeMap(Record):
    format: Literal[1] = 1
    signed_fields: list[str] = []
    lesion_tasks: list[str] = []
    related_fields: dict[str, str] = {}
    organs: dict[str, Token] = {}
    organ_words: dict[Token, list[Token]] = {}
    field_words: dict[str, list[Token]] = {}
    unit_texts: dict[str, str] = {}
    codes: ByCode[Meaning] = {}
    values: dict[str, ByCode[str | StrictFloat]] = {}
    sites: ByCode[BodySite] = {}

    def bearing_on(self, task: Task) -> set[str]:
        """The task's own fields, and those that can show one of them to be out of date."""
        names = {field.name for field in task.inputs}
        return names | {name for name, other in self.related_fields.items() if other in names}

    def meanings_for(self, task: Task) -> ByCode[Meaning]:
        """The map's codes, and the task's own field names as codes."""
        by_name = {field.name: Meaning(field=field.name, loss="negative") for field in task.inputs}
        return self.codes | {own_system(task.name): by_name}

    def asked_for(self, task: Task) -> dict[Code, Meaning]:
        """The codes of the results that bear on the task."""
        names = self.bearing_on(task)
        return {
            (system, code): meaning
            for system, meanings in self.meanings_for(task).items()
            for code, meaning in meanings.items()
            if meaning.use and meaning.field in names
        }

    def unit_spelt(self, text: str) -> str:
        """The UCUM code that a unit in words stands for, or "" if it is not known."""
        return self.unit_texts.get(text) or self._folded_unit_texts.get(_folded_unit(text), "")

    @cached_property
    def _folded_unit_texts(self) -> dict[str, str]:
        return {_folded_unit(text): unit for text, unit in self.unit_texts.items()}


def _folded_unit(text: str) -> str:
    return "".join(text.casefold().replace(".", "").split())


def own_system(task: str) -> str:
    """The code system in which a task's own names are codes."""
    return f"{CANONICAL}/CodeSystem/{task}"


def look_up(table: ByCode[T], codes: Iterable[Code]) -> list[T]:
    """The entry of each code that has one."""
    return [table[system][code] for system, code in codes if code in table.get(system, ())]


def load_code_map(path: Path | None, catalog: Catalog) -> CodeMap:
    shipped = CodeMap.from_toml(SHIPPED_MAP, "code map")
    if path is None:
        return shipped
    site = CodeMap.from_toml(path, "code map")
    merged = CodeMap(
        signed_fields=shipped.signed_fields + site.signed_fields,
        lesion_tasks=shipped.lesion_tasks + site.lesion_tasks,
        related_fields=shipped.related_fields | site.related_fields,
        organs=shipped.organs | site.organs,
        organ_words=_joined(shipped.organ_words, site.organ_words),
        field_words=_joined(shipped.field_words, site.field_words),
        unit_texts=shipped.unit_texts | site.unit_texts,
        codes=_merged(shipped.codes, site.codes),
        values={
            field: _merged(shipped.values.get(field, {}), site.values.get(field, {}))
            for field in shipped.values | site.values
        },
        sites=_merged(shipped.sites, site.sites),
    )
    if problems := [*mistakes(site, merged, catalog), *_contradictions(site, shipped)]:
        raise DefinitionError("\n".join([f"{path} is not a valid code map:", *problems]))
    return merged


def _merged(first: ByCode[T], second: ByCode[T]) -> ByCode[T]:
    return {system: first.get(system, {}) | second.get(system, {}) for system in first | second}


def _joined(first: dict[str, list[str]], second: dict[str, list[str]]) -> dict[str, list[str]]:
    return {key: first.get(key, []) + second.get(key, []) for key in first | second}


def _entries(table: ByCode[T]) -> dict[str, T]:
    return {f"{system}|{code}": it for system, codes in table.items() for code, it in codes.items()}


def mistakes(part: CodeMap, whole: CodeMap, catalog: Catalog) -> Iterator[str]:
    """What `part` of a map says that no task could use."""
    fields = {field.name: field for task in catalog.tasks.values() for field in task.inputs}
    for task in part.organs.keys() - catalog.tasks.keys():
        yield f"organs: there is no task '{task}'. Use one of: {', '.join(catalog.tasks)}."
    for task in set(part.lesion_tasks) - catalog.tasks.keys():
        yield f"lesion_tasks: there is no task '{task}'."
    named = [*part.signed_fields, *part.values, *(m.field for m in _entries(part.codes).values())]
    named += [*part.related_fields, *part.related_fields.values(), *part.field_words]
    for name in sorted(set(named) - fields.keys()):
        yield f"No task has a field '{name}'. GET /tasks lists the fields."
    for code, meaning in _entries(part.codes).items():
        if meaning.loss and meaning.field not in whole.signed_fields:
            yield f"{code}: `loss` is only for {', '.join(whole.signed_fields)}."
        field = fields.get(meaning.field)
        if field and field.bands:
            if meaning.unit and not field.bands_in(meaning.unit):
                yield f"{code}: `unit` must be {' or '.join(field.band_units)}."
        elif field and meaning.unit and units.factor(meaning.unit, field) is None:
            yield f"{code}: `unit` must be {units.accepted(field)}."
    for name in part.values.keys() & fields.keys():
        for code, value in _entries(part.values[name]).items():
            if not _is_value(fields[name], value):
                yield f"{code}: '{value}' is not a value of {name}."
    for text, unit in part.unit_texts.items():
        if all(units.factor(unit, field) is None for field in fields.values()):
            yield f"unit_texts: '{text}' must stand for the UCUM code of a field's unit."
    for code, site in _entries(part.sites).items():
        if site.organ and site.organ not in whole.organs.values():
            yield f"{code}: `organ` must be one of: {', '.join(whole.organs.values())}."
    for organ in part.organ_words.keys() - whole.organs.values():
        yield f"organ_words: '{organ}' must be one of: {', '.join(whole.organs.values())}."


def _is_value(field: Field, value: str | float) -> bool:
    return bool(str(value).strip()) and not isinstance(field.parse(value), Fault)


def _contradictions(site: CodeMap, shipped: CodeMap) -> Iterator[str]:
    """A standard code means the same at every site: the device's average RNFL above all.

    A site may narrow a general code, to one side or to a field of a task of its own.
    """
    standard = _entries(shipped.codes)
    standard_fields = {meaning.field for meaning in standard.values()}
    for code, meaning in _entries(site.codes).items():
        if not (known := standard.get(code)):
            continue
        if known.side:
            if meaning.field != known.field or (meaning.use and meaning.side != known.side):
                yield (
                    f'{code} is a standard code: give it field = "{known.field}" and '
                    f'side = "{known.side}".'
                )
        elif meaning.field != known.field and meaning.field in standard_fields:
            yield f'{code} is a standard code: give it field = "{known.field}".'
    standard_sites = _entries(shipped.sites)
    for code, place in _entries(site.sites).items():
        side = standard_sites.get(code, place).side
        if side and place.side != side:
            yield f"{code} is a standard site on the {side}, and needs no map."
    for system in site.codes:
        if system.startswith(CANONICAL):
            yield f"{system} is clinfer's own, and needs no map."
