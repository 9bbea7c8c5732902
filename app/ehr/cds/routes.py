"""Serves CDS Hooks. Each task that is read from Observations is a patient-view service."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Response

from app.ehr.cds import schemas
from app.ehr.cds.feedback import store_feedback
from app.ehr.cds.prefetch import USAGE, read_hook, templates
from app.ehr.cds.view import patient_view
from app.ehr.fhir.reading.chart import SiteRules
from app.ehr.fhir.reading.searches import IncompleteError
from app.ehr.fhir.schemas import CODED_TASKS, request_body, success
from app.ehr.fhir.terms import Json
from app.http.context import CurrentCall, CurrentRuntime, provided
from app.http.json_body import parse_json
from app.http.problems import GUARDED, Refusal, problems
from app.http.query import only_parameters
from app.runtime import Runtime
from models.notice import NOTICE
from models.store.model import Model

_JSON = "application/json"

ServiceId = Annotated[str, Path(openapi_examples=CODED_TASKS)]
CurrentRules = Annotated[SiteRules, provided(SiteRules)]

router = APIRouter(
    prefix="/cds-services",
    tags=["CDS Hooks"],
    responses=GUARDED,
    default_response_class=Response,
)


def _services(runtime: Runtime, rules: SiteRules) -> dict[str, Model]:
    catalog = runtime.service.catalog
    return {task: catalog.model(task) for task in rules.codes.organs if catalog.models.get(task)}


def _model(runtime: Runtime, rules: SiteRules, service: str) -> Model:
    services = _services(runtime, rules)
    if service not in services:
        message = f"Unknown service. Use one of: {', '.join(services)}."
        raise Refusal.because(404, "unknown_service", message)
    return services[service]


def _response(body: Json) -> Response:
    return Response(orjson.dumps(body), media_type=_JSON)


@router.get("", responses=success(_JSON, schemas.SERVICES))
async def discover_services(runtime: CurrentRuntime, rules: CurrentRules) -> Response:
    """The services, each with the queries whose results it must be sent."""
    services = [
        {
            "hook": "patient-view",
            "id": name,
            "title": model.task.title or name,
            "description": f"{model.task.description} {NOTICE}".strip(),
            "prefetch": templates(model.task, rules.codes),
            "usageRequirements": USAGE,
        }
        for name, model in _services(runtime, rules).items()
    ]
    return _response({"services": services})


@router.post(
    "/{service}",
    dependencies=[only_parameters()],
    responses=success(_JSON, schemas.CARDS) | problems(400, 404, 412),
    openapi_extra=request_body(_JSON, schemas.HOOK, request=schemas.example_hook()),
)
async def call_service(
    runtime: CurrentRuntime, rules: CurrentRules, call: CurrentCall, service: ServiceId
) -> Response:
    """A card for each eye or breast, with its answer, or with why it was not scored."""
    model = _model(runtime, rules, service)
    try:
        chart, call.user = read_hook(parse_json(call.body), model, rules)
        return _response({"cards": await patient_view(runtime.service, call, model, chart)})
    except IncompleteError as error:
        raise Refusal(412, error.faults) from None


@router.post(
    "/{service}/feedback",
    responses=success(_JSON, schemas.RECEIPT) | problems(400, 404, 409),
    openapi_extra=request_body(_JSON, schemas.FEEDBACK, override=schemas.example_feedback()),
)
async def send_feedback(
    runtime: CurrentRuntime, rules: CurrentRules, call: CurrentCall, service: ServiceId
) -> Response:
    """Keep what clinicians did with cards in the audit trail."""
    _model(runtime, rules, service)
    async with runtime.heavy_work:
        return _response(await store_feedback(runtime.service, call, parse_json(call.body)))
