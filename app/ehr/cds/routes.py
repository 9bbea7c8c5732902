"""The CDS Hooks routes. Each task that is read from Observations is a patient-view service."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Response

from app.ehr.cds.cards import answer_card, unscored_cards
from app.ehr.cds.feedback import store_feedback
from app.ehr.cds.prefetch import read_hook, templates
from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import Window
from app.ehr.fhir import examples, schemas
from app.ehr.fhir.reading.contents import IncompleteError
from app.ehr.fhir.reading.record import score
from app.ehr.fhir.terms import Json
from app.http.context import CurrentCall, CurrentRuntime, provided
from app.http.json_body import parse_json
from app.http.problems import GUARDED, Refusal, problems
from app.http.query import only_parameters
from app.runtime import Runtime
from models.notice import NOTICE
from models.store.model import Model

_JSON = "application/json"

ServiceId = Annotated[str, Path(openapi_examples={"glaucoma": {"value": "glaucoma"}})]
CurrentCodeMap = Annotated[CodeMap, provided(CodeMap)]

router = APIRouter(
    prefix="/cds-services",
    tags=["CDS Hooks"],
    responses=GUARDED,
    default_response_class=Response,
)


def _services(runtime: Runtime, code_map: CodeMap) -> dict[str, Model]:
    catalog = runtime.service.catalog
    return {task: catalog.model(task) for task in code_map.organs if catalog.models.get(task)}


def _model(runtime: Runtime, code_map: CodeMap, service: str) -> Model:
    services = _services(runtime, code_map)
    if service not in services:
        message = f"Unknown service. Use one of: {', '.join(services)}."
        raise Refusal.because(404, "unknown_service", message)
    return services[service]


def _response(body: Json) -> Response:
    return Response(orjson.dumps(body), media_type=_JSON)


@router.get("", responses=schemas.success(_JSON, schemas.SERVICES))
async def discover_services(runtime: CurrentRuntime, code_map: CurrentCodeMap) -> Response:
    """The services, each with the queries whose results it must be sent."""
    services = [
        {
            "hook": "patient-view",
            "id": name,
            "title": model.task.title or name,
            "description": f"{model.task.description} {NOTICE}".strip(),
            "prefetch": templates(model.task, code_map),
            "usageRequirements": (
                "Send the prefetch in full: this service never calls the FHIR server. "
                "bodyStructures may be left out if no Observation points to one."
            ),
        }
        for name, model in _services(runtime, code_map).items()
    ]
    return _response({"services": services})


@router.post(
    "/{service}",
    dependencies=[only_parameters()],
    responses=schemas.success(_JSON, schemas.CARDS) | problems(400, 404, 412),
    openapi_extra=schemas.body(_JSON, schemas.HOOK, request=examples.hook()),
)
async def call_service(
    runtime: CurrentRuntime, code_map: CurrentCodeMap, call: CurrentCall, service: ServiceId
) -> Response:
    """A card for each eye or breast, with its answer, or with why it was not scored."""
    model = _model(runtime, code_map, service)
    window = Window.ending(None, runtime.settings.max_age_months)
    try:
        record = read_hook(parse_json(call.body), model, code_map, window)
    except IncompleteError as error:
        raise Refusal(412, error.faults) from None
    # A client sends feedback only on a card with a uuid, and with no trail it could not be kept.
    cards = [
        ({"uuid": answer["id"]} if runtime.trail.enabled else {})
        | answer_card(model.task, record, case, answer)
        for case, answer in await score(runtime.service, call, model, record, explain=True)
    ]
    return _response({"cards": cards + unscored_cards(model.task, record)})


@router.post(
    "/{service}/feedback",
    responses=schemas.success(_JSON, schemas.RECEIPT) | problems(400, 404, 409),
    openapi_extra=schemas.body(_JSON, schemas.FEEDBACK, override=examples.feedback()),
)
async def send_feedback(
    runtime: CurrentRuntime, code_map: CurrentCodeMap, call: CurrentCall, service: ServiceId
) -> Response:
    """Keep what clinicians did with cards in the audit trail."""
    _model(runtime, code_map, service)
    async with runtime.heavy_work:
        return _response(await store_feedback(runtime.service, call, parse_json(call.body)))
