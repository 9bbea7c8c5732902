"""The outlines of FHIR and CDS Hooks messages, for OpenAPI. The standards give the rest."""

from typing import Any

from app.ehr.fhir import terms
from app.ehr.fhir.terms import Json
from app.http.problems import GUARDED, problems

_TEXT = {"type": "string"}
_TIME = _TEXT | {"format": "date-time"}


def _one_of(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def _object(optional: Json | None = None, **required: Json) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


def resource(*kinds: str, **required: Json) -> Json:
    return _object(resourceType=_one_of(*kinds), **required)


_ISSUE = _object(
    {"expression": _list(_TEXT)},
    severity=_one_of("error", "warning", "information"),
    code=_TEXT,
    details=_object(coding=_list(_object(system=_TEXT, code=_TEXT)), text=_TEXT),
)
_OUTCOME = resource("OperationOutcome", issue=_list(_ISSUE))
_PERCENT = {"type": "number", "minimum": 0, "maximum": 100, "description": "A percentage."}
_ASSESSMENT = resource(
    "RiskAssessment",
    id=_TEXT,
    prediction=_list(_object(outcome=_object(text=_TEXT), probabilityDecimal=_PERCENT)),
    note=_list(_object(text=_TEXT)),
)
ASSESSMENTS = resource("Bundle", entry=_list(_object(resource={"oneOf": [_ASSESSMENT, _OUTCOME]})))

SERVICES = _object(
    services=_list(_object(hook=_TEXT, id=_TEXT, description=_TEXT, prefetch={"type": "object"}))
)
HOOK = _object(
    {"prefetch": {"type": ["object", "null"], "description": "By the keys that discovery gives."}},
    hook=_one_of("patient-view"),
    hookInstance=_TEXT,
    context=_object(patientId=_TEXT),
)
_CARD = _object(
    {"uuid": _TEXT | {"description": "The prediction's id, by which feedback names the card."}},
    summary=_TEXT | {"maxLength": 139},
    indicator=_one_of("info", "warning"),
    detail=_TEXT,
    source=_object(label=_TEXT),
)
CARDS = _object(cards=_list(_CARD))
FEEDBACK = _object(
    feedback=_list(
        _object(card=_TEXT, outcome=_one_of("accepted", "overridden"), outcomeTimestamp=_TIME)
    )
)
RECEIPT = _object(
    stored={"type": "integer"},
    unmatched=_list({"type": "integer"})
    | {"description": "The positions of those that name no card which this service gave you."},
)


def body(media_type: str, schema: Json, **examples: Json) -> Json:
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
