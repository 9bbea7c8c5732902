"""Parses a request's body as strict JSON, for every protocol."""

import re
from typing import Any

import jiter
import numpy as np

from app import limits
from app.core.workload import give_way
from models.errors import Fault, InputError, MalformedInputError, TooLargeError

_PIECE_BYTES = 64 * 1024
_MOST_OPENING_BYTES = 1024
_BETWEEN_OBJECTS = re.compile(rb"\}\s{0,64}(,)\s{0,64}\{")


def parse_json(body: bytes) -> Any:
    """Strict JSON, within the stated limits: no NaN or Infinity, and no key given twice."""
    _check_size(body)
    return _parsed(body)


async def parse_json_in_turns(body: bytes, list_key: str) -> Any:
    """The same, giving way to other callers, for an object whose bulk is one list of objects.

    The list is cut at commas that seem to part its items, and each piece is parsed as a body of its
    own. A cut anywhere else leaves a string or a bracket open, so it cannot be misread.
    """
    _check_size(body)
    key = re.search(rb'"%b"\s*:\s*\[' % list_key.encode(), body[:_MOST_OPENING_BYTES])
    if key is None:
        return _parsed(body)
    opening, start, items = body[: key.end()], key.end(), []
    try:
        keys = list(_parsed(opening + b"]}"))
        while cut := _BETWEEN_OBJECTS.search(body, start + _PIECE_BYTES, start + 2 * _PIECE_BYTES):
            text = b"".join((opening, memoryview(body)[start : cut.start(1)], b"]}"))
            piece = _parsed(text, catch_duplicate_keys=False)
            if list(piece) != keys or keys[-1] != list_key:
                break  # The cut is in some other list.
            if not _has_every_key(text, piece, piece[list_key]):
                _parsed(text)  # Refuses it, if a key is given twice.
            items += piece[list_key]
            start = cut.end(1)
            await give_way()
        sent = _parsed(opening + body[start:])
    except InputError:
        return _parsed(body)  # The cut was wrong, or the body is, and its fault needs a true place.
    if items:
        sent[list_key][:0] = items
    return sent


def _has_every_key(text: bytes, parsed: dict[str, Any], items: Any) -> bool:
    """True proves that no key was given twice, for far less than the parser takes to check it."""
    if type(items) is not list or set(map(type, items)) != {dict}:
        return False
    inner = [value for item in items for value in item.values() if type(value) is dict]
    characters = np.frombuffer(text, np.uint8)
    # A key's colon follows a quote or white space. Text with such a colon only adds to the count.
    colons = (characters[1:] == ord(":")) & (characters[:-1] <= ord('"'))
    return bool(np.count_nonzero(colons) == sum(map(len, (parsed, *items, *inner))))


def _check_size(body: bytes) -> None:
    """Parsed, a body of nothing but brackets would take thirty times its size."""
    if len(body) <= limits.MAX_JSON_VALUES:
        return
    characters = np.frombuffer(body, np.uint8)  # bytes.count takes ten times as long.
    if sum(np.count_nonzero(characters == mark) for mark in b",[{") > limits.MAX_JSON_VALUES:
        message = f"Send at most {limits.MAX_JSON_VALUES:,} JSON values in one request."
        raise TooLargeError([Fault(None, "too_many_values", message)])


def _parsed(body: bytes, catch_duplicate_keys: bool = True) -> Any:
    try:
        return jiter.from_json(
            body.removeprefix(b"\xef\xbb\xbf"),
            allow_inf_nan=False,
            catch_duplicate_keys=catch_duplicate_keys,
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
