"""Names the identifiers in our FHIR resources. Stored resources hold them, so they never change."""

from typing import Any

from app.ehr.chart.codemap import CANONICAL, own_system

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"
UCUM = "http://unitsofmeasure.org"
SNOMED = "http://snomed.info/sct"
HL7_EXTENSIONS = "http://hl7.org/fhir/StructureDefinition"

SIDE_CODES = {"right": "24028007", "left": "7771000"}
SIDE_LINK_ID = "body-side"  # No field's name has a hyphen.
LESION_LINK_ID = "body-lesion"


def questionnaire(task: str) -> str:
    return f"{CANONICAL}/Questionnaire/{task}"


def as_code(name: str) -> str:
    """A category or class as a FHIR code, in which spaces come singly and only inside."""
    return " ".join(name.split())


def own_coding(task: str, name: str) -> Json:
    return {"system": own_system(task), "code": as_code(name)}
