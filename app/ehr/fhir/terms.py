"""Names the identifiers in our FHIR resources. Stored resources hold them, so they never change."""

from typing import Any

from app.ehr.chart.codemap import CANONICAL, own_system

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"
UCUM = "http://unitsofmeasure.org"
LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
HL7_EXTENSIONS = "http://hl7.org/fhir/StructureDefinition"

MADE_UP = {"system": f"{CANONICAL}/tag", "code": "example"}
"""In `meta.tag` of a Patient or a form, it keeps the case out of every report."""
SIDE_CODES = {"right": "24028007", "left": "7771000"}
SIDE_LINK_ID = "body-side"  # No field's name has a hyphen.
LESION_LINK_ID = "body-lesion"


def questionnaire(task: str) -> str:
    return f"{CANONICAL}/Questionnaire/{task}"


def subcategory_link_id(field: str) -> str:
    """The item that makes a 4 a 4B, since an integer item cannot hold one."""
    return f"{field}-subcategory"


def as_code(name: str) -> str:
    """A category or class as a FHIR code, in which spaces come singly and only inside."""
    return " ".join(name.split())


def own_coding(task: str, name: str) -> Json:
    return {"system": own_system(task), "code": as_code(name)}
