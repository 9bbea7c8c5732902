"""Parses a request's body as strict JSON, for every protocol."""

from typing import Any

import jiter

from app import limits
from models.errors import Fault, InputError, MalformedInputError, TooLargeError


def parse_json(body: bytes) -> Any:
    """Strict JSON, within the stated limits: no NaN or Infinity, and no key given twice."""
    # Parsed, a body of nothing but brackets would take thirty times its size.
    if len(body) > limits.MAX_JSON_VALUES and (
        sum(map(body.count, (b",", b"[", b"{"))) > limits.MAX_JSON_VALUES
    ):
        message = f"Send at most {limits.MAX_JSON_VALUES:,} JSON values in one request."
        raise TooLargeError([Fault(None, "too_many_values", message)])
    try:
        return jiter.from_json(
            body.removeprefix(b"\xef\xbb\xbf"),
            allow_inf_nan=False,
            catch_duplicate_keys=True,
            cache_mode="keys",
        )
    except ValueError as error:
        raise _unparsable(str(error)) from None


def _unparsable(reason: str) -> InputError:
    """The parser's own text can quote the body, so only the place is kept."""
    place = "line " + reason.rpartition(" at line ")[2]
    if reason.startswith("recursion limit"):
        message = f"Nest JSON at most {limits.MAX_JSON_DEPTH} deep."
        return TooLargeError([Fault(None, "too_deep", message)])
    if reason.startswith("Detected duplicate key"):
        message = f"A key is given twice, at {place}. Send each once."
        return MalformedInputError([Fault(None, "duplicate_key", message)])
    message = f"The body is not UTF-8 JSON, at {place}. For a missing value send null, not NaN."
    return MalformedInputError([Fault(None, "invalid_json", message)])
