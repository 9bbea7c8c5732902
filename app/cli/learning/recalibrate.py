"""Defines `clinfer recalibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.in_service import Sources, model_in_service
from app.cli.learning.labelled import read_and_show
from app.cli.options import (
    DEFAULT_STATE,
    Audit,
    DefaultModels,
    Jobs,
    ModelName,
    Models,
    Overwrite,
    Seed,
    State,
)
from app.cli.reading import GivenOptions


def recalibrate(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    file: Annotated[Path, typer.Argument(help="Local cases: a column per field, and `label`.")],
    out: Annotated[Path, typer.Option(help="The models folder to write into.", file_okay=False)],
    model: ModelName = None,
    name: Annotated[
        str | None, typer.Option(help="The new model's name. [default: the old one's]")
    ] = None,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    *,
    reading: GivenOptions,
) -> None:
    """Keep a model's scores, and refit its probabilities and review thresholds on local cases."""
    from training.destination import Destination
    from training.local.successor import successors_task
    from training.run import run_recalibration

    to = Destination(out, overwrite)
    served = model_in_service(
        task, model, Sources(to.unless_new(models), default_model, state, url)
    )
    cases = read_and_show(successors_task(served), file, reading, served)
    run_recalibration(served, cases, name or served.name, to, seed, jobs or -1)
