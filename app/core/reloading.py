"""Watches the store and the models folder. A change is loaded, checked, recorded and swapped in."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from app.audit.entry import event
from app.audit.errors import AuditError
from app.audit.store import Store
from app.core.offer import Offer, kept_notice
from app.core.registry import (
    Registration,
    Registry,
    StoredModel,
    read_registrations,
    write_registration,
)
from app.core.service import Service
from app.settings import Settings
from app.telemetry.logs import logger
from models.errors import DefinitionError
from models.store.catalog import Catalog, model_files, read_folder

_POLL_SECONDS = 0.5
_SERVER = "server:"

FolderState = tuple[tuple[Path, int, int, int], ...]
"""The path, inode, size and time of the folder, of each model file, and of the folders between."""


def folder_state(folder: Path | None) -> FolderState | None:
    """What would change if a model did; None while the folder is away.

    Moving the whole folder away and back does not change it.
    """
    try:
        if folder is None or not folder.is_dir():
            return None
        files = model_files(folder)
        stats = {path: path.stat() for path in (folder, *(file.parent for file in files), *files)}
    except OSError:
        return None
    return tuple(
        (path, stat.st_ino, stat.st_size, stat.st_ctime_ns if path in files else stat.st_mtime_ns)
        for path, stat in stats.items()
    )


@dataclass(frozen=True)
class ModelSources:
    """What a server starts with."""

    folder_state: FolderState | None
    offer: Offer

    @classmethod
    def read(cls, settings: Settings) -> Self:
        state = folder_state(settings.models)  # First, so that a change while loading is noticed.
        folder = read_folder(settings.models) if settings.models else {}
        return cls(state, Offer(Registry(), folder, settings.default_models))

    def with_registry(self, store: Store) -> Self:
        return replace(self, offer=replace(self.offer, registry=Registry.read(store)))


class Reloader:
    def __init__(self, service: Service, settings: Settings, sources: ModelSources) -> None:
        self._service = service
        self._store = service.trail.store
        self._folder = settings.models
        self._offer = sources.offer
        self._tried_folder = sources.folder_state
        self._due = False
        self._refused: set[Literal["store", "folder"]] = set()
        self._kept = _notices(sources.offer)
        self._served_folders = set() if self._kept else {hash(sources.folder_state)}

    @property
    def failed(self) -> bool:
        """A change was refused, or a model has left the folder, and older models are serving."""
        return bool(self._refused or self._kept)

    def reload_soon(self) -> None:
        self._due = True

    async def announce_start(self) -> None:
        try:
            await self._adopt(self._offer, self._service.catalog, is_new_folder=True)
        except (AuditError, DefinitionError):
            self.reload_soon()

    async def watch(self) -> None:
        previous, settled = self._tried_folder, True
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            current = folder_state(self._folder)
            # A folder that is still changing is still being copied.
            was_settled, settled, previous = settled, current == previous, current
            # One turn's wait, or another worker's note of the new folder would look like a loss.
            if (was_settled and not settled) or not self._service.trail.healthy:
                continue
            with suppress(AuditError):  # The trail reports its failures. The next turn tries again.
                if settled and (self._due or _files(current) != _files(self._tried_folder)):
                    await self._follow_folder(current)
                await self._follow_store()
                if not self.failed and _files(current) == _files(self._tried_folder):
                    self._served_folders.add(hash(current))

    async def _follow_store(self) -> None:
        """With the folder as it was last accepted, so that a broken one holds up no rollback."""
        try:
            registry = await asyncio.to_thread(self._offer.registry.refreshed)
            if registry.tasks != self._offer.registry.tasks:
                offer = replace(self._offer, registry=registry)
                catalog = await asyncio.to_thread(offer.catalog)
                if _summary(catalog) == _summary(self._service.catalog):
                    self._offer, self._kept = offer, _notices(offer)
                else:
                    await self._adopt(offer, catalog, is_new_folder=False)
                    self._service.metrics.reloads.labels("loaded").inc()
        except DefinitionError as error:
            if "store" not in self._refused:
                self._refuse("store", error)
        else:
            self._refused.discard("store")

    async def _follow_folder(self, seen: FolderState | None) -> None:
        self._due = False
        # A folder that was served before, and is back untouched, is somebody's rollback.
        is_put_back = hash(seen) in self._served_folders and seen != self._tried_folder
        try:
            folder = await asyncio.to_thread(read_folder, self._folder) if self._folder else {}
            registry = await asyncio.to_thread(self._offer.registry.refreshed)
            offer = Offer(registry, folder, self._offer.flags, may_give_way=is_put_back)
            catalog = await asyncio.to_thread(offer.catalog)
            if folder_state(self._folder) != seen:
                self.reload_soon()
                return
            await self._adopt(offer, catalog, is_new_folder=True)
        except AuditError:
            self.reload_soon()
            raise
        except (DefinitionError, OSError) as error:
            self._refuse("folder", error)
        else:
            self._refused.discard("folder")
            self._service.metrics.reloads.labels("refused" if self._kept else "loaded").inc()
        self._tried_folder = seen

    def _refuse(self, source: Literal["store", "folder"], error: Exception) -> None:
        self._refused.add(source)
        logger.error("The models were not changed, and the old ones still serve. %s", error)
        self._service.metrics.reloads.labels("refused").inc()

    async def _adopt(self, offer: Offer, catalog: Catalog, *, is_new_folder: bool) -> None:
        if is_new_folder:
            offer = await asyncio.to_thread(_remember_folder, self._store, offer)
        await self._service.trail.record([event("models_loaded", _SERVER, _summary(catalog))])
        self._service.catalog, self._offer, self._kept = catalog, offer, _notices(offer)
        logger.info("Loaded %d models.", len(catalog.all_models()))
        for notice in self._kept:
            logger.error("%s", notice)


def _files(state: FolderState | None) -> list[object] | None:
    return None if state is None else [entry for entry in state if entry[0].suffix == ".json"]


def _notices(offer: Offer) -> list[str]:
    return [kept_notice(model) for task in offer.task_names for model in offer.lineup(task).kept]


def _summary(catalog: Catalog) -> dict[str, object]:
    versions = {
        task: {name: model.version for name, model in models.items()}
        for task, models in catalog.models.items()
    }
    defaults = {task: catalog.default_model(task) for task in catalog.tasks}
    return {"models": versions, "defaults": defaults}


def _remember_folder(store: Store, offer: Offer) -> Offer:
    """Copy the folder's models to the store, so that none is lost with its file. Note the flags."""
    registry = offer.registry
    for task in dict.fromkeys([*offer.task_names, *registry.tasks]):
        models, flag = [*offer.lineup(task).from_folder.values()], offer.flags.get(task)
        copies, known = [StoredModel.of(model, _SERVER) for model in models], registry.of(task)
        if (_places(copies), flag) != (_places(known.from_folder), known.flag):
            with store.database.transaction() as connection:
                current = read_registrations(connection).get(task, Registration())
                current = current.changed(from_folder=copies, flag=flag)
                write_registration(connection, task, current, models)
            registry = registry.with_task(task, known.changed(from_folder=copies, flag=flag))
    return replace(offer, registry=registry, may_give_way=False)


def _places(models: list[StoredModel]) -> set[tuple[str, str | None]]:
    return {(model.version, model.path) for model in models}
