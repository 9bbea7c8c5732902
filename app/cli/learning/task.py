"""Defines `clinfer task init` and `clinfer task show`."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from app.cli.in_service import Sources, model_in_service, open_offer
from app.cli.options import DEFAULT_STATE, Audit, DefaultModels, ModelName, Models, Overwrite, State
from app.cli.reading import GivenOptions, ReadsTable
from models.errors import ClinferError
from models.output import replacing

task = typer.Typer(help="Define a task of your own.", no_args_is_help=True, rich_markup_mode=None)


@task.command(cls=ReadsTable)
def init(
    file: Annotated[Path, typer.Argument(help="A labelled table: text, or a workbook.")],
    label: Annotated[str, typer.Option(help="The column of classes, by heading or number.")],
    name: Annotated[str, typer.Option(help="The task's name, such as skin-lesion.")],
    out: Annotated[Path, typer.Option(help="The task file to write, ending in .toml.")],
    patient: Annotated[
        str | None, typer.Option(help="The column that marks one patient's rows.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(help="Which of two classes is the disease.")
    ] = None,
    meanings: Annotated[
        list[str] | None,
        typer.Option(
            "--class",
            metavar="VALUE=CLASS",
            help="The class that a label stands for. With no CLASS, its rows are left out.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="A column to use though it looks like an id or a leak.")
    ] = None,
    horizon: Annotated[
        float | None,
        typer.Option(metavar="MONTHS", help="Ask for the risk of the event within this time."),
    ] = None,
    months: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The time to the event, or to the last follow-up."),
    ] = None,
    followed_up: Annotated[
        bool,
        typer.Option("--followed-up", help="Everyone with no event was followed to the horizon."),
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: GivenOptions,
) -> None:
    """Draft a commented task file from a labelled table."""
    from models.tables.options import ReadOptions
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
    hints = Hints(
        label, patient, positive, keep or (), meanings or (), horizon, months, followed_up
    )
    draft = draft_task(file, hints, reading)
    text, definition = task_file(draft, name)
    with replacing(out) as written:
        written.write(text.encode())
    lines = summary(draft)
    if draft.ignored:
        lines.append("To use a column that was left out, run this again with --keep COLUMN.")
    if (SHIPPED_TASKS / f"{name}.toml").exists():
        lines.append(f"{name} is also a shipped task, which this one will replace when served.")
    still_needed = _beyond_task_file(reading)
    try:
        data = read_labelled(definition, file, ReadOptions.model_validate(still_needed))
        assert data.reading is not None
        cohort = data.cohort()
        lines += [*data.reading.lines(), f"{cohort.rows:,} rows from {cohort.patients:,} patients."]
        lines += [f"Set aside: {note}" for note in data.set_aside]
        data.require_trainable()
    except ClinferError as error:
        lines.append(f"Training will refuse this file as it stands:\n{error}")
    command = ["clinfer", "train", str(out), "--data", str(file), "--out", "my-models"]
    for option, chosen in still_needed.items():
        command += [f"--{option.replace('_', '-')}", str(chosen)]
    lines += [f"Wrote {out}. Read it through, then run:", f"  {shlex.join(command)}"]
    typer.echo("\n".join(lines))


def _beyond_task_file(options: GivenOptions) -> dict[str, str | int]:
    """The options about how this one file was saved. The task file has taken in the others."""
    names = {"sheet", "decimal", "encoding", "delimiter", "header_row"}
    return options.model_dump(include=names, exclude_defaults=True)


@task.command()
def show(
    name: Annotated[str, typer.Argument(metavar="TASK", help="A task's name.")],
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
    model: ModelName = None,
) -> None:
    """Print a task's TOML, to read or to copy and edit."""
    import tomli_w

    from models.tasks.task import SHIPPED_TASKS, load_task

    sources = Sources(models, default_model, state, url)
    if model:
        definition = model_in_service(name, model, sources).task
    else:
        with open_offer(sources) as offer:
            definition = offer.task(name)
    shipped = SHIPPED_TASKS / f"{definition.name}.toml"
    if shipped.exists() and load_task(shipped).model_dump() == definition.model_dump():
        content = shipped.read_bytes()  # Its comments give the sources of its rules.
    else:
        keys = definition.model_dump(mode="json", exclude_defaults=True)
        content = tomli_w.dumps({"format": definition.format} | keys).encode()
    typer.echo(content, nl=False)  # As bytes, since TOML is UTF-8 whatever the terminal's encoding.
