"""The map from a record's codes to fields, values and sides: the shipped one, plus a site's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import StrictFloat, StringConstraints

from app.ehr.chart import units
from app.ehr.fhir import terms
from app.ehr.fhir.reading.shapes import Coding
from models.errors import DefinitionError, Fault
from models.record import Record
from models.store.catalog import Catalog
from models.tasks.field import Field
from models.tasks.task import Task

SHIPPED_MAP = Path(__file__).with_name("codes.toml")

T = TypeVar("T")
Side = Literal["right", "left"]
System = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$")]
Token = Annotated[str, StringConstraints(pattern=r"^\S+( \S+)*$")]
ByCode = dict[System, dict[Token, T]]


class Meaning(Record):
    """What an Observation's code says."""

    field: str
    side: Side | None = None
    loss: Literal["negative", "positive"] | None = None
    unit: str | None = None
    """The UCUM code of a number that comes with no unit at all."""
    use: bool = True


class Site(Record):
    side: Side
    organ: str | None = None


class CodeMap(Record):
    format: Literal[1] = 1
    signed_fields: list[str] = []
    lesion_tasks: list[str] = []
    related_fields: dict[str, str] = {}
    organs: dict[str, Token] = {}
    unit_texts: dict[str, str] = {}
    codes: ByCode[Meaning] = {}
    values: dict[str, ByCode[str | StrictFloat]] = {}
    sites: ByCode[Site] = {}

    def bearing_on(self, task: Task) -> set[str]:
        """The task's own fields, and those that can show one of them to be out of date."""
        names = {field.name for field in task.inputs}
        return names | {name for name, other in self.related_fields.items() if other in names}


def look_up(table: ByCode[T], codings: list[Coding]) -> list[T]:
    """The entry of each coding that has one."""
    return [
        codes[code]
        for coding in codings
        if (codes := table.get(coding.get("system", ""))) and (code := coding.get("code")) in codes
    ]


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
    named += [*part.related_fields, *part.related_fields.values()]
    for name in sorted(set(named) - fields.keys()):
        yield f"No task has a field '{name}'. GET /tasks lists the fields."
    for code, meaning in _entries(part.codes).items():
        if meaning.loss and meaning.field not in whole.signed_fields:
            yield f"{code}: `loss` is only for {', '.join(whole.signed_fields)}."
        field = fields.get(meaning.field)
        if field and meaning.unit and units.factor(meaning.unit, field) is None:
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


def _is_value(field: Field, value: str | float) -> bool:
    return bool(str(value).strip()) and not isinstance(field.parse(value), Fault)


def _contradictions(site: CodeMap, shipped: CodeMap) -> Iterator[str]:
    """A standard code means the same at every site: the device's average RNFL above all."""
    standard = _entries(shipped.codes)
    for code, meaning in _entries(site.codes).items():
        if (known := standard.get(code)) and (
            meaning.field != known.field or (meaning.use and meaning.side != known.side)
        ):
            side = f'side = "{known.side}"' if known.side else "no side"
            yield f'{code} is a standard code: give it field = "{known.field}" and {side}.'
    sites = _entries(shipped.sites)
    for code, place in _entries(site.sites).items():
        if sites.get(code, place) != place:
            yield f"{code} is a standard site, and needs no map."
    for system in site.codes:
        if system.startswith(terms.CANONICAL):
            yield f"{system} is clinfer's own, and needs no map."
