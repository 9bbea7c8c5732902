"""clinfer card"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import ModelName, Models, Overwrite


def card(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    out: Annotated[Path, typer.Option(help="The HTML file to write.", dir_okay=False)],
    model: ModelName = None,
    models: Models = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model's card as a self-contained, printable page."""
    from models.store.catalog import load_catalog
    from training.reports.pages import card_page, check_page_path, write_page

    chosen = load_catalog(models).model(task, model)
    check_page_path(out, overwrite)
    write_page(card_page(chosen), out)
    typer.echo(f"Wrote {out}, for {chosen.name} version {chosen.version}.")
