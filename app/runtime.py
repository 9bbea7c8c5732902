"""Builds the parts that every protocol shares in a server process, and starts and stops them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from app.audit.store import OFF, open_store
from app.audit.trail import Trail
from app.auth.keys import Keyring
from app.core.batcher import Batcher
from app.core.reloading import ModelSources, Reloader
from app.core.service import Service
from app.core.workload import HeavyWork
from app.monitoring.client import Monitor
from app.settings import Settings
from app.telemetry.metrics import Metrics
from app.telemetry.requests import RequestLog

if TYPE_CHECKING:
    from app.auth.sign_in.sessions import Sessions


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        sources = ModelSources.read(settings)  # First, so that a wrong folder makes no store.
        self.store = open_store(settings.state, settings.audit)
        sources = sources.with_registry(self.store)
        self.keyring = Keyring(self.store)
        self.trail = Trail(self.store, enabled=settings.audit != OFF)
        self.sessions = _sessions(settings, self.trail)
        self.service = Service(sources.offer.catalog(), self.trail, Metrics())
        self.batcher = Batcher(self.service)
        self.request_log = RequestLog(self.service.metrics, settings.log_requests)
        self.reloader = Reloader(self.service, settings, sources)
        self.heavy_work = HeavyWork()
        self.monitor = Monitor(settings, self.trail)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.keyring.start()
        await self.trail.start()
        await self.reloader.announce_start()
        watcher = asyncio.create_task(self.reloader.watch())
        try:
            yield
        finally:
            watcher.cancel()
            self.request_log.flush()
            await self.monitor.close()
            await self.trail.close()
            self.close()

    def close(self) -> None:
        self.keyring.close()
        self.store.close()


def _sessions(settings: Settings, trail: Trail) -> "Sessions | None":
    if settings.sign_in is None:
        return None
    from app.auth.sign_in.policy import SignInPolicy
    from app.auth.sign_in.sessions import Sessions
    from app.auth.sign_in.site import Site

    return Sessions(SignInPolicy.read(settings.sign_in), Site(settings.public_url), trail)
