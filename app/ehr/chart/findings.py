"""One value that a record offers for one field, and how it becomes what /predict would be sent."""

from dataclasses import dataclass
from typing import cast

from app.ehr.chart import units
from app.ehr.chart.codemap import CodeMap, look_up
from app.ehr.chart.dates import When, Window
from app.ehr.chart.notes import Reason, Source
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.subjects import names_a_patient
from models.errors import Fault
from models.tasks.field import Field

_VALUE_KEYS = {key for key in shapes.Answer.__annotations__ if key.startswith("value")}

MODIFIED = Reason("modified", "Skipped: a modifier extension or rule may change its meaning.")
NO_SIDE = Reason("no_side", "Skipped: no known code says whether it is of the left or the right.")
_ABSENT = Reason("no_value", "Skipped: it has no value, or not a single number or category.")
_BOUND = Reason("comparator", "Skipped: with a comparator, it is a bound and not a measurement.")
_NO_SUBJECT = Reason("no_subject", "Skipped: its subject does not name a patient.")
_NO_DATE = Reason("no_date", "Skipped: it has no readable date of examination.")
_TOO_NEW = Reason("too_new", "Skipped: it is dated after the day that is being assessed.")


@dataclass(slots=True)
class Finding:
    field: Field
    side: str | None
    when: When
    source: Source
    element: shapes.Valued
    bare_unit: str | None = None
    """The UCUM code of a number that comes with no unit."""
    negate: bool = False
    fault: Fault | None = None
    """Why it cannot be used, though it cannot be passed over for an older value either."""
    structures: frozenset[str] = frozenset()


def why_not_current(resource: shapes.Finished, when: When | None, window: Window) -> Reason | None:
    if not names_a_patient(resource):
        return _NO_SUBJECT
    if when is None:
        return _NO_DATE
    if when.first < window.earliest:
        return Reason("too_old", f"Skipped: it is older than the limit of {window.months} months.")
    return _TOO_NEW if when.first > window.latest else None


def why_no_value(element: shapes.Valued) -> Reason | None:
    if shapes.is_modified(element):
        return MODIFIED
    if "dataAbsentReason" in element or len(_VALUE_KEYS.intersection(element)) != 1:
        return _ABSENT
    if (quantity := element.get("valueQuantity")) is not None:
        return _BOUND if "comparator" in quantity else None if "value" in quantity else _ABSENT
    concept = concept_of(element)
    return None if concept.get("coding") or concept.get("text", "0").strip() else _ABSENT


def concept_of(element: shapes.Valued) -> shapes.Concept:
    """A coded or written value, in one form. Empty for any other."""
    if "valueCodeableConcept" in element:
        return {"text": "", **element["valueCodeableConcept"]}
    if (coding := cast(shapes.Answer, element).get("valueCoding")) is not None:
        return {"coding": [coding]}
    return {"text": element["valueString"]} if "valueString" in element else {}


def value_of(finding: Finding, task: str, codes: CodeMap) -> float | str | Fault:
    """In the field's unit, or as its category's name. Limits are left to the task's validation."""
    if finding.fault:
        return finding.fault
    field, element = finding.field, finding.element
    concept, quantity = concept_of(element), element.get("valueQuantity", {})
    if codings := concept.get("coding"):
        return _coded(finding, codings, task, codes)
    plain = concept.get("text", quantity.get("value"))
    if plain is None:
        plain = cast(dict[str, float], element)[_VALUE_KEYS.intersection(element).pop()]
    number = _parsed(finding, plain)
    if isinstance(number, Fault):
        return number
    if field.categories:
        return field.shown(number)
    by = units.factor(_unit(quantity, finding, codes), field)
    if by is None:
        message = (
            f"Its unit is missing or not known for {field.name}. Send a valueQuantity whose "
            f"code is the UCUM {units.accepted(field)}."
        )
        return finding.source.fault("unknown_unit", message)
    return 0 - units.converted(number, by) if finding.negate else units.converted(number, by)


def _parsed(finding: Finding, sent: object) -> float | Fault:
    number = finding.field.parse(sent)
    if isinstance(number, Fault):
        return finding.source.fault(number.code, str(number))
    return number


def _unit(quantity: shapes.Quantity, finding: Finding, codes: CodeMap) -> str:
    """Its UCUM code, or "" if that cannot be told."""
    if "code" in quantity:
        return quantity["code"] if quantity.get("system", terms.UCUM) == terms.UCUM else ""
    if "unit" in quantity:
        return codes.unit_texts.get(quantity["unit"], "")
    return finding.bare_unit or units.UNITY


def _coded(
    finding: Finding, codings: list[shapes.Coding], task: str, codes: CodeMap
) -> float | str | Fault:
    field, own = finding.field, terms.code_system(task)
    meant = look_up(codes.values.get(field.name, {}), codings)
    if not field.unit:  # A bare code could not say its unit.
        meant += [c["code"] for c in codings if c.get("system", own) == own and _has_code(c)]
    numbers = {_parsed(finding, value) for value in meant}
    if len(numbers) != 1:
        message = (
            f"Its value's codes give different values of {field.name}."
            if numbers
            else f"Its value's code is not in the code map for {field.name}."
        )
        return finding.source.fault("conflicting_codes" if numbers else "unknown_code", message)
    number = numbers.pop()
    return field.shown(number) if field.categories and not isinstance(number, Fault) else number


def _has_code(coding: shapes.Coding) -> bool:
    return bool(coding.get("code", "").strip())
