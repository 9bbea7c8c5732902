"""Runs the application under uvicorn, in one process or several."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from app.application import create_app
from app.auth.access import is_loopback
from app.http.connection import HttpConnection
from app.http.cors import allowing_origins
from app.runtime import Runtime
from app.settings import Settings
from app.telemetry.logs import configure_logging
from app.telemetry.metrics import MULTIPROCESS_VARIABLE
from models.errors import ClinferError

_DRAIN_SECONDS = 25
# Longer than a proxy keeps an idle connection, so that the proxy is the one to close it.
_KEEP_ALIVE_SECONDS = 130


def run_server(settings: Settings) -> None:
    runtime = Runtime(settings)
    app = create_app(runtime)
    if not app.access.locked and not is_loopback(settings.host):
        raise ClinferError(
            f"No key is defined, so the service will not listen on {settings.host}. "
            "Run `clinfer keys add NAME` first, with the same --state."
        )
    listener = _listen(settings)
    print(_greeting(runtime, listener), flush=True)
    if settings.workers == 1:
        uvicorn.Server(_config(partial(_prepare_process, runtime, app), settings)).run([listener])
        return
    runtime.close()  # It has shown that the workers can start.
    with tempfile.TemporaryDirectory(prefix="clinfer-metrics-") as folder:
        os.environ[MULTIPROCESS_VARIABLE] = folder
        _Workers(_config(partial(_start_worker, settings), settings), [listener]).run()


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ClinferError(f"Cannot listen: {error.strerror}. Try another --port.") from None


def _greeting(runtime: Runtime, listener: socket.socket) -> str:
    host = runtime.settings.host
    host = f"[{host}]" if listener.family == socket.AF_INET6 else host
    address = f"http://{host}:{listener.getsockname()[1]}"
    trail = (
        f"The audit trail, which holds patients' values, is kept in {runtime.store.database.name}"
        if runtime.trail.enabled
        else "The audit trail is off: no prediction is stored."
    )
    return f"clinfer is serving. Console: {address}/  API docs: {address}/docs\n{trail}"


def _config(factory: partial[ASGIApp], settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        workers=settings.workers,
        http=partial(HttpConnection, timeout_seconds=settings.request_timeout),  # type: ignore[arg-type]
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        timeout_worker_healthcheck=30,
    )


def _start_worker(settings: Settings) -> ASGIApp:
    threading.Thread(target=_stop_with_parent, name="parent-watch", daemon=True).start()
    runtime = Runtime(settings)
    return _prepare_process(runtime, create_app(runtime))


def _stop_with_parent() -> None:
    """A parent that is killed cannot stop its workers, and they would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _prepare_process(runtime: Runtime, app: ASGIApp) -> ASGIApp:
    configure_logging()
    if hasattr(signal, "SIGHUP"):  # Windows has none.
        signal.signal(signal.SIGHUP, lambda *_: runtime.reloader.reload_soon())
    # A request's objects die by reference count. Collecting is wasted on them, and on start-up's.
    gc.freeze()
    gc.set_threshold(50_000)
    # A commit takes the GIL a dozen times. At 5 ms for each, it could not run beside a busy loop.
    sys.setswitchinterval(0.0002)
    return allowing_origins(app, runtime.settings.cors_origins)


class _Workers(Multiprocess):
    def handle_hup(self) -> None:
        """Reload in place: uvicorn's restart would drop open connections."""
        for process in self.processes:
            if process.pid:
                os.kill(process.pid, signal.SIGHUP)
