"""Checks whose case this is: its patient, side, lesion, date and groups. None of it is scored."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from models.errors import Fault

MAX_PATIENT_LENGTH = 128
MAX_LABEL_LENGTH = 64  # A lesion, and a group's name or value.
MAX_GROUPS = 8
EXAMPLE_REFERENCE = "Made-up example"  # Marks an uploaded row as no patient's.

Side = Literal["left", "right"]

_EARLIEST_DAY = datetime.date(1900, 1, 1)
_CALENDAR_DATE = re.compile(r"\d{4}-?\d\d-?\d\d(?:$|[T ])")


class CaseIdentity(NamedTuple):
    """Make one with `read_identity`, so that every route spells a person the same way."""

    patient: str | None = None
    """The site's id for the person. Letter case and leading zeros count."""
    side: Side | None = None
    lesion: str | None = None
    date: str | None = None
    """The day of the examination, as YYYY-MM-DD. The trail takes None for today."""
    groups: dict[str, str] | None = None


ANONYMOUS = CaseIdentity()


class _UnusableError(ValueError):
    """Its arguments are a fault's code and message."""


def read_identity(sent: Mapping[str, object]) -> tuple[CaseIdentity, list[Fault]]:
    """What is usable under CaseIdentity's keys, and a fault for each that is not.

    Other keys are passed over. None and blank text mean that nothing was given.
    """
    values: list[Any] = [*ANONYMOUS]
    faults = []
    for position, key, read in _READERS:
        if key in sent and (value := sent[key]) is not None:
            try:
                values[position] = read(value)
            except _UnusableError as error:
                faults.append(Fault(key, *error.args))
    return tuple.__new__(CaseIdentity, values), faults  # Quicker than CaseIdentity(*values).


def _text(value: object, limit: int, wanted: str) -> str | None:
    if not isinstance(value, str):
        raise _UnusableError("wrong_type", f"Give {wanted} as text, or leave it out.")
    if len(value) > limit:
        raise _UnusableError("too_long", f"Give at most {limit} characters.")
    if not value.isascii():
        # Pasted text brings invisible marks and odd spaces, which would make a second person.
        visible = "".join(c for c in value if unicodedata.category(c) != "Cf")
        value = re.sub(r"\s", " ", unicodedata.normalize("NFC", visible))
    text = value.strip()
    if not text.isprintable():
        raise _UnusableError("not_printable", f"Give {wanted} with no control character.")
    return text or None


def _patient(value: object) -> str | None:
    # Never a number: it has lost its leading zeros, and may now be somebody else's.
    return _text(value, MAX_PATIENT_LENGTH, "the patient's id")


def _label(value: object) -> str | None:
    return _text(str(value) if type(value) is int else value, MAX_LABEL_LENGTH, "a short label")


def _side(value: object) -> str | None:
    side = (_text(value, MAX_LABEL_LENGTH, "left or right") or "").lower()
    if side not in ("left", "right", ""):
        raise _UnusableError("unknown_side", "Give left or right, or leave it out.")
    return side or None


def _date(value: object) -> str | None:
    if not (text := _text(value, MAX_LABEL_LENGTH, "the date")):
        return None
    try:
        if not _CALENDAR_DATE.match(text):  # Python also reads a whole week, as its Monday.
            raise ValueError
        day = datetime.datetime.fromisoformat(text).date()
    except ValueError:
        raise _UnusableError("not_a_date", "Give the date as YYYY-MM-DD.") from None
    tomorrow = datetime.datetime.now(datetime.UTC).date() + datetime.timedelta(days=1)
    if not _EARLIEST_DAY <= day <= tomorrow:  # It is tomorrow already in some time zones.
        raise _UnusableError("out_of_range", "Give a date from 1900 up to today.")
    return day.isoformat()


def _groups(value: object) -> dict[str, str] | None:
    if not isinstance(value, dict):
        raise _UnusableError("wrong_type", 'Give labels by name, as in {"sex": "female"}.')
    if len(value) > MAX_GROUPS:
        raise _UnusableError("too_many_groups", f"Give at most {MAX_GROUPS} groups.")
    labels = {_label(name): None if text is None else _label(text) for name, text in value.items()}
    if None in labels or len(labels) < len(value):
        raise _UnusableError("bad_group_name", "Give each group a name of its own.")
    return {name: label for name, label in labels.items() if name and label} or None


_READERS: list[tuple[int, str, Callable[[object], object]]] = [
    (CaseIdentity._fields.index(key), key, read)
    for key, read in (
        ("patient", _patient),
        ("side", _side),
        ("lesion", _label),
        ("date", _date),
        ("groups", _groups),
    )
]
