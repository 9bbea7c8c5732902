"""The exception tree. No message here or below repeats a patient's value."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing wrong with an input, and how to mend it."""

    field: str | None
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class ClinferError(Exception):
    """A failure whose message is written for the user."""


class InputError(ClinferError):
    """Input that cannot be used, with every fault found in it."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class MalformedInputError(InputError):
    """Bytes that are not the format that they should be."""


class TooLargeError(InputError):
    """Input past a stated size limit."""


class DefinitionError(ClinferError):
    """A task or model file that cannot be used."""


class TrainingError(ClinferError, ValueError):
    """Data that a model cannot be fitted to. scikit-learn expects a ValueError."""
