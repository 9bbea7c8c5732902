"""Writes faults and notes as an OperationOutcome."""

import re
from collections.abc import Iterable, Mapping

import orjson
from starlette.responses import Response

from app.ehr.chart.codemap import CANONICAL
from app.ehr.chart.notes import Note
from app.ehr.fhir import terms
from app.ehr.fhir.terms import Json
from models.errors import Fault

_TYPE_BY_STATUS = {
    400: "structure",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    413: "too-long",
    422: "value",
    503: "transient",
}
_TYPE_BY_CODE = {
    "wrong_shape": "structure",
    "missing": "required",
    "too_few_features": "required",
    "not_fetched": "incomplete",
    "unknown_code": "code-invalid",
    "unknown_unit": "code-invalid",
    "mixed_patients": "business-rule",
    "conflicting_sides": "business-rule",
    "several_lesions": "multiple-matches",
    "tied_values": "multiple-matches",
}
_is_fhirpath = re.compile(r"(Bundle|QuestionnaireResponse|Parameters)\b").match
_control_characters = re.compile(r"[\x00-\x1f]")


def fhir_response(
    resource: Json, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(orjson.dumps(resource), status, headers, terms.MEDIA_TYPE)


def refusal_response(
    status: int,
    faults: Iterable[Fault],
    headers: Mapping[str, str] | None = None,
    notes: Iterable[Note] = (),
) -> Response:
    issues = [_error(fault, status) for fault in faults]
    return fhir_response(outcome(notes, issues), status, headers)


def outcome(notes: Iterable[Note], errors: Iterable[Json] = ()) -> Json:
    return {"resourceType": "OperationOutcome", "issue": [*errors, *map(_notice, notes)]}


def _error(fault: Fault, status: int) -> Json:
    kind = _TYPE_BY_CODE.get(fault.code) or _TYPE_BY_STATUS.get(status, "exception")
    if fault.field and _is_fhirpath(fault.field):
        text = str(fault) if fault.code == "wrong_shape" else fault.message
        return _issue("error", kind, fault.code, text, [fault.field])
    return _issue("error", kind, fault.code, str(fault), [])


def _notice(note: Note) -> Json:
    severity, kind = (
        ("information", "informational") if note.reason.routine else ("warning", "processing")
    )
    paths = [origin.path for origin in note.origins]
    return _issue(severity, kind, note.reason.code, note.text(), paths)


def _issue(severity: str, kind: str, code: str, text: str, paths: list[str]) -> Json:
    text = _control_characters.sub(" ", text)  # A FHIR string has none, and a linkId might.
    coding = {"system": f"{CANONICAL}/issue", "code": code}
    issue = {"severity": severity, "code": kind, "details": {"coding": [coding], "text": text}}
    return issue | {"diagnostics": text} | ({"expression": paths} if paths else {})
