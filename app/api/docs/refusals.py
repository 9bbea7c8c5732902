"""Gives each documented error an example, in its protocol's format. Tests provoke the real ones."""

import orjson

from app.api.docs.requests import Json
from app.http.adapter import Adapter
from app.http.problems import AUDIT_OFF, AUDIT_UNAVAILABLE, HEAD_TOO_LARGE, Refusal, body_too_large
from models.errors import Fault
from models.store.catalog import Catalog

_NOT_JSON = (
    "The body is not UTF-8 JSON, at line 1 column 1. For a missing value send null, not NaN."
)
_NO_KEY = "Send a valid key as 'Authorization: Bearer KEY' or 'X-API-Key: KEY'."
_NOT_LOCAL = (
    "No key is defined, so only direct calls from this machine are answered. "
    "Make one with `clinfer keys add NAME`."
)
_NO_RIGHT = (
    "This needs the right '{0}', which an administrator gives to a key "
    "(`clinfer keys add NAME --allow {0}`) or to a group of people."
)
_NO_PREDICTION = "No prediction of yours is stored under this id."
_NO_SERVICE = "Unknown service. Use one of: glaucoma, mammographic-mass, breast-prognosis."
_NO_ALARM = "The task has no such alarm now. Make the report again, and take its `id`."
_NOT_FETCHED = "This was not fetched. clinfer never calls the record system, so it must be sent."
_NOT_A_FILE = "Send the file itself as the body, not a form: curl --data-binary @FILE."


def add_refusal_examples(path: str, operation: Json, adapter: Adapter, catalog: Catalog) -> None:
    for status, response in operation["responses"].items():
        if int(status) >= 400:
            refusal = Refusal(int(status), [_fault(int(status), path, adapter, catalog)])
            [content] = response["content"].values()
            content["example"] = orjson.loads(adapter.refusal_response(refusal).body)


def _fault(status: int, path: str, adapter: Adapter, catalog: Catalog) -> Fault:
    """The likeliest cause of this status on this path."""
    match status:
        case 400 if path.startswith("/predict/file"):
            return Fault(None, "unreadable_file", _NOT_A_FILE)
        case 400:
            return Fault(None, "invalid_json", _NOT_JSON)
        case 401:
            return Fault(None, "missing_key", _NO_KEY)
        case 403 if right := next((r for r in ("outcomes", "monitoring") if r in path), None):
            return Fault(None, "missing_right", _NO_RIGHT.format(right))
        case 403:
            return Fault(None, "loopback_only", _NOT_LOCAL)
        case 404 if "{id}" in path:
            return Fault(None, "unknown_prediction", _NO_PREDICTION)
        case 404 if "{service}" in path:
            return Fault(None, "unknown_service", _NO_SERVICE)
        case 404 if path.endswith("/acknowledge"):
            return Fault("alarm", "unknown_alarm", _NO_ALARM)
        case 409:
            return AUDIT_OFF
        case 412:
            return Fault("prefetch.observations", "not_fetched", _NOT_FETCHED)
        case 413:
            limit = adapter.max_body_bytes_by_path.get(path, adapter.max_body_bytes)
            return body_too_large(limit).faults[0]
        case 422 if path == "/predict":
            return Fault("iop", "out_of_range", "Must be from 0 to 90 mmHg.")
        case 404 | 422:
            message = f"Unknown task. Use one of: {', '.join(catalog.tasks)}."
            return Fault("task", "unknown_task", message)
        case 431:
            return HEAD_TOO_LARGE
        case _:
            return AUDIT_UNAVAILABLE
