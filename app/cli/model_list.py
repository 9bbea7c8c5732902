"""Describes a task's models for `clinfer models`: where each came from, and what it answers."""

from datetime import datetime
from typing import Literal

from app.core.offer import Offer, kept_notice
from app.core.registry import StoredModel
from models.record import Record
from models.store.catalog import shipped_models
from models.store.model import Model

Source = Literal["shipped", "--models", "added", "shipped earlier"]
Status = Literal["in service", "answers by name", "not answering"]


class ListedModel(Record):
    name: str
    version: str
    source: Source
    status: Status
    added_by: str | None = None
    added: datetime | None = None


class Promotion(Record):
    name: str
    version: str
    by: str
    time: datetime


class TaskListing(Record):
    task: str
    models: list[ListedModel]
    promotions: list[Promotion]
    """Newest first, which is the order in which rollbacks undo them."""
    notes: list[str]

    @property
    def headline(self) -> str:
        for model in self.models:
            if model.status == "in service":
                return f"{self.task}: {model.name} {model.version} ({model.source}) is in service."
        return f"{self.task}: no model is in service."


def listed(offer: Offer, task: str) -> TaskListing:
    stored, lineup = offer.registry.of(task), offer.lineup(task)
    statuses: dict[str, Status] = {m.version: "answers by name" for m in lineup.models.values()}
    if lineup.in_service:
        statuses[lineup.in_service.version] = "in service"
    sources: list[tuple[Model | StoredModel, Source]] = [
        *((model, "shipped earlier") for model in stored.promoted),
        *((model, "shipped") for model in shipped_models(task).values()),
        *((model, "--models") for model in lineup.from_folder.values()),
        *((model, "added") for model in stored.added),
    ]
    additions = {m.version: {"added_by": m.by, "added": m.time} for m in stored.added}
    by_version = {
        model.version: ListedModel(
            name=model.name,
            version=model.version,
            source=source,
            status=statuses.get(model.version, "not answering"),
        ).model_copy(update=additions.get(model.version))
        for model, source in sources
    }
    notes = [kept_notice(model) for model in lineup.kept]
    if flag := offer.flags.get(task):
        notes.append(_flag_note(task, flag, stored.promoted))
    return TaskListing(
        task=task,
        models=sorted(by_version.values(), key=lambda m: (m.status != "in service", m.name)),
        promotions=[Promotion(**m.model_dump(exclude={"path"})) for m in stored.promoted[::-1]],
        notes=notes,
    )


def _flag_note(task: str, flag: str, promoted: list[StoredModel]) -> str:
    setting = f"--default-model {task}={flag} (CLINFER_DEFAULT_MODEL)"
    if promoted and promoted[-1].name != flag:
        return (
            f"{setting} overrides the promoted {promoted[-1].name}, which will be in service once "
            "the server is restarted without that flag."
        )
    return f"{setting} overrides the promotion of any model with another name."


def as_text(listing: TaskListing) -> str:
    width = max((len(model.name) for model in listing.models), default=0)
    lines = [listing.headline]
    for model in listing.models:
        added = f" by {model.added_by} on {model.added:%Y-%m-%d}" if model.added else ""
        lines.append(
            f"  {model.name:{width}}  {model.version}  {model.status:15}  {model.source}{added}"
        )
    lines += [
        f"  Promoted {it.time:%Y-%m-%dT%H:%M:%SZ} by {it.by}: {it.name} {it.version}"
        for it in listing.promotions
    ]
    return "\n".join([*lines, *(f"  {note}" for note in listing.notes)])
