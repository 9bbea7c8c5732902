"""What the server asks of the child process, and what comes back. All of it is pickled.

The child keeps nothing between jobs. Whatever is large stays pickled until it is needed, so that
the server never stops to unpack a whole upload.
"""

from dataclasses import dataclass

from models.errors import Fault
from models.identity import Side
from models.record import Floats
from models.tables.options import ReadOptions
from models.tables.report import Reading, Tally
from models.tables.usage import Dialect


@dataclass(frozen=True)
class PreviewJob:
    """Gives a `Preview`."""

    content: bytes
    model_file: bytes
    options: ReadOptions


@dataclass(frozen=True)
class ParseJob:
    """Gives a `ParsedUpload`."""

    content: bytes
    model_file: bytes
    options: ReadOptions
    messages: bool
    dialect: Dialect
    batch_size: int


@dataclass(frozen=True)
class WriteJob:
    """Gives a `WrittenUpload`."""

    unanswered: bytes
    answers: list[list[bytes]]
    """A pickled `Answers` for each of `ParsedUpload.batches`."""


@dataclass(frozen=True)
class CaseBatch:
    given: Floats
    """(cases, task.inputs), none of which has a fault."""
    references: list[str]
    identities: list[tuple[object, ...]]
    """The fields of each `CaseIdentity`. A plain tuple is much quicker to pickle."""


@dataclass(frozen=True)
class FailedRow:
    row: int
    reference: str | None
    side: Side | None
    errors: list[Fault]


@dataclass(frozen=True)
class ParsedUpload:
    batches: list[list[bytes]]
    """For each chunk of the table, one or more of `CaseBatch`, pickled."""
    cases: int
    """In all the batches."""
    unanswered: bytes
    """The rest of the result, which only the child can unpickle."""
    reading: Reading
    failures: list[FailedRow]
    """The first few."""


@dataclass(frozen=True)
class WrittenUpload:
    csv: bytes
    separator: str
    tally: Tally
