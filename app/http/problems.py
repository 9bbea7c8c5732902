"""Errors as responses: RFC 9457 problem details, with every fault listed."""

from collections.abc import Callable, Mapping
from http import HTTPStatus

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from app.audit.trail import AuditUnavailableError
from app.ehr.fhir.outcome import refusal_response
from app.telemetry.logs import logger
from models.errors import Fault, InputError, MalformedInputError, TooLargeError

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"retry-after": "1"}
_INPUT_STATUS = {MalformedInputError: 400, TooLargeError: 413, InputError: 422}


class Refusal(InputError):
    """A request that is refused with a given HTTP status."""

    def __init__(
        self, status: int, faults: list[Fault], headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(faults)
        self.status = status
        self.headers = headers

    @classmethod
    def because(
        cls, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> "Refusal":
        return cls(status, [Fault(None, code, message)], headers)


def refusal_for(error: Exception, request_id: str) -> Refusal:
    match error:
        case Refusal():
            return error
        case InputError():
            status = next(code for kind, code in _INPUT_STATUS.items() if isinstance(error, kind))
            return Refusal(status, error.faults)
        case AuditUnavailableError():
            message = "The audit trail cannot be reached, so no answer is given. Try again shortly."
            return Refusal.because(503, "audit_unavailable", message, RETRY_SOON)
        case RequestValidationError():
            problems = error.errors()
            return Refusal(422, [Fault(str(p["loc"][-1]), p["type"], p["msg"]) for p in problems])
        case HTTPException():
            status = HTTPStatus(error.status_code)
            message = f"{status.phrase}. The routes and their methods are listed at /docs."
            return Refusal.because(status, status.name.lower(), message, error.headers)
    logger.error("A request failed.", exc_info=error, extra={"request_id": request_id})
    return Refusal.because(500, "internal_error", "The service failed. Quote the X-Request-ID.")


def problem_response(refusal: Refusal) -> Response:
    count = len(refusal.faults)
    body = {
        "type": "about:blank",
        "title": HTTPStatus(refusal.status).phrase,
        "status": int(refusal.status),
        "detail": str(refusal.faults[0]) if count == 1 else f"There are {count} faults to mend.",
        "errors": refusal.faults,
    }
    return Response(orjson.dumps(body), refusal.status, refusal.headers, MEDIA_TYPE)


# By the start of the path, for protocols that have an error format of their own.
_FORMATS: dict[str, Callable[[Refusal], Response]] = {
    "/fhir": lambda refusal: refusal_response(refusal.status, refusal.faults, refusal.headers),
    "": problem_response,
}


def error_response(error: Exception, path: str, request_id: str) -> Response:
    render = next(render for prefix, render in _FORMATS.items() if path.startswith(prefix))
    return render(refusal_for(error, request_id))
