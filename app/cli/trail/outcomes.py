"""`clinfer outcomes`: bring outcomes in from a table, and take labelled cases out."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_STATE, Audit, Overwrite, State
from app.cli.reading import GivenOptions, ReadsLabels
from app.cli.score import SOME_ROWS_FAILED, check_out
from app.cli.trail.audit import SinceOption, UntilOption
from app.cli.trail.keys import operator
from models.errors import ClinferError

outcomes = typer.Typer(
    help="Attach outcomes to stored cases, and export them to learn from.", no_args_is_help=True
)

TaskName = Annotated[str, typer.Argument(help="A task's name.")]

_REMARKS = {
    "corrected": "corrects its case's earlier outcome.",
    "superseded": "is passed over: its case has a later outcome, or this one was withdrawn. To "
    "make it count, give it a later date.",
}


@outcomes.command("import", cls=ReadsLabels)
def import_(
    task: TaskName,
    file: Annotated[
        Path, typer.Argument(help="A table with `label`, and `prediction` or `patient`.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and store nothing.")
    ] = False,
    state: State = DEFAULT_STATE,
    url: Audit = None,
    *,
    reading: GivenOptions,
) -> None:
    """Store a table's outcomes. Exits with 3 if some rows matched no case, or more than one."""
    from app.audit.store import open_store
    from app.monitoring.in_service import task_in_service
    from app.outcomes.importing import read_outcomes
    from app.outcomes.recording import Sender, record_outcomes
    from models.tables.report import counted

    with open_store(state, url, create=False) as store, file.open("rb") as source:
        definition = task_in_service(store, task)
        table = read_outcomes(definition, source, reading)
        typer.echo("\n".join(table.reading.lines()), err=True)
        if table.undated:
            typer.echo(
                f"With no date: {counted(table.undated, 'outcome')}. Each is taken as today's.",
                err=True,
            )
        sender = Sender(operator(), "outcomes import")
        results = record_outcomes(
            store, definition, table.outcomes, sender, in_order=False, dry_run=dry_run
        )
    tally: Counter[str] = Counter()
    for row, result in zip(table.rows, results, strict=True):
        if isinstance(result, list):
            tally["not stored"] += 1
            typer.echo(f"Row {row}: {' '.join(map(str, result))}")
        else:
            tally[result.status] += 1
            if remark := _REMARKS.get(result.status):
                typer.echo(f"Row {row}: {remark}")
    tally["left out on purpose"] = table.left_out
    counts = ", ".join(f"{count:,} {status}" for status, count in tally.items() if count)
    summary = f"{counted(tally.total(), 'outcome')}: {counts}."
    typer.echo(f"{summary} This was a dry run, so nothing was stored." if dry_run else summary)
    if tally["not stored"]:
        typer.echo("Mend those rows and import the whole file again: a repeat changes nothing.")
        raise typer.Exit(SOME_ROWS_FAILED)


@outcomes.command()
def export(
    task: TaskName,
    out: Annotated[Path, typer.Option(help="The CSV file to write. It holds patients' values.")],
    since: SinceOption = None,
    until: UntilOption = None,
    overwrite: Overwrite = False,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Write the cases that have an outcome, as a file for evaluate, recalibrate and train."""
    from app.audit.entry import event
    from app.audit.store import open_store
    from app.monitoring.in_service import task_in_service
    from app.monitoring.reading import read_history
    from app.outcomes.exporting import write_labelled
    from models.monitoring.follow_up import follow_up_of, what_is_unknown
    from models.output import replacing
    from models.tables.report import counted

    check_out(out, overwrite)
    with open_store(state, url, create=False) as store:
        definition = task_in_service(store, task)
        history = read_history(store, definition)
        cases = history.cases.between(since, until)
        follow_up = follow_up_of(definition, cases)
        unknowns = what_is_unknown(definition, follow_up)
        if not len(labelled := cases.where(cases.has_outcome & cases.counted)):
            none = f"None of the {counted(len(cases), 'case')} has an outcome."
            raise ClinferError(f"{' '.join(unknowns) or none} Nothing was written.")
        with replacing(out, private=True) as file:
            rows = write_labelled(store, definition, history, labelled, file)
            exported = event("outcomes_exported", operator(), {"cases": rows})
            store.append([exported._replace(task=task)])
    typer.echo(f"Wrote {counted(rows, 'case')} to {out}. It holds patients' values.", err=True)
    for sentence in unknowns:
        typer.echo(sentence, err=True)
    if follow_up.horizon and follow_up.horizon.awaiting_news:
        typer.echo("A model fitted on these may overstate the risk.", err=True)
    elif follow_up.state == "uneven" and not follow_up.horizon:
        typer.echo(
            "A model fitted on these would learn who gets followed up. First gather outcomes for "
            "all of the rarer answers, or for a random sample of every answer alike.",
            err=True,
        )
