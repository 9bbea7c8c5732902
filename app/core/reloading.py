"""Watches the models folder. A change is loaded, checked and recorded, then swapped in."""

import asyncio
from pathlib import Path

from app.audit.entry import event
from app.audit.trail import AuditUnavailableError
from app.core.service import Service
from app.settings import Settings
from app.telemetry.logs import logger
from models.errors import DefinitionError
from models.store.catalog import Catalog, load_catalog, model_files

_POLL_SECONDS = 0.5

FolderState = list[tuple[Path, int, int, int]]
"""Each model file's path, inode, size and time of change."""


def folder_state(folder: Path | None) -> FolderState | None:
    """What would change if a model did; None while the folder is away."""
    try:
        if folder is None or not folder.is_dir():
            return None
        stats = [(path, path.stat()) for path in model_files(folder)]
    except OSError:
        return None
    return [(path, stat.st_ino, stat.st_size, stat.st_ctime_ns) for path, stat in stats]


class Reloader:
    def __init__(self, service: Service, settings: Settings, loaded: FolderState | None) -> None:
        self._service = service
        self._settings = settings
        self._tried = loaded
        self._due = False
        self.failed = False
        """The folder's newest content was refused, and older models are serving."""

    def reload_soon(self) -> None:
        self._due = True

    async def announce_start(self) -> None:
        try:
            await self._announce(self._service.catalog)
        except AuditUnavailableError:
            self.reload_soon()

    async def watch(self) -> None:
        previous = self._tried
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            current = folder_state(self._settings.models)
            # A folder that is still changing is still being copied.
            settled, previous = current == previous, current
            if settled and (self._due or current != self._tried) and self._service.trail.healthy:
                self._tried, self._due = current, False
                try:
                    await self._reload(current)
                except AuditUnavailableError:
                    self.reload_soon()

    async def _reload(self, seen: FolderState | None) -> None:
        folder, defaults = self._settings.models, self._settings.default_models
        try:
            catalog = await asyncio.to_thread(load_catalog, folder, defaults)
        except (DefinitionError, OSError) as error:
            self.failed = True
            logger.error("The models were not changed, and the old ones still serve. %s", error)
        else:
            if folder_state(folder) != seen:
                return
            await self._announce(catalog)
            self._service.catalog, self.failed = catalog, False
        self._service.metrics.reloads.labels("refused" if self.failed else "loaded").inc()

    async def _announce(self, catalog: Catalog) -> None:
        versions = {
            task: {name: model.version for name, model in models.items()}
            for task, models in catalog.models.items()
        }
        defaults = {task: catalog.default_model(task) for task in catalog.tasks}
        details = {"models": versions, "defaults": defaults}
        await self._service.trail.record([event("models_loaded", "server:", details)])
        logger.info("Loaded %d models.", len(catalog.all_models()))
