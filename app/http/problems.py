"""Gives each error its HTTP status, writes it as RFC 9457 problem details, and documents it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from app import limits
from app.audit.trail import AuditUnavailableError
from app.auth.principal import ForbiddenError, UnidentifiedError
from app.core.workload import BusyError
from app.telemetry.logs import logger
from models.errors import Fault, InputError, MalformedInputError, TooLargeError

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"retry-after": "1"}
AUDIT_OFF = Fault(None, "audit_off", "The audit trail is off, so nothing is stored.")
AUDIT_UNAVAILABLE = Fault(
    None,
    "audit_unavailable",
    "The audit trail cannot be reached, so no answer is given. Try again shortly.",
)
HEAD_TOO_LARGE = Fault(
    None, "head_too_large", f"Send at most {limits.MAX_HEAD_BYTES:,} bytes of URL and headers."
)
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


def body_too_large(limit: int) -> Refusal:
    return Refusal.because(413, "body_too_large", f"Send at most {limit:,} bytes to this route.")


@contextmanager
def named_in_path() -> Iterator[None]:
    """An unknown task or model is a 404 when the path names it."""
    try:
        yield
    except InputError as error:
        raise Refusal(404, error.faults) from None


def refusal_for(error: Exception, request_id: str) -> Refusal:
    match error:
        case Refusal():
            return error
        case InputError():
            status = next(code for kind, code in _INPUT_STATUS.items() if isinstance(error, kind))
            return Refusal(status, error.faults)
        case UnidentifiedError():
            challenge = {"www-authenticate": error.challenge}
            return Refusal.because(401, error.code, str(error), challenge)
        case ForbiddenError():
            return Refusal.because(403, error.code, str(error))
        case BusyError():
            return Refusal.because(503, "busy", str(error), RETRY_SOON)
        case AuditUnavailableError():
            return Refusal(503, [AUDIT_UNAVAILABLE], RETRY_SOON)
        case RequestValidationError():
            faults = [Fault(str(it["loc"][-1]), it["type"], it["msg"]) for it in error.errors()]
            return Refusal(422, faults)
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


_MEANINGS = {
    400: "The body is not well formed.",
    401: "A key is needed, and none that is valid was sent.",
    403: "The caller lacks a right, or no key is defined and the call is not from this machine.",
    404: "There is no such thing.",
    409: "The audit trail is off, so this cannot be kept.",
    412: "Part of the prefetch was not fetched.",
    413: "The request is past a stated limit.",
    422: "The input cannot be used. `errors` names every fault.",
    431: "The URL and headers are past their limit.",
    503: "The service is busy, or cannot write its audit trail. Try again.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that can fail in these ways."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


GUARDED = problems(401, 403, 413, 422, 503)
"""How any route that needs a key can fail."""
