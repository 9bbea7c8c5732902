"""What a user can say about a file, to settle what the reader will not guess."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from models.errors import Fault, InputError

Decimal = Literal["point", "comma"]
Delimiter = Literal["comma", "semicolon", "tab", "pipe"]


@dataclass(frozen=True)
class ReadOptions:
    map: Sequence[str] = ()
    """Each as COLUMN=FIELD."""
    ignore: Sequence[str] = ()
    sheet: str | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    delimiter: Delimiter | None = None
    header_row: int | None = None
    """From 1, or 0 for a file with no header."""
    published: bool = False
    classes: Sequence[str] = ()
    """Each as VALUE=CLASS."""
    skip_bad_rows: bool = False


def pairs(option: str, items: Sequence[str]) -> list[tuple[str, str]]:
    """Each LEFT=RIGHT of a repeated option."""
    split = [item.rpartition("=") for item in items]
    if not all(left.strip() and right.strip() for left, _, right in split):
        raise refusal("bad_option", f"--{option} takes two names joined by '='.")
    return [(left.strip(), right.strip()) for left, _, right in split]


def refusal(code: str, message: str) -> InputError:
    return InputError([Fault(None, code, message)])
