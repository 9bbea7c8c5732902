"""Gives a command the flags of `ReadOptions`, with --profile and --save-profile.

Register the command with one of the classes here, and give it a parameter `reading: GivenOptions`.
"""

from dataclasses import field, make_dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import typer
from typer.core import TyperCommand

from models.errors import ClinferError
from models.output import replacing
from models.tables.usage import Depth, Usage

# It holds the place of the flags, and receives what they say.
if TYPE_CHECKING:
    from models.tables.options import ReadOptions

    GivenOptions = ReadOptions
else:
    GivenOptions = Annotated[object, typer.Option(hidden=True, parser=str)]

_PROFILE_FLAGS = {
    "profile": "Read the file with the choices that --save-profile kept.",
    "save_profile": "Keep the choices about reading in this TOML file, if the command succeeds.",
}


@cache
def _flags(depth: Depth) -> list[Any]:
    """Typer makes flags from a callable's parameters, and a dataclass has one for each field."""
    from models.tables.options import ReadOptions

    declared: list[tuple[str, str, Any, str, str | None]]
    declared = [(name, name, str | None, text, "FILE") for name, text in _PROFILE_FLAGS.items()]
    for name, option in ReadOptions.model_fields.items():
        usage = next(note for note in option.metadata if isinstance(note, Usage))
        if usage.depth <= depth:
            text = " ".join((option.description or "").split())
            declared.append((name, option.alias or name, option.annotation, text, usage.metavar))
    parameters = []
    for name, public_name, kind, text, metavar in declared:
        flag, variable = f"--{public_name.replace('_', '-')}", f"CLINFER_{public_name.upper()}"
        details = typer.Option(flag, envvar=variable, help=text, metavar=metavar)
        default = False if kind is bool else None
        parameters.append((name, Annotated[kind, details], field(default=default)))
    holder = typer.Typer(add_completion=False, rich_markup_mode=None)
    holder.command()(make_dataclass("Flags", parameters))
    return typer.main.get_command(holder).params


class _ReadsFile(TyperCommand):
    depth: ClassVar[Depth]

    def get_params(self, ctx: Any) -> list[Any]:
        """The flags are made only for the command that runs, since that takes a while."""
        declared = [param for param in super().get_params(ctx) if param.name != "reading"]
        return [*declared[:-1], *_flags(self.depth), declared[-1]]  # The last is --help.

    def invoke(self, ctx: Any) -> None:
        import pydantic

        from models.record import describe
        from models.tables.options import ReadOptions

        given = {flag.name: ctx.params.pop(flag.name) for flag in _flags(self.depth)}
        profile, save_as = ((text := given.pop(name)) and Path(text) for name in _PROFILE_FLAGS)
        try:
            options = ReadOptions(**{k: v for k, v in given.items() if v not in (None, (), [])})
        except pydantic.ValidationError as error:
            raise typer.BadParameter(describe(error)) from None
        if profile:
            options = options.over(ReadOptions.from_profile(profile.read_bytes()))
        if save_as:
            _check_destination(save_as, ctx.params.get("overwrite") or save_as == profile)
        ctx.params["reading"] = options
        try:
            super().invoke(ctx)
        except typer.Exit:  # Some rows failed, but the file was read.
            _save(options, save_as)
            raise
        _save(options, save_as)


class ReadsTable(_ReadsFile):
    depth = Depth.TABLE


class ReadsCases(_ReadsFile):
    depth = Depth.CASES


class ReadsLabels(_ReadsFile):
    depth = Depth.LABELS


def _check_destination(path: Path, may_replace: bool) -> None:
    """Even --overwrite replaces only a profile, so a slip cannot cost a data or task file."""
    from models.tables.options import ReadOptions

    if not path.parent.is_dir():
        raise ClinferError("--save-profile must be in a folder that exists.")
    if not path.exists():
        return
    try:
        ReadOptions.from_profile(path.read_bytes())
    except ClinferError:
        raise ClinferError(f"{path} is already there, and is not a profile.") from None
    if not may_replace:
        raise ClinferError(f"Already there: {path}. Choose another name, or pass --overwrite.")


def _save(options: GivenOptions, path: Path | None) -> None:
    if path:
        with replacing(path) as file:
            file.write(options.as_profile().encode())
        typer.echo(f"Wrote {path}. Next time, use --profile {path}.", err=True)
