"""Works out which models answer, from the shipped ones, a folder, the store and the flags.

A server and every command go through here, so they agree.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from app.core.registry import Registry, StoredModel
from models.errors import ClinferError, DefinitionError
from models.store.catalog import (
    ByName,
    Catalog,
    arrange,
    interchangeable,
    is_shipped,
    shipped_models,
    shipped_task_names,
    unknown_task,
)
from models.store.model import Model
from models.tasks.task import Task


@dataclass(frozen=True)
class Lineup:
    """Of one task."""

    models: ByName
    """What answers to each name, with the model in service first."""
    from_folder: ByName
    """The folder's models, with those that are kept."""
    kept: list[Model]
    """They have left the folder, and the store's copies answer, or else shipped ones would."""

    @property
    def in_service(self) -> Model | None:
        return next(iter(self.models.values()), None)


@dataclass(frozen=True)
class Offer:
    registry: Registry
    folder: Mapping[str, ByName] | None
    """The models of --models, by task. None takes those that a server last had."""
    flags: Mapping[str, str] = field(default_factory=dict)
    """Those of --default-model, by task."""
    may_give_way: bool = False
    """The folder was put back on purpose, so what it lacks is not kept."""

    @cached_property
    def task_names(self) -> list[str]:
        names = dict.fromkeys([*shipped_task_names(), *(self.folder or {})])
        for task, stored in self.registry.tasks.items():
            if stored.added or stored.promoted or (self.folder is None and stored.from_folder):
                names[task] = None
        for task in self.flags.keys() - names:
            raise DefinitionError(
                f"The default model {task}={self.flags[task]} is not among the models."
            )
        return list(names)

    def check_known(self, task: str) -> None:
        if task not in self.task_names:
            raise unknown_task(self.task_names)

    def catalog(self) -> Catalog:
        lineups = {task: self.lineup(task).models for task in self.task_names}
        shipped = shipped_task_names()
        return Catalog.of({task: it for task, it in lineups.items() if it or task in shipped})

    def lineup(self, task: str) -> Lineup:
        earlier = self.registry.of(task).from_folder
        present = self._by_name(task, earlier) if self.folder is None else self.folder.get(task, {})
        now = Lineup(self._arranged(task, present), present, [])
        gone = [stored for stored in earlier if stored.name not in present]
        if not gone or self.may_give_way:
            return now
        kept = self._by_name(task, gone)
        definition = next(iter(kept.values())).task
        fitting = {n: m for n, m in present.items() if interchangeable(m.task, definition)}
        if len(fitting) < len(present) and not any(map(is_shipped, now.models.values())):
            return now
        before = Lineup(self._arranged(task, kept | fitting), kept | fitting, [*kept.values()])
        return before if _gives_way(before, now) else now

    def task(self, name: str) -> Task:
        """As the model in service has it, or the newest added if none is."""
        self.check_known(name)
        models = self.lineup(name).models or self._by_name(name, self.registry.of(name).added[-1:])
        return Catalog.of({name: models}).task(name)

    def model(self, task: str, name: str | None) -> Model:
        """What a server would answer with, or else the candidate of that name or version."""
        self.check_known(task)
        models = self.lineup(task).models
        if name is not None:
            return models.get(name) or self.candidate(task, name)
        if not models and (added := self.registry.of(task).added):
            raise ClinferError(
                f"No model of {task} is in service. Name one with --model, or run "
                f"`clinfer models promote {task} {added[-1].name}`."
            )
        return Catalog.of({task: models}).model(task)

    def candidate(self, task: str, wanted: str) -> Model:
        """That version, or the newest of that name: added, or else the folder's, or shipped."""
        self.check_known(task)
        stored = self.registry.of(task)
        in_folder = (self.folder or {}).get(task, {})
        # The weakest claim to a name comes first.
        known: list[Model | StoredModel] = [
            *stored.promoted,
            *shipped_models(task).values(),
            *stored.from_folder,
            *in_folder.values(),
            *stored.added,
        ]
        matches = [model for model in known if wanted in (model.name, model.version)]
        if not matches:
            names = ", ".join(sorted({model.name for model in known})) or "none yet"
            raise ClinferError(
                f"Unknown model for this task. Use one of: {names}. For a model of your own, run "
                "`clinfer models add DIR`, or give its folder with --models."
            )
        newest, rival = matches[-1], in_folder.get(wanted)
        if rival and rival is not newest and all(rival.version != m.version for m in stored.added):
            raise ClinferError(
                f"{wanted} could be version {rival.version} in --models, or {newest.version}, "
                "which was added. Give the version in place of the name."
            )
        return self._loaded(task, newest) if isinstance(newest, StoredModel) else newest

    def _arranged(self, task: str, site: ByName) -> ByName:
        stored = self.registry.of(task)
        promoted = self._by_name(task, stored.promoted)
        # A name stays with the first version that was added, so that adding changes no answer.
        added = self._by_name(task, reversed(stored.added))
        return arrange(task, site, self.flags.get(task), [*promoted.values()], [*added.values()])

    def _by_name(self, task: str, stored: Iterable[StoredModel]) -> ByName:
        """The last of each name, in their order. The others are not loaded."""
        last: dict[str, StoredModel] = {}
        for model in stored:
            last.pop(model.name, None)
            last[model.name] = model
        return {name: self._loaded(task, model) for name, model in last.items()}

    def _loaded(self, task: str, stored: StoredModel) -> Model:
        """From where it was last seen, since its other files are there."""
        namesake = (self.folder or {}).get(task, {}).get(stored.name)
        if namesake and namesake.version == stored.version:
            return namesake
        added = (it for it in self.registry.of(task).added if it.version == stored.version)
        return self.registry.model(next(added, stored))


def _gives_way(before: Lineup, now: Lineup) -> bool:
    """Whether a shipped model would answer a request that one of the site's did."""
    pairs = [(model, now.models.get(name)) for name, model in before.models.items()]
    return any(
        old and new and is_shipped(new) and not is_shipped(old)
        for old, new in [(before.in_service, now.in_service), *pairs]
    )


def kept_notice(model: Model) -> str:
    task = model.task.name
    return (
        f"{task}'s model {model.name} {model.version} is not in --models, and the store's "
        "copy answers in its place. Put it back, or let the shipped model answer with "
        f"`clinfer models remove {task} {model.version}`."
    )
