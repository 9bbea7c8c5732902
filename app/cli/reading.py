"""The options of every command that reads a table."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from models.tables.options import Decimal, Delimiter, ReadOptions

Command = Callable[..., None]


def _option(flag: str, text: str, **more: Any) -> Any:
    variable = f"CLINFER_{flag.upper().replace('-', '_')}"
    return typer.Option(f"--{flag}", envvar=variable, help=text, **more)


_TABLE = {
    "ignore": Annotated[
        list[str] | None, _option("ignore", "A column that is not a field.", metavar="COLUMN")
    ],
    "sheet": Annotated[str | None, _option("sheet", "The workbook's sheet, by name or number.")],
    "decimal": Annotated[Decimal | None, _option("decimal", "The decimal mark: settles 1,234.")],
    "encoding": Annotated[str | None, _option("encoding", "The text's encoding, such as cp1250.")],
    "delimiter": Annotated[Delimiter | None, _option("delimiter", "What separates the cells.")],
    "header_row": Annotated[
        int | None, _option("header-row", "The header's row, or 0 if there is none.", min=0)
    ],
}
_CASES = _TABLE | {
    "map": Annotated[
        list[str] | None,
        _option("map", "Read a column as a field, `label` or `patient`.", metavar="COLUMN=FIELD"),
    ],
    "published": Annotated[
        bool, _option("published", "The file has the public data set's columns and codes.")
    ],
}
_LABELLED = _CASES | {
    "classes": Annotated[
        list[str] | None, _option("class", "What a label means.", metavar="VALUE=CLASS")
    ],
    "skip_bad_rows": Annotated[
        bool, _option("skip-bad-rows", "Leave out and count the rows that have faults.")
    ],
}


def _adding(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Shows Typer these options in place of a command's `reading: ReadOptions` parameter."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in options}
            reading = ReadOptions(**{k: value for k, value in given.items() if value is not None})
            command(**arguments, reading=reading)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if getattr(ReadOptions, name) is False else None,
                annotation=annotation,
            )
            for name, annotation in options.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate


reads_table = _adding(_TABLE)
reads_cases = _adding(_CASES)
reads_labelled = _adding(_LABELLED)
