"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_STATE = Path("~/.local/state/clinfer")

State = Annotated[
    Path,
    typer.Option(
        "--state", envvar="CLINFER_STATE", help="Folder for keys, models and the audit trail."
    ),
]
Audit = Annotated[
    str | None,
    typer.Option(
        "--audit",
        envvar="CLINFER_AUDIT",
        help="A PostgreSQL URL, or 'off'. By default, SQLite in the state folder.",
    ),
]
Models = Annotated[
    Path | None,
    typer.Option(
        "--models",
        envvar="CLINFER_MODELS",
        help="A folder that `train --out` wrote. Its models stand in for the shipped ones.",
    ),
]
ModelName = Annotated[
    str | None, typer.Option("--model", help="A name or a version. [default: the model in service]")
]
DataDir = Annotated[
    Path | None,
    typer.Option("--data-dir", envvar="CLINFER_DATA_DIR", help="Folder of the public data sets."),
]
Seed = Annotated[int, typer.Option("--seed", envvar="CLINFER_SEED", min=0, max=2**31)]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", envvar="CLINFER_JOBS", min=1, help="Folds at once. [default: cores]"),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files that are already there.")
]
DefaultModels = Annotated[
    list[str] | None,
    typer.Option(
        "--default-model",
        envvar="CLINFER_DEFAULT_MODEL",
        metavar="TASK=MODEL",
        help="The model that answers a task when none is named. Repeat for more tasks.",
    ),
]


def by_task(pairs: list[str] | None) -> dict[str, str]:
    if not all(pair.count("=") == 1 for pair in pairs or []):
        raise typer.BadParameter("Write each as TASK=MODEL.", param_hint="--default-model")
    return dict(pair.split("=") for pair in pairs or [])
