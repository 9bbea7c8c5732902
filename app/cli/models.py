"""`clinfer models`: keep a site's models in the store, and choose the one in service."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.in_service import Sources, open_offer
from app.cli.options import DEFAULT_STATE, Audit, DefaultModels, Models, State
from app.cli.trail.keys import operator
from models.errors import ClinferError, DefinitionError

if TYPE_CHECKING:
    from app.core.offer import Offer
    from app.core.promotion import ModelChange

models = typer.Typer(help="Add, list, promote and roll back models.", no_args_is_help=True)

TaskName = Annotated[str, typer.Argument(help="A task's name.")]
NameOrVersion = Annotated[str, typer.Argument(help="A model's name, or its version.")]


@models.command()
def add(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that `train` or `recalibrate` wrote.")
    ],
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Check a folder's models and copy them to the store. No answer changes."""
    from app.core.promotion import adding, is_added
    from models.store.catalog import passed_over, read_folder

    by_task = read_folder(folder)
    # The newest is the one that other commands suggest, so a model that lost a choice goes first.
    losers = [model for site in by_task.values() for model in passed_over(site)]
    new = [*dict.fromkeys([*losers, *(m for site in by_task.values() for m in site.values())])]
    if not new:
        raise ClinferError(f"{folder} holds no model. Give a folder that `train` wrote.")
    sources, changes, lines = Sources(models, default_model, state, url), [], []
    with _as_served(sources) as offer:
        for model in new:
            task, was_added = model.task.name, is_added(offer, model)
            changes.append(adding(offer, model, operator()))
            offer = changes[-1].after
            verb = "Already added" if was_added else "Added"
            lines.append(f"{verb}: {task} {model.name} {model.version}.")
            lineup = offer.lineup(task)
            if lineup.in_service and lineup.in_service.version == model.version:
                continue
            namesake = lineup.models.get(model.name)
            if namesake is None:
                lines.append("  It answers no caller until it is promoted.")
            elif namesake.version == model.version:
                lines.append("  It answers only callers that name it.")
            else:
                lines.append(f"  Its name stays with version {namesake.version} for now.")
            if model in losers:
                lines.append("  Training made the other method the default, so promote that one.")
                continue
            wanted = model.name if namesake in (None, model) else model.version
            lines.append(f"  To put it in service: clinfer models promote {task} {wanted}")
        _make(sources, changes)
    typer.echo("\n".join(lines))


@models.command("list")
def list_(
    task: Annotated[str | None, typer.Argument(help="Only this task.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Show each task's models, where they came from, and which is in service."""
    import json

    from app.cli.model_list import as_text, listed

    with _as_served(Sources(models, default_model, state, url)) as offer:
        if task is not None:
            offer.check_known(task)
        if not offer.registry.store:
            typer.echo(
                "There is no store yet. If a server runs, check --state and --audit.", err=True
            )
        listings = [listed(offer, name) for name in ([task] if task else offer.task_names)]
    if as_json:
        typer.echo(json.dumps([it.model_dump(mode="json") for it in listings], indent=2))
    else:
        typer.echo("\n\n".join(map(as_text, listings)))


@models.command()
def promote(
    task: TaskName,
    model: NameOrVersion,
    force: Annotated[
        bool, typer.Option("--force", help="Even if its fields, units or classes are different.")
    ] = False,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Make a model the one that answers when none is named. A name means its newest version."""
    from app.core.promotion import promoting

    sources = Sources(models, default_model, state, url)
    with _as_served(sources) as offer:
        chosen, promoted = offer.candidate(task, model), offer.registry.of(task).promoted
        if promoted and promoted[-1].version == chosen.version:
            typer.echo(f"{chosen.name} {chosen.version} is already promoted. Nothing was changed.")
        else:
            change = promoting(offer, chosen, operator(), force=force)
            _make(sources, [change])
            offer = change.after
            typer.echo(f"Promoted {chosen.name} {chosen.version}.")
            for warning in chosen.card.warnings:
                typer.echo(f"Its card warns: {warning}")
        _show_result(offer, task)


@models.command()
def rollback(
    task: TaskName,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Undo the task's last promotion. Run it again to undo the one before."""
    from app.core.promotion import rolling_back

    sources = Sources(models, default_model, state, url)
    with _as_served(sources, needs_store=True) as offer:
        change = rolling_back(offer, task, operator())
        _make(sources, [change])
        typer.echo(f"Undid the promotion of {change.subject.name} {change.subject.version}.")
        _show_result(change.after, task)


@models.command()
def remove(
    task: TaskName,
    model: NameOrVersion,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Withdraw an added model, or one that has left --models. Its answers can still be replayed."""
    from app.core.promotion import removing

    sources = Sources(models, default_model, state, url)
    with _as_served(sources, needs_store=True) as offer:
        change = removing(offer, task, model, operator())
        _make(sources, [change])
        name, version = change.subject.name, change.subject.version
        typer.echo(f"Removed {name} {version} from the store's list.")
        if any(version == copy.version for copy in offer.registry.of(task).from_folder):
            typer.echo("It goes on answering for as long as its file is in a server's --models.")
        if successor := change.after.lineup(task).models.get(name):
            typer.echo(f"Callers that name {name} get version {successor.version}.")
        _show_result(change.after, task)


@contextmanager
def _as_served(sources: Sources, *, needs_store: bool = False) -> Iterator["Offer"]:
    """With the server's folder and flags, where the command was given none that it can use."""
    from app.audit.db.schema import missing

    with ExitStack() as stack:
        try:
            offer = stack.enter_context(open_offer(sources))
        except DefinitionError as error:  # A broken folder must not hold up a rollback.
            offer = stack.enter_context(open_offer(sources._replace(folder=None)))
            typer.echo(f"--models is passed over: {error}", err=True)
        if needs_store and not offer.registry.store:
            raise missing("that database" if sources.url else sources.state)
        flags = {task: stored.flag for task, stored in offer.registry.tasks.items() if stored.flag}
        yield replace(offer, flags={**flags, **offer.flags})


def _make(sources: Sources, changes: Sequence["ModelChange"]) -> None:
    from app.audit.store import open_store
    from app.core.promotion import make

    with open_store(sources.state, sources.url) as store:
        make(store, changes)
    if not changes[0].before.registry.store:
        typer.echo(
            f"Made a new store, {store.database.name}. A server that is running does not use it: "
            "give its --state and --audit.",
            err=True,
        )


def _show_result(offer: "Offer", task: str) -> None:
    from app.cli.model_list import listed

    listing = listed(offer, task)
    typer.echo("\n".join([listing.headline, *listing.notes]))
