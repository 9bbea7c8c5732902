"""clinfer evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import ModelName, Models, Overwrite
from app.cli.reading import GivenOptions


def evaluate(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    file: Annotated[Path, typer.Argument(help="Local cases: a column per field, and `label`.")],
    model: ModelName = None,
    models: Models = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    html: Annotated[
        Path | None, typer.Option(help="Also write a printable report here.", dir_okay=False)
    ] = None,
    overwrite: Overwrite = False,
    *,
    reading: GivenOptions,
) -> None:
    """Measure a served model on local labelled cases, and say whether it holds."""
    from models.store.catalog import load_catalog
    from training.data.labelled import read_labelled
    from training.local.validation import validate
    from training.reports.terminal import console, show_validation

    served = load_catalog(models).model(task, model)
    found = validate(served, read_labelled(served.task, file, reading, served))
    if html:
        from training.reports.pages import check_page_path, validation_page, write_page

        check_page_path(html, overwrite)
        write_page(validation_page(served, found), html)
        typer.echo(f"Wrote {html}.", err=True)
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
    else:
        show_validation(console(), found)
