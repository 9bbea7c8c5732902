"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_STATE = Path("~/.local/state/clinfer")

State = Annotated[
    Path,
    typer.Option("--state", envvar="CLINFER_STATE", help="Folder for keys and the audit trail."),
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
