"""Swagger UI, from local files. Every link is relative, so it works behind a path prefix."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse

from app.api.docs.openapi import openapi_document
from app.http.adapter import Adapters
from app.http.context import CurrentRuntime, provided

_PAGE = Path(__file__).parent / "swagger"
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'"
)

STATIC_FOLDERS = {"docs": _PAGE, "swagger-ui": Path(str(files("fastapi_swagger.resources")))}

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def swagger_ui() -> FileResponse:
    return FileResponse(_PAGE / "index.html", headers={"content-security-policy": _POLICY})


@router.get("/docs/")
async def swagger_ui_with_slash() -> RedirectResponse:
    return RedirectResponse("../docs")


@router.get("/openapi.json")
async def openapi(
    request: Request, runtime: CurrentRuntime, adapters: Annotated[Adapters, provided(Adapters)]
) -> JSONResponse:
    # It needs no key and takes a while to build, so it is kept until the models change.
    state, catalog = request.app.state, runtime.service.catalog
    if getattr(state, "documented", None) is not catalog:
        state.openapi = openapi_document(
            request.app, adapters, catalog, runtime.settings.public_url
        )
        state.documented = catalog
    return JSONResponse(state.openapi)
