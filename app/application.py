"""Assembles the ASGI application."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from app.api import console, docs, files, operations, predictions, tasks
from app.ehr.cds import routes as hooks
from app.ehr.fhir import routes as fhir
from app.http.gateway import Gateway
from app.runtime import Runtime

_ROUTERS = [
    predictions.router,
    files.router,
    tasks.router,
    fhir.router,
    hooks.router,
    operations.router,
    docs.router,
    console.router,
]
_STATIC_FOLDERS = {**docs.STATIC_FOLDERS, **console.STATIC_FOLDERS}


def create_app(runtime: Runtime) -> Gateway:
    api = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lambda _: runtime.running(),
        # Its traces and logs can carry validation errors, and would leave the machine.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    api.state.runtime = runtime
    for router in _ROUTERS:
        api.include_router(router)
    for name, folder in _STATIC_FOLDERS.items():
        api.mount(f"/static/{name}", StaticFiles(directory=folder))
    for kind in (HTTPException, RequestValidationError, Exception):
        api.add_exception_handler(kind, _leave_to_gateway)
    return Gateway(api, runtime)


async def _leave_to_gateway(request: Request, error: Exception) -> Response:
    """FastAPI's own responses to errors would repeat the input."""
    raise error
