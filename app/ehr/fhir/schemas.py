"""Outlines FHIR's messages for OpenAPI. The standard gives the rest."""

from typing import Any

from fastapi.openapi.models import Example

from app.ehr.chart.codemap import CANONICAL
from app.ehr.fhir import terms
from app.ehr.fhir.terms import Json
from app.http.problems import GUARDED, problems

TEXT = {"type": "string"}
CODED_TASKS: dict[str, Example] = {
    name: {"value": name} for name in ("glaucoma", "mammographic-mass", "breast-prognosis")
}
EXAMPLE_ID = "0194f3c2-6b1e-7c55-9d0a-3e1f5b7a8c42"


def text_like(example: str) -> Json:
    return TEXT | {"examples": [example]}


def one_of(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def object_of(optional: Json | None = None, **required: Json) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def list_of(items: Json) -> Json:
    return {"type": "array", "items": items}


def resource(*kinds: str, **required: Json) -> Json:
    return object_of(resourceType=one_of(*kinds), **required)


_ISSUE = object_of(
    {"expression": list_of(text_like("Bundle.entry[2].resource"))},
    severity=one_of("error", "warning", "information"),
    code=text_like("code-invalid"),
    details=object_of(
        coding=list_of(
            object_of(system=text_like(f"{CANONICAL}/issue"), code=text_like("unknown_unit"))
        ),
        text=text_like("Observation/iop-right: Its unit is missing or not known for iop."),
    ),
)
_OUTCOME = resource("OperationOutcome", issue=list_of(_ISSUE))
_PERCENT = {
    "type": "number",
    "minimum": 0,
    "maximum": 100,
    "description": "A percentage.",
    "examples": [86.2],
}
_ASSESSMENT = resource(
    "RiskAssessment",
    id=text_like(EXAMPLE_ID),
    prediction=list_of(
        object_of(
            outcome=object_of(text=text_like("Estimated probability of glaucoma, right eye: 86%")),
            probabilityDecimal=_PERCENT,
        )
    ),
    note=list_of(object_of(text=text_like("The model's class is glaucoma."))),
)
ASSESSMENTS = resource(
    "Bundle", entry=list_of(object_of(resource={"oneOf": [_ASSESSMENT, _OUTCOME]}))
)


def request_body(media_type: str, schema: Json, **examples: Json) -> Json:
    """A route's `openapi_extra`."""
    named = {name: {"summary": f"A made-up {name}", "value": it} for name, it in examples.items()}
    content = {media_type: {"schema": schema, "examples": named}}
    return {"requestBody": {"required": True, "content": content}}


def success(media_type: str, schema: Json) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": schema}}}}


def outcomes(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The ways in which any other route can fail, and these, as OperationOutcomes."""
    content = {terms.MEDIA_TYPE: {"schema": _OUTCOME}}
    usual = GUARDED | problems(*statuses)
    return {status: problem | {"content": content} for status, problem in usual.items()}
