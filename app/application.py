"""Assembles the ASGI application: each protocol's adapter, behind one gateway."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.api.adapter import api_adapter
from app.auth.access import Access
from app.ehr.adapters import ehr_adapters
from app.http.adapter import STATIC_PREFIX, Adapters
from app.http.context import provide
from app.http.gateway import Gateway
from app.http.static import CompressedDefinitions, StaticFolder
from app.runtime import Runtime


def create_app(runtime: Runtime) -> Gateway:
    declared = [api_adapter(runtime), *ehr_adapters(runtime)]
    adapters = Adapters(declared)
    routes = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lambda _: runtime.running(),
        # Its traces and logs can carry validation errors, and would leave the machine.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    provide(routes, runtime, adapters, *(part for it in declared for part in it.provides))
    for adapter in declared:
        for router in adapter.routers:
            routes.include_router(router)
        for name, folder in adapter.static_folders.items():
            routes.mount(STATIC_PREFIX + name, StaticFolder(directory=folder))
    routes.add_middleware(CompressedDefinitions, compresslevel=4)
    for kind in (HTTPException, RequestValidationError, Exception):
        routes.add_exception_handler(kind, _leave_to_gateway)
    has_authenticators = any(adapter.authenticators for adapter in declared)
    access = Access(
        runtime.keyring,
        runtime.trail,
        always_locked=has_authenticators or runtime.settings.require_key,
        sessions=runtime.sessions,
        origins=runtime.settings.cors_origins,
    )
    return Gateway(routes, adapters, access, runtime.request_log, runtime.settings.max_in_flight)


async def _leave_to_gateway(request: Request, error: Exception) -> Response:
    """FastAPI's own responses to errors would repeat the input."""
    raise error
