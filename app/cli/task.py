"""clinfer task init"""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import Overwrite
from app.cli.reading import GivenOptions, ReadsTable
from models.errors import ClinferError
from models.output import replacing
from models.tables.options import ReadOptions

task = typer.Typer(help="Define a task of your own.", no_args_is_help=True, rich_markup_mode=None)


@task.command(cls=ReadsTable)
def init(
    file: Annotated[Path, typer.Argument(help="A labelled CSV, TSV or XLSX file.")],
    label: Annotated[str, typer.Option(help="The column of classes, by heading or number.")],
    name: Annotated[str, typer.Option(help="The task's name, such as skin-lesion.")],
    out: Annotated[Path, typer.Option(help="The task file to write, ending in .toml.")],
    patient: Annotated[
        str | None, typer.Option(help="The column that marks one patient's rows.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(help="Which of two classes is the disease.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="A column to use though it looks like an id or a leak.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    reading: GivenOptions,
) -> None:
    """Draft a commented task file from a labelled table."""
    from models.tasks.task import SHIPPED_TASKS
    from training.data.labelled import read_labelled
    from training.drafting.draft import Hints, draft_task
    from training.drafting.text import summary, task_file

    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise ClinferError("--name takes up to 64 lower-case letters, digits and hyphens.")
    if out.suffix.lower() != ".toml" or not out.parent.is_dir():
        raise ClinferError("--out must end in .toml, and be in a folder that exists.")
    if out.exists() and (not overwrite or out.samefile(file)):
        raise ClinferError(f"{out} is already there. Give another name, or use --overwrite.")
    draft = draft_task(file, Hints(label, patient, positive, keep or ()), reading)
    text, definition = task_file(draft, name)
    with replacing(out) as written:
        written.write(text.encode())
    lines = summary(draft)
    if any(column.left_out for column in draft.columns):
        lines.append("To use a column that was left out, run this again with --keep COLUMN.")
    if (SHIPPED_TASKS / f"{name}.toml").exists():
        lines.append(f"{name} is also a shipped task, which this one will replace when served.")
    try:
        read_labelled(definition, file, reading).require_trainable()
    except ClinferError as error:
        lines.append(f"Training will refuse this file as it stands:\n{error}")
    command = shlex.join(["clinfer", "train", str(out), "--data", str(file), "--out", "my-models"])
    same = " (with the same reading options)" * (reading != ReadOptions())
    typer.echo(
        "\n".join([*lines, f"Wrote {out}. Read it through, then run{same}:", f"  {command}"])
    )
