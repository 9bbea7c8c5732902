"""Reads the values, codes and dates that Observations and forms have in common."""

from typing import cast

from app.ehr.chart import units
from app.ehr.chart.codemap import Code, CodeMap
from app.ehr.chart.dates import When, read_when
from app.ehr.chart.findings import Reported
from app.ehr.chart.notes import Reason
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes

WITHDRAWN = ("cancelled", "entered-in-error")
MODIFIED = Reason("modified", "Skipped: a modifier extension or rule may change its meaning.")
NO_SUBJECT = Reason("no_subject", "Skipped: its subject does not say that it is this patient's.")
_ABSENT = Reason("no_value", "Skipped: it has no value, or not a single number or category.")
_BOUND = Reason("comparator", "Skipped: with a comparator, it is a bound and not a measurement.")
_NOTHING = Reported("", unusable=_ABSENT)
_VALUE_KEYS = {key for key in shapes.FormAnswer.__annotations__ if key.startswith("value")}


def reported_value(element: shapes.Valued, codes: CodeMap) -> Reported:
    reported = _one_value(element, codes)
    return reported._replace(unusable=MODIFIED) if shapes.is_modified(element) else reported


def _one_value(element: shapes.Valued, codes: CodeMap) -> Reported:
    keys = _VALUE_KEYS.intersection(element)
    if "dataAbsentReason" in element or len(keys) != 1:
        return _NOTHING
    if (quantity := element.get("valueQuantity")) is not None:
        if "value" not in quantity:
            return _NOTHING
        bound = _BOUND if "comparator" in quantity else None
        return Reported(quantity["value"], (), _unit(quantity, codes), bound)
    if not (concept := concept_of(element)):
        return Reported(cast(dict[str, float], element)[keys.pop()])
    if coded := codes_of(concept):
        return Reported("\n".join(texts_of(concept)), coded)
    return Reported(concept["text"]) if concept["text"].strip() else _NOTHING


def _unit(quantity: shapes.Quantity, codes: CodeMap) -> str | None:
    """`code` is what counts. Many systems send only `unit`, or a code that is not quite UCUM."""
    if "code" not in quantity and "unit" not in quantity:
        return None
    if "code" not in quantity or quantity.get("system", terms.UCUM) != terms.UCUM:
        return codes.unit_spelt(quantity.get("unit", ""))
    code = quantity["code"]
    return code if units.is_known(code) else codes.unit_spelt(code) or code


def concept_of(element: shapes.Valued) -> shapes.Concept:
    """A coded or written value, in one form. Empty for any other."""
    if "valueCodeableConcept" in element:
        return {"text": "", **element["valueCodeableConcept"]}
    if (coding := cast(shapes.FormAnswer, element).get("valueCoding")) is not None:
        return {"coding": [coding]}
    return {"text": element["valueString"]} if "valueString" in element else {}


def codes_of(concept: shapes.PlainConcept) -> tuple[Code, ...]:
    codings = concept.get("coding", ())
    return tuple([(coding.get("system", ""), coding.get("code", "")) for coding in codings])


def texts_of(concept: shapes.PlainConcept) -> list[str]:
    """Its codes too, since a local one is often a word."""
    texts = [concept.get("text", "")]
    for coding in concept.get("coding", ()):
        texts += [coding.get("display", ""), coding.get("code", "")]
    return texts


def effective(observation: shapes.Observation) -> When | None:
    """When it was measured. `issued` will not do: an old value can be issued anew."""
    period = observation.get("effectivePeriod", {})
    return read_when(
        observation.get("effectiveDateTime")
        or observation.get("effectiveInstant")
        or period.get("start")
        or period.get("end")
    )
