"""Finds, for a command, the models that a server with the same settings would answer with."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import typer

from app.cli.options import by_task

if TYPE_CHECKING:
    from app.core.offer import Offer
    from models.store.model import Model


class Sources(NamedTuple):
    """A command's --models, --default-model, --state and --audit."""

    folder: Path | None
    default_models: list[str] | None
    state: Path
    url: str | None


@contextmanager
def open_offer(sources: Sources) -> Iterator["Offer"]:
    """It makes no store and changes none."""
    from app.audit.errors import NoTrailError
    from app.audit.store import open_store
    from app.core.offer import Offer
    from app.core.registry import Registry
    from models.store.catalog import read_folder

    flags = by_task(sources.default_models)
    folder = read_folder(sources.folder) if sources.folder else None
    registry = Registry()
    with ExitStack() as stack:
        with suppress(NoTrailError):
            store = open_store(sources.state, sources.url, create=False, upgrade=False)
            registry = Registry.read(stack.enter_context(store))
        yield Offer(registry, folder, flags)


def model_in_service(task: str, name: str | None, sources: Sources) -> "Model":
    """Or the named one. Where the flags alone would not tell which it is, it says so."""
    with open_offer(sources) as offer:
        model = offer.model(task, name)
        for note in _notes(offer, model, name):
            typer.echo(note, err=True)
    return model


def _notes(offer: "Offer", model: "Model", name: str | None) -> Iterator[str]:
    from models.store.catalog import is_shipped

    task = model.task.name
    stored, in_folder = offer.registry.of(task), (offer.folder or {}).get(task, {})
    store = offer.registry.store
    if store and not is_shipped(model) and model not in in_folder.values():
        yield f"Using {model.name} {model.version}, from {store.database.name}."
    if name is None and stored.flag not in (None, model.name):
        yield f"The server was last started with --default-model {task}={stored.flag}."
    if name == model.version:
        return
    newest_added = [other for other in stored.added if other.name == model.name][-1:]
    not_in_service = [
        other
        for other in in_folder.values()
        if other.name == model.name or (name is None and stored.promoted)
    ]
    others = {other.version: other.name for other in newest_added}
    others |= {other.version: other.name for other in not_in_service}
    for version, other_name in others.items():
        if version != model.version:
            yield f"This is not {other_name} {version}. For that one, give --model {version}."
