"""The exception tree. No message here or below repeats a patient's value."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Fault:
    """One thing wrong with an input, and how to mend it.

    The keys after `message` hold what it says as data. They are left out where they do not apply.
    """

    field: str | None
    code: str
    message: str
    fields: tuple[str, ...] | None = None
    """The task's fields that the message names."""
    row: int | None = None
    """A table's row, as a spreadsheet numbers it."""
    column: int | None = None
    """A table's column, from 1."""
    option: str | None = None
    """The reading option that settles it, by its name in a profile or a query: `header_row`."""
    choices: tuple[str, ...] | None = None
    """The values that the option could take, such as a workbook's sheets."""
    display: str | None = None
    """Where `message` names options or fields: the cause alone, in words for a clinician."""

    def __post_init__(self) -> None:
        # orjson writes an instance's own attributes. One that is dropped reads as the default.
        for key in ("fields", "row", "column", "option", "choices", "display"):
            if vars(self)[key] is None:
                del vars(self)[key]

    def advising(self, advice: str) -> Self:
        """With advice about options, which `display` goes without."""
        display = self.display or self.message
        return replace(self, message=f"{self.message} {advice}", display=display)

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
