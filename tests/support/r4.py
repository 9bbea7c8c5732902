"""Holds a resource to FHIR R4: its structure, its invariants and its code systems."""

import json
from functools import cache

import fhirpathpy
from fhir.resources.R4B import get_fhir_model_class
from fhirpathpy.models import models

from tests.support.data import outside_file

_CODE_SYSTEMS = {
    "RiskAssessment": ("status", "observation-status"),
    "OperationOutcome": ("issue.code", "issue-type"),
}


@cache
def _definition(name):
    path = outside_file("CLINFER_STANDARDS_DIR", f"fhir-r4-definitions/{name}.json")
    return json.loads(path.read_bytes())


def _codes(concepts):
    for concept in concepts:
        yield concept["code"]
        yield from _codes(concept.get("concept", []))


def _evaluate(resource, expression):
    context = {"resource": resource, "ucum": "http://unitsofmeasure.org"}
    return fhirpathpy.evaluate(resource, expression, context, models["r4"])


def assert_no_empty_values(value):
    assert value not in (None, "", [], {})
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            assert_no_empty_values(child)


def assert_valid(resource):
    kind = resource["resourceType"]
    assert_no_empty_values(resource)
    # R4B, the nearest that the library has, left all of these resources as they were in R4.
    get_fhir_model_class(kind).model_validate(resource)
    for entry in resource.get("entry", []):
        assert_valid(entry["resource"])
    if kind in _CODE_SYSTEMS:
        path, system = _CODE_SYSTEMS[kind]
        known = set(_codes(_definition(f"CodeSystem-{system}")["concept"]))
        assert set(_evaluate(resource, path)) <= known, path
        for key, expression in _invariants(kind):
            assert _evaluate(resource, expression) == [], key


@cache
def _invariants(kind):
    """Each as an expression that finds the elements which break it."""
    return [
        (rule["key"], f"{path}.where(({rule['expression']}) = false)")
        for element in _definition(f"StructureDefinition-{kind}")["snapshot"]["element"]
        for path in [element["path"].removesuffix("[x]")]
        for rule in element.get("constraint", [])
        # ele-1 forbids empty elements, which is checked above. dom-6 only advises a narrative.
        if rule["severity"] == "error" and rule["key"] != "ele-1"
    ]
