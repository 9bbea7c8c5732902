"""clinfer card"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.in_service import Sources, model_in_service
from app.cli.options import DEFAULT_STATE, Audit, DefaultModels, ModelName, Models, Overwrite, State


def card(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    out: Annotated[Path, typer.Option(help="The HTML file to write.", dir_okay=False)],
    model: ModelName = None,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model's card as a self-contained, printable page."""
    from training.reports.pages import card_page, check_page_path, write_page

    chosen = model_in_service(task, model, Sources(models, default_model, state, url))
    check_page_path(out, overwrite)
    write_page(card_page(chosen), out)
    typer.echo(f"Wrote {out}, for {chosen.name} version {chosen.version}.")
