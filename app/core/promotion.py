"""Adds, promotes, rolls back and removes models. Each change is tried, then made and recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.audit.entry import event
from app.audit.store import Store, extend
from app.core.offer import Offer
from app.core.registry import Registration, StoredModel, read_registrations, write_registration
from models.errors import ClinferError
from models.store.catalog import differences, is_shipped
from models.store.model import Model


@dataclass(frozen=True)
class ModelChange:
    """One that has passed its checks, and is yet to be made."""

    kind: str
    task: str
    actor: str
    subject: StoredModel
    before: Offer
    after: Offer
    files: Sequence[Model]


def adding(offer: Offer, model: Model, actor: str) -> ModelChange:
    """One that is there already keeps its place, and only learns where its file now lies."""
    task, new = model.task.name, StoredModel.of(model, actor)
    stored = offer.registry.of(task)
    added = [
        old.model_copy(update={"path": new.path}) if old.version == new.version else old
        for old in stored.added
    ]
    if not is_added(offer, model):
        added.append(new)
    return _tried("model_added", offer, task, stored.changed(added=added), new, actor, model)


def is_added(offer: Offer, model: Model) -> bool:
    return any(model.version == old.version for old in offer.registry.of(model.task.name).added)


def promoting(offer: Offer, model: Model, actor: str, *, force: bool = False) -> ModelChange:
    task, new = model.task.name, StoredModel.of(model, actor)
    current = None if force else offer.lineup(task).in_service
    if current and (changed := differences(current.task, model.task)):
        raise ClinferError(
            f"{model.name} {model.version} and the model in service differ in "
            f"{', '.join(changed)}, so what callers send could be refused or misread. Nothing was "
            "changed. Once every caller is ready, add --force."
        )
    stored = offer.registry.of(task)
    added = stored.added if is_shipped(model) or is_added(offer, model) else [*stored.added, new]
    stored = stored.changed(added=added, promoted=[*stored.promoted, new])
    return _tried("model_promoted", offer, task, stored, new, actor, model)


def rolling_back(offer: Offer, task: str, actor: str) -> ModelChange:
    offer.check_known(task)
    stored = offer.registry.of(task)
    if not stored.promoted:
        raise ClinferError(
            f"{task} has no promotion to undo. To change its model, choose one from "
            f"`clinfer models list`, and run `clinfer models promote {task} VERSION`."
        )
    *earlier, last = stored.promoted
    return _tried("model_rolled_back", offer, task, stored.changed(promoted=earlier), last, actor)


def removing(offer: Offer, task: str, wanted: str, actor: str) -> ModelChange:
    """Of an added model, or the copy of a folder's. Its file stays, for replays."""
    offer.check_known(task)
    stored = offer.registry.of(task)
    matches = {
        model.version: model
        for model in (*stored.added, *stored.from_folder)
        if wanted in (model.name, model.version)
    }
    if len(matches) != 1:
        raise ClinferError(
            f"{wanted} has several versions. Give one: {', '.join(matches)}."
            if matches
            else "The store has no such model to remove. `clinfer models list` shows them."
        )
    [model] = matches.values()
    if any(model.version == promoted.version for promoted in stored.promoted):
        raise ClinferError(
            f"{model.name} {model.version} is promoted, or a rollback would return to it. "
            "Roll back past it first."
        )
    answering = offer.lineup(task).in_service
    if offer.flags.get(task) == model.name and answering and answering.version == model.version:
        raise ClinferError(f"--default-model names {model.name}. First restart without that flag.")
    stored = stored.changed(
        added=[other for other in stored.added if other.version != model.version],
        from_folder=[other for other in stored.from_folder if other.version != model.version],
    )
    return _tried("model_removed", offer, task, stored, model, actor)


def _tried(
    kind: str,
    offer: Offer,
    task: str,
    registration: Registration,
    subject: StoredModel,
    actor: str,
    *files: Model,
) -> ModelChange:
    after = replace(offer, registry=offer.registry.with_task(task, registration, *files))
    after.lineup(task)  # Loads and self-tests every model that would answer, as a server will.
    return ModelChange(kind, task, actor, subject, offer, after, files)


def make(store: Store, changes: Sequence[ModelChange]) -> None:
    """All or none, each with its record."""
    with store.database.transaction() as connection:
        for change in changes:
            task, subject = change.task, change.subject
            current = read_registrations(connection).get(task, Registration())
            if current != change.before.registry.of(task):
                raise ClinferError(
                    f"The models of {task} were changed meanwhile, so nothing was done. Look at "
                    "`clinfer models list`, and try again."
                )
            write_registration(connection, task, change.after.registry.of(task), change.files)
            answering = change.after.lineup(task).in_service
            details = {
                "in_service": answering and {"model": answering.name, "version": answering.version}
            }
            entry = event(change.kind, change.actor, details)._replace(
                task=task, model=subject.name, model_version=subject.version
            )
            extend(connection, [entry])
