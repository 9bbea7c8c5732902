"""What the commands must know of tables to declare their flags, before NumPy may be loaded."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Dialect = Literal["standard", "source", "semicolon"]
"""The marks with which a scored file is written."""


class Depth(IntEnum):
    """How much of a file a command reads. It takes the options of its depth and of those before."""

    TABLE = 1
    CASES = 2
    LABELS = 3


@dataclass(frozen=True)
class Usage:
    """How an option appears on the command line."""

    depth: Depth
    metavar: str | None = None
