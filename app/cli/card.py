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

    found = load_catalog(models).model(task, model)
    check_page_path(out, overwrite)
    write_page(card_page(found), out)
    typer.echo(f"Wrote {out}, for {found.name} version {found.version}.")
