"""Defines `clinfer evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.in_service import Sources, model_in_service
from app.cli.learning.labelled import read_and_show
from app.cli.options import DEFAULT_STATE, Audit, DefaultModels, ModelName, Models, Overwrite, State
from app.cli.reading import GivenOptions

_FAILED, _UNDECIDED = 3, 4


def evaluate(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    file: Annotated[Path, typer.Argument(help="Local cases: a column per field, and `label`.")],
    model: ModelName = None,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Also measure each group, such as a sex or clinic."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    html: Annotated[
        Path | None, typer.Option(help="Also write a printable report here.", dir_okay=False)
    ] = None,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Exit with 3 if the model fails, and 4 if it is undecided."),
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: GivenOptions,
) -> None:
    """Measure a served model on local labelled cases, and say whether it holds."""
    from training.local.validation import validate
    from training.reports.terminal import console, show_validation

    served = model_in_service(task, model, Sources(models, default_model, state, url))
    cases = read_and_show(served.task, file, reading, served, by, to_stderr=as_json)
    validation = validate(served, cases)
    if html:
        from training.reports.pages import check_page_path, validation_page, write_page

        check_page_path(html, overwrite)
        write_page(validation_page(served, validation), html)
        typer.echo(f"Wrote {html}.", err=True)
    if as_json:
        typer.echo(validation.model_dump_json(indent=2))
    else:
        show_validation(console(), served.task, validation)
    if strict and validation.verdict != "holds":
        raise typer.Exit(_UNDECIDED if validation.verdict == "too few cases to say" else _FAILED)
