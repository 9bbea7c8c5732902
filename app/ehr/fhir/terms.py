"""The identifiers that our FHIR resources use. Stored resources hold them, so they never change."""

from typing import Any

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"
UCUM = "http://unitsofmeasure.org"
SNOMED = "http://snomed.info/sct"
HL7_EXTENSIONS = "http://hl7.org/fhir/StructureDefinition"
# A name, not an address: it is the same at every site, and .invalid can never resolve.
CANONICAL = "http://clinfer.invalid/fhir"

SIDE_CODES = {"right": "24028007", "left": "7771000"}
SIDE_LINK_ID = "body-side"  # No field's name has a hyphen.


def code_system(task: str) -> str:
    return f"{CANONICAL}/CodeSystem/{task}"


def questionnaire(task: str) -> str:
    return f"{CANONICAL}/Questionnaire/{task}"


def as_code(name: str) -> str:
    """A category or class as a FHIR code, in which spaces come singly and only inside."""
    return " ".join(name.split())


def own_coding(task: str, name: str) -> Json:
    return {"system": code_system(task), "code": as_code(name)}
