"""Routes for those who run the service: health and metrics."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from app.api import schemas
from app.audit.trail import AuditUnavailableError
from app.http.context import CurrentRuntime
from app.http.problems import GUARDED, problems

router = APIRouter(tags=["Operations"])


@router.get("/health/live", response_model_exclude_none=True)
async def live() -> schemas.Health:
    """The process is running."""
    return schemas.Health(status="ok")


@router.get("/health/ready", responses=problems(503))
async def ready(runtime: CurrentRuntime) -> schemas.Health:
    """Predictions can be answered and stored."""
    if not runtime.trail.healthy or runtime.keyring.stale:
        raise AuditUnavailableError
    return schemas.Health(status="ok", models="stale" if runtime.reloader.failed else "current")


@router.get("/metrics", response_class=PlainTextResponse, responses=GUARDED)
async def metrics(runtime: CurrentRuntime) -> PlainTextResponse:
    """Prometheus metrics, summed over the workers."""
    runtime.request_log.flush()
    alarms = await runtime.monitor.metrics(runtime.service.catalog.tasks.values())
    return PlainTextResponse(
        runtime.service.metrics.render() + alarms, media_type="text/plain; version=0.0.4"
    )
