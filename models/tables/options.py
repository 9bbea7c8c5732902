"""What a user can say about a file, to settle what the reader will not guess.

Each option is declared here once. The commands' flags, a profile's keys and the upload's query
parameters are all made from `ReadOptions`.
"""

import shlex
import tomllib
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

import pydantic
import tomli_w
from pydantic import ConfigDict

from models.errors import Fault, InputError
from models.record import Record, describe
from models.tables.usage import Depth, Usage

Decimal = Literal["point", "comma"]
Delimiter = Literal["comma", "semicolon", "tab", "pipe"]
DateOrder = Literal["dmy", "mdy"]
Repeated = Annotated[list[str], pydantic.Field(max_length=2000)]

# In order of preference: a comma is the likeliest to be part of a cell.
SEPARATORS: dict[Delimiter, str] = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ","}


class ReadOptions(Record):
    model_config = ConfigDict(
        use_attribute_docstrings=True, validate_by_name=True, coerce_numbers_to_str=True
    )

    map: Annotated[Repeated, Usage(Depth.CASES, "COLUMN=FIELD")] = []
    """Read a column as a field, or as label, patient, side, lesion, date, months or reference.
    FIELD:right, FIELD:left or FIELD:both gives its side."""
    ignore: Annotated[Repeated, Usage(Depth.TABLE, "COLUMN")] = []
    """A column that is not to be read."""
    absent: Annotated[Repeated, Usage(Depth.CASES, "FIELD")] = []
    """The file has no column for this field. `all` covers every field that has none."""
    missing: Annotated[Repeated, Usage(Depth.TABLE, "[COLUMN=]TEXT")] = []
    """A cell that means missing, in every column or in one."""
    value: Annotated[Repeated, Usage(Depth.CASES, "FIELD:TEXT=VALUE")] = []
    """Read this cell as that category or number. With no VALUE, it is missing."""
    unit: Annotated[Repeated, Usage(Depth.TABLE, "COLUMN=UNIT")] = []
    """The unit of a follow-up time (days, weeks, months or years), or of numbers that stand for
    categories, such as a tumour's size in mm."""
    sheet: Annotated[str | None, Usage(Depth.TABLE)] = None
    """The workbook's sheet, by name or number."""
    decimal: Annotated[Decimal | None, Usage(Depth.TABLE)] = None
    """The decimal mark: settles 1,234."""
    dates: Annotated[DateOrder | None, Usage(Depth.CASES)] = None
    """Whether the day or the month comes first: settles 01/02/2026."""
    encoding: Annotated[str | None, Usage(Depth.TABLE)] = None
    """The text's encoding, such as cp1250."""
    delimiter: Annotated[Delimiter | None, Usage(Depth.TABLE)] = None
    """What separates the cells."""
    header_row: Annotated[int | None, pydantic.Field(ge=0), Usage(Depth.TABLE, "N")] = None
    """The header's row, or 0 if there is none."""
    published: Annotated[bool, Usage(Depth.CASES)] = False
    """The file has the public data set's columns and codes."""
    classes: Annotated[
        Repeated, pydantic.Field(alias="class"), Usage(Depth.LABELS, "VALUE=CLASS")
    ] = []
    """What a label means. With no CLASS, its rows are left out."""
    followed_up: Annotated[bool, Usage(Depth.LABELS)] = False
    """Everyone with no event was followed to the task's horizon."""
    skip_bad_rows: Annotated[bool, Usage(Depth.LABELS)] = False
    """Leave out and count the rows that have faults."""

    def as_profile(self) -> str:
        chosen = self.model_dump(by_alias=True, exclude_defaults=True)
        return f"# How clinfer reads a file. Use it with --profile.\n{tomli_w.dumps(chosen)}"

    @classmethod
    def from_profile(cls, content: bytes) -> Self:
        try:
            keys = tomllib.loads(content.decode("utf-8-sig"))
            return cls.model_validate(dict(map(_as_declared, keys.items())))
        except pydantic.ValidationError as error:
            raise refusal("bad_profile", f"The profile is not valid: {describe(error)}") from None
        except (ValueError, RecursionError) as error:
            raise refusal("bad_profile", f"The profile is not UTF-8 TOML: {error}") from None

    def over(self, profile: Self) -> Self:
        """The profile's choices with these added. Where both speak of one thing, these win."""
        columns = {*self.ignore, *(column for column, _ in pairs("map", self.map))}
        targets = {target for _, target in pairs("map", self.map)}
        kept = profile.model_dump()
        kept["ignore"] = [column for column in profile.ignore if column not in columns]
        kept["absent"] = [field for field in profile.absent if field not in targets]
        kept["map"] = [
            f"{column}={target}"
            for column, target in pairs("map", profile.map)
            if column not in columns
        ]
        for name, given in self.model_dump(exclude_defaults=True).items():
            # Of two meanings for one cell, the later is used.
            kept[name] = [*dict.fromkeys(kept[name] + given)] if isinstance(given, list) else given
        return self.model_validate(kept)


REPEATABLE = [
    field.alias or name for name, field in ReadOptions.model_fields.items() if field.default == []
]


def _as_declared(entry: tuple[str, Any]) -> tuple[str, Any]:
    """A profile that was typed by hand may spell a key as its flag, and leave out brackets."""
    name, chosen = entry[0].replace("-", "_"), entry[1]
    return name, [chosen] if name in REPEATABLE and not isinstance(chosen, list) else chosen


def pairs(option: str, items: Sequence[str], may_be_empty: bool = False) -> list[tuple[str, str]]:
    """Each LEFT=RIGHT of a repeated option. With `may_be_empty`, RIGHT can be left out."""
    split = [item.rpartition("=") for item in items]
    if not all(left.strip() and (right.strip() or may_be_empty) for left, _, right in split):
        raise refusal("bad_option", f"--{option} takes two names joined by '='.", option)
    return [(left.strip(), right.strip()) for left, _, right in split]


def refusal(
    code: str, cause: str, option: str | None = None, choices: Iterable[str] = (), advice: str = ""
) -> InputError:
    fault = Fault(None, code, cause, option=option, choices=tuple(choices) or None)
    return InputError([fault.advising(advice) if advice else fault])


def as_typed(option: str, text: str) -> str:
    """An option in a message, quoted so that it can be pasted into a shell."""
    quoted = shlex.quote(text)
    return f"--{option} {quoted}" if quoted != text else f"--{option} '{text}'"
