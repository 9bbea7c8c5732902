"""Serves CDS Hooks. Each task that is read from Observations is a patient-view service."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Response

from app.ehr.cds.cards import answer_card, is_worth_a_card, unscored_card
from app.ehr.cds.feedback import store_feedback
from app.ehr.cds.prefetch import USAGE, read_hook, templates
from app.ehr.chart.answers import answer_cases
from app.ehr.fhir import examples, schemas
from app.ehr.fhir.reading.chart import SiteRules
from app.ehr.fhir.reading.searches import IncompleteError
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


@router.get("", responses=schemas.success(_JSON, schemas.SERVICES))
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
    responses=schemas.success(_JSON, schemas.CARDS) | problems(400, 404, 412),
    openapi_extra=schemas.body(_JSON, schemas.HOOK, request=examples.hook()),
)
async def call_service(
    runtime: CurrentRuntime, rules: CurrentRules, call: CurrentCall, service: ServiceId
) -> Response:
    """A card for each eye or breast, with its answer, or with why it was not scored."""
    model = _model(runtime, rules, service)
    try:
        chart, _ = read_hook(parse_json(call.body), model, rules)
    except IncompleteError as error:
        raise Refusal(412, error.faults) from None
    if not is_worth_a_card(chart):
        if chart.incomplete:
            message = "The record system held back results, and too little is left to score."
            raise Refusal.because(412, "not_fetched", message)
        return _response({"cards": []})
    sound = [case for case in chart.cases if case.sound]
    # A client sends feedback only on a card with a uuid, and with no trail it could not be kept.
    cards = [
        ({"uuid": side.answer["id"]} if runtime.trail.enabled else {}) | answer_card(chart, side)
        for side in await answer_cases(runtime.service, call, model, chart, sound, explain=True)
    ]
    cards += [unscored_card(model.task, chart, case) for case in chart.cases if not case.sound]
    return _response({"cards": cards})


@router.post(
    "/{service}/feedback",
    responses=schemas.success(_JSON, schemas.RECEIPT) | problems(400, 404, 409),
    openapi_extra=schemas.body(_JSON, schemas.FEEDBACK, override=examples.feedback()),
)
async def send_feedback(
    runtime: CurrentRuntime, rules: CurrentRules, call: CurrentCall, service: ServiceId
) -> Response:
    """Keep what clinicians did with cards in the audit trail."""
    _model(runtime, rules, service)
    async with runtime.heavy_work:
        return _response(await store_feedback(runtime.service, call, parse_json(call.body)))
