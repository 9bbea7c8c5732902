"""Routes that close the loop: outcomes in, and monitoring out."""

import asyncio
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Response

from app import limits
from app.api import schemas, shapes
from app.api.parsing import read_time
from app.auth.principal import Right
from app.http.context import CurrentCall, CurrentRuntime, needs, require_trail
from app.http.problems import GUARDED, Refusal, named_in_path, problems
from app.http.query import only_parameters
from app.monitoring.report import Scope
from app.monitoring.state import UnknownAlarmError, acknowledge
from app.outcomes.outcome import OutcomeParser
from app.outcomes.recording import Sender, record_outcomes
from app.runtime import Runtime
from models.errors import Fault, InputError, TooLargeError
from models.monitoring.document import Monitoring, Signature
from models.reports.monitoring.report import monitoring_report
from models.tasks.names import KnownNames
from models.tasks.task import Task

router = APIRouter(tags=["Outcomes and monitoring"], responses=GUARDED | problems(409))

_FOR_REPORTS = [needs(Right.MONITORING), only_parameters("since", "until", "by")]
Since = Annotated[str | None, Query(description="Only cases from this ISO 8601 time on.")]
Until = Annotated[str | None, Query(description="Only cases up to, and not including, this time.")]
By = Annotated[str | None, Query(description="Also report by this name in the cases' `groups`.")]


@router.post(
    "/outcomes",
    dependencies=[needs(Right.OUTCOMES), only_parameters()],
    response_model=schemas.OutcomeResults,
    responses=problems(400),
    openapi_extra=shapes.OUTCOMES.as_request_body(
        outcomes={"items": shapes.OUTCOME.schema(), "maxItems": limits.MAX_OUTCOMES}
    ),
)
async def post_outcomes(runtime: CurrentRuntime, call: CurrentCall) -> Response:
    """Say what turned out to be true of cases, any caller's. It needs the `outcomes` right.

    A correction supersedes and a repeat changes nothing, so a request is safe to send again.
    """
    require_trail(runtime)
    async with runtime.heavy_work:
        sent = shapes.OUTCOMES.parse(call.body)
        task = runtime.service.catalog.task(sent["task"])
        if len(sent["outcomes"]) > limits.MAX_OUTCOMES:
            message = f"Send at most {limits.MAX_OUTCOMES:,} at once."
            raise TooLargeError([Fault("outcomes", "too_many_outcomes", message)])
        sender = Sender(call.caller, call.route, call.user)
        body = await asyncio.to_thread(_record, runtime, task, sent["outcomes"], sender)
    return Response(body, media_type="application/json")


def _record(runtime: Runtime, task: Task, items: list[Any], sender: Sender) -> bytes:
    parser, names = OutcomeParser(task), KnownNames(shapes.OUTCOME.names)
    outcomes = [shapes.OUTCOME.faults(item, names) or parser.parse(item) for item in items]
    results = record_outcomes(runtime.store, task, outcomes, sender)
    return orjson.dumps({"results": [{"errors": r} if isinstance(r, list) else r for r in results]})


def _task(runtime: Runtime, name: str) -> Task:
    require_trail(runtime)
    with named_in_path():
        return runtime.service.catalog.task(name)


@router.get("/tasks/{task}/monitoring", dependencies=_FOR_REPORTS, responses=problems(404))
async def get_monitoring(
    runtime: CurrentRuntime,
    call: CurrentCall,
    task: str,
    since: Since = None,
    until: Until = None,
    by: By = None,
) -> Monitoring:
    """Volume, flags, gaps, results and alarms of live cases. It needs the `monitoring` right."""
    faults: list[Fault] = []
    since_us, until_us = read_time("since", since, faults), read_time("until", until, faults)
    if faults:
        raise InputError(faults)
    scope = Scope(since_us, until_us, by, Right.RECORDS in call.principal.rights)
    return await runtime.monitor.report(_task(runtime, task), scope)


@router.get("/tasks/{task}/monitoring/report", dependencies=_FOR_REPORTS, responses=problems(404))
async def get_monitoring_report(
    runtime: CurrentRuntime,
    call: CurrentCall,
    task: str,
    since: Since = None,
    until: Until = None,
    by: By = None,
) -> schemas.MonitoringView:
    """The same in words, as sections to lay out. The console and `clinfer monitor` show it."""
    definition = _task(runtime, task)
    monitoring = await get_monitoring(runtime, call, task, since, until, by)
    return schemas.MonitoringView(
        report=monitoring_report(definition, monitoring),
        alarms=monitoring.alarms,
        group_names=monitoring.group_names,
    )


@router.post(
    "/tasks/{task}/monitoring/acknowledge",
    dependencies=[needs(Right.MONITORING), only_parameters()],
    responses=problems(400, 404),
    openapi_extra=shapes.ACKNOWLEDGEMENT.as_request_body(),
)
async def acknowledge_alarm(runtime: CurrentRuntime, call: CurrentCall, task: str) -> Signature:
    """Say that an alarm has been seen. It stays in reports, and no longer counts in the metrics."""
    name, alarm = _task(runtime, task).name, shapes.ACKNOWLEDGEMENT.parse(call.body)["alarm"]
    try:
        return await asyncio.to_thread(
            acknowledge, runtime.store, name, alarm, call.caller, call.user
        )
    except UnknownAlarmError as error:
        raise Refusal(404, error.faults) from None
