"""Serves $predict, and what the service publishes of itself in FHIR."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response

from app.ehr.chart.answers import answer_cases
from app.ehr.chart.dates import Window, read_when
from app.ehr.fhir import conformance, examples, schemas, terms
from app.ehr.fhir.assessment import assessments
from app.ehr.fhir.outcome import fhir_response, refusal_response
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.chart import FhirChart, SiteRules, read_chart
from app.ehr.fhir.reading.contents import Contents
from app.ehr.fhir.reading.forms import task_answered
from app.http.context import CurrentCall, CurrentRuntime, provided
from app.http.json_body import parse_json
from app.http.problems import named_in_path
from app.http.query import only_parameters
from app.runtime import Runtime
from models.errors import Fault, InputError
from models.store.model import Model
from models.tasks.task import Task

_INPUTS = ("Bundle", "QuestionnaireResponse")
_MOST_FAULTS = 100
_NOTHING_USABLE = Fault(
    None, "too_few_features", "No side has a value that can be used. The other issues say why."
)

Options = dict[str, str | None]
TaskId = Annotated[str, Path(openapi_examples=schemas.CODED_TASKS)]
CurrentRules = Annotated[SiteRules, provided(SiteRules)]

router = APIRouter(
    prefix="/fhir", tags=["FHIR R4"], responses=schemas.outcomes(), default_response_class=Response
)


def _gives(kind: str) -> dict[int | str, dict[str, Any]]:
    return schemas.success(terms.MEDIA_TYPE, schemas.resource(kind))


@router.post(
    "/RiskAssessment/$predict",
    dependencies=[only_parameters("task", "model", "as_of", "_format", "_pretty")],
    responses=schemas.success(terms.MEDIA_TYPE, schemas.ASSESSMENTS) | schemas.outcomes(400),
    openapi_extra=schemas.request_body(
        terms.MEDIA_TYPE,
        schemas.resource(*_INPUTS, "Parameters"),
        Bundle=examples.bundle(),
        QuestionnaireResponse=examples.form(),
    ),
)
async def predict_fhir(
    runtime: CurrentRuntime,
    call: CurrentCall,
    rules: CurrentRules,
    task: Annotated[str | None, Query(openapi_examples=schemas.CODED_TASKS)] = None,
    model: str | None = None,
    as_of: Annotated[str | None, Query(description="The day to assess, as YYYY-MM-DD.")] = None,
) -> Response:
    """A RiskAssessment for each eye or breast, then an OperationOutcome of what was skipped.

    `probabilityDecimal` is a percentage, and the first prediction is the positive class.
    """
    options = {"task": task, "model": model, "as_of": as_of}
    served, read = _read(runtime, rules, call.body, options)
    chart = read.chart
    faults = list(dict.fromkeys(fault for case in chart.cases for fault in case.faults))
    if not faults and all(case.too_few for case in chart.cases):
        faults = [next((case.too_few for case in chart.cases if case.too_few), _NOTHING_USABLE)]
    if faults:
        return refusal_response(422, faults[:_MOST_FAULTS], notes=chart.notes)
    sound = [case for case in chart.cases if case.sound]
    answers = await answer_cases(runtime.service, call, served, chart, sound)
    return fhir_response(assessments(chart, read.subject, answers))


def _read(
    runtime: Runtime, rules: SiteRules, body: bytes, options: Options
) -> tuple[Model, FhirChart]:
    """With no await, so that only one large body is ever held in parsed form."""
    sent = parse_json(body)
    path = shapes.resource_type(sent)
    if path == "Parameters":
        sent, path = _unwrapped(shapes.checked(shapes.Parameters, sent, path), options)
    if path is None or shapes.resource_type(sent) not in _INPUTS:
        raise InputError([Fault(None, "wrong_shape", "Send a Bundle or a QuestionnaireResponse.")])
    contents = Contents(Window.ending(_day(options["as_of"]), rules.max_age_months))
    contents.add(sent, path)
    named = {task_answered(form.resource) for form in contents.forms}
    task = options["task"] or (named.pop() if len(named) == 1 else None)
    if task is None:
        message = f"Add ?task= with one of: {', '.join(runtime.service.catalog.tasks)}."
        raise InputError([Fault("task", "missing", message)])
    model = runtime.service.catalog.model(task, options["model"])
    return model, read_chart(contents, model, rules)


def _unwrapped(parameters: shapes.Parameters, options: Options) -> tuple[Any, str | None]:
    """The `input` parameter and its path. The others go into `options`."""
    sent, path = None, None
    for at, parameter in enumerate(parameters.get("parameter", [])):
        name, place = parameter.get("name", ""), f"Parameters.parameter[{at}]"
        value = parameter.get("valueCode", parameter.get("valueString", parameter.get("valueDate")))
        if name == "input" and path is None:
            sent, path = parameter.get("resource"), f"{place}.resource"
        elif value and name in options and options[name] in (None, value):
            options[name] = value
        else:
            message = "Send input, and if you wish task, model and as_of, each with one value."
            raise InputError([Fault(place, "wrong_shape", message)])
    return sent, path


def _day(text: str | None) -> date | None:
    when = read_when(text)
    if text is not None and (when is None or when.first != when.last):
        raise InputError([Fault("as_of", "not_a_date", "Send a day as YYYY-MM-DD.")])
    return when.first if when else None


def _task(runtime: Runtime, resource_id: str) -> Task:
    with named_in_path():
        return runtime.service.catalog.task(conformance.task_name(resource_id))


@router.get("/metadata", responses=_gives("CapabilityStatement"))
async def get_capabilities(runtime: CurrentRuntime) -> Response:
    """What this server can do."""
    return fhir_response(conformance.capability_statement(runtime.settings.public_url))


@router.get("/Questionnaire/{task}", responses=_gives("Questionnaire") | schemas.outcomes(404))
async def get_questionnaire(runtime: CurrentRuntime, rules: CurrentRules, task: TaskId) -> Response:
    """A task as a form. Its QuestionnaireResponse can be sent to `$predict`."""
    named = _task(runtime, task)
    return fhir_response(conformance.questionnaire(named, named.name in rules.codes.lesion_tasks))


@router.get("/CodeSystem/{task}", responses=_gives("CodeSystem") | schemas.outcomes(404))
async def get_code_system(runtime: CurrentRuntime, task: TaskId) -> Response:
    """A code for each of a task's fields, categories and classes."""
    return fhir_response(conformance.code_system(_task(runtime, task)))


@router.get("/OperationDefinition/predict", responses=_gives("OperationDefinition"))
async def get_operation_definition() -> Response:
    """The parameters of `$predict`."""
    return fhir_response(conformance.operation_definition())
