"""clinfer train"""

from pathlib import Path
from typing import Annotated

import typer


def train(
    task: Annotated[str, typer.Argument(help="A task's name, or the path of its TOML file.")],
    out: Annotated[Path, typer.Option(help="The models folder to write into.")],
    model: Annotated[
        list[str] | None,
        typer.Option(help="A model to train; repeat for more. [default: additive]"),
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(envvar="CLINFER_DATA_DIR", help="Folder of the public data sets.")
    ] = None,
    seed: Annotated[int, typer.Option(envvar="CLINFER_SEED", min=0, max=2**31)] = 0,
    jobs: Annotated[
        int | None,
        typer.Option(envvar="CLINFER_JOBS", min=1, help="Folds at once. [default: cores]"),
    ] = None,
    export_joblib: Annotated[
        bool, typer.Option("--joblib", help="Also export the fitted estimator, for notebooks.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace existing models.")
    ] = False,
) -> None:
    """Train models for a task, and measure them by cross-validation."""
    from models.task import find_task
    from training.public import load_public
    from training.run import run_training

    definition = find_task(task)
    data = load_public(definition, data_dir)
    names = list(dict.fromkeys(model or [definition.default_model]))
    run_training(data, names, out, seed, jobs or -1, export_joblib, overwrite)
