"""Defines `clinfer train`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.in_service import Sources, open_offer
from app.cli.learning.labelled import read_and_show
from app.cli.options import (
    DEFAULT_STATE,
    Audit,
    DataDir,
    DefaultModels,
    Jobs,
    Models,
    Overwrite,
    Seed,
    State,
)
from app.cli.reading import GivenOptions


def train(
    task: Annotated[str, typer.Argument(help="A task's name, or the path of its TOML file.")],
    out: Annotated[Path, typer.Option(help="The models folder to write into.", file_okay=False)],
    data: Annotated[
        Path | None, typer.Option(help="A labelled file. [default: the task's public data]")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="A model to train; repeat for more. `auto` tries additive and boosted, and "
            "chooses. [default: the task's default]"
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What callers will ask for it by. [default: the --model]")
    ] = None,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
    data_dir: DataDir = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    export_joblib: Annotated[
        bool, typer.Option("--joblib", help="Also export the fitted estimator, for notebooks.")
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: GivenOptions,
) -> None:
    """Train models for a task, measure them by cross-validation, and write their cards."""
    from models.tasks.task import find_task
    from training.data.public import load_public
    from training.destination import Destination
    from training.local.successor import successors_task
    from training.run import run_training

    if name and len(set(model or [])) > 1:
        raise typer.BadParameter("It names one model, so give one --model.", param_hint="--name")
    to = Destination(out, overwrite, export_joblib)
    if data is None:
        definition = find_task(task)
        cases, served = load_public(definition, data_dir), {}
    else:
        with open_offer(Sources(to.unless_new(models), default_model, state, url)) as offer:
            definition = offer.task(task) if task in offer.task_names else find_task(task)
            served = offer.lineup(definition.name).models
        current = next(iter(served.values()), None)
        if current and task == current.task.name:
            definition = successors_task(current)
        definition = definition.without([])  # This file may have what an earlier one lacked.
        cases = read_and_show(definition, data, reading, current, absent_means="not used")
    methods = {name or method: method for method in model or [definition.default_model]}
    run_training(cases, methods, to, seed, jobs or -1, served)
