"""Routes that read stored predictions back: one by its id, or those that match a search."""

import asyncio
from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Response

from app import limits
from app.api import schemas, shapes
from app.api.parsing import read_time
from app.audit import readings
from app.audit.entry import event
from app.audit.records import Filter
from app.core.service import Call
from app.http.context import CurrentCall, CurrentRuntime, require_trail
from app.http.problems import GUARDED, Refusal, problems
from app.http.query import only_parameters
from app.outcomes.matching import current_outcome
from models.errors import Fault, InputError
from models.identity import read_identity

router = APIRouter(tags=["Records"], responses=GUARDED)

_BY_ID = "/predictions/{id}"
_PUT_IN_BODY = "This route takes no query, so that no patient's id is in a URL. Use the body."


@router.get(_BY_ID, response_model=schemas.RecordWithOutcome, responses=problems(404))
async def get_prediction(
    runtime: CurrentRuntime, call: CurrentCall, id_: Annotated[str, Path(alias="id")]
) -> Response:
    """The stored record of one of your own predictions, or with the `records` right of anyone's."""
    record = await runtime.trail.get(id_, call.principal.readable_caller)
    if record is None:
        message = "No prediction of yours is stored under this id."
        raise Refusal.because(404, "unknown_prediction", message)
    record["outcome"] = await asyncio.to_thread(current_outcome, runtime.store, record)
    await runtime.trail.record(readings.reads([record], call.caller, call.user, _BY_ID))
    return Response(orjson.dumps(record, option=orjson.OPT_UTC_Z), media_type="application/json")


@router.post(
    "/predictions/search",
    dependencies=[only_parameters(fault=Fault(None, "unexpected_query", _PUT_IN_BODY))],
    response_model=schemas.SearchResults,
    responses=problems(400, 409),
    openapi_extra=shapes.SEARCH.as_request_body(),
)
async def search_predictions(runtime: CurrentRuntime, call: CurrentCall) -> Response:
    """Your own predictions that match every key given, newest first, a page at a time.

    With the `records` right, everyone's. For the next page, send the same again with `cursor`.
    """
    require_trail(runtime)
    trail = runtime.trail
    wanted, limit, cursor = _read_search(call)
    records = await trail.search(wanted, limit + 1, cursor)
    if records is None:
        message = "The page before ended at a record that is not there now. Search from the start."
        raise InputError([Fault("cursor", "unknown_cursor", message)])
    page = records[:limit]
    search = event("search", call.caller, {"terms": readings.terms(wanted), "shown": len(page)})
    await trail.record(
        [
            search._replace(route=call.route, user=call.user),
            *readings.reads(page, call.caller, call.user, call.route),
        ]
    )
    body = {"results": page, "next": page[-1]["id"] if len(records) > limit else None}
    return Response(orjson.dumps(body), media_type="application/json")


def _read_search(call: Call) -> tuple[Filter, int, str | None]:
    sent = shapes.SEARCH.parse(call.body)
    identity, faults = read_identity(sent)
    if sent.get("patient") is not None and not identity.patient and not faults:
        # Taken as no filter, it would show other people's records as this patient's.
        faults.append(Fault("patient", "missing", "Give the patient's id, or leave it out."))
    limit = limits.SEARCH_PAGE if sent.get("limit") is None else sent["limit"]
    if not 1 <= limit <= limits.MAX_SEARCH_PAGE:
        faults.append(Fault("limit", "out_of_range", f"Give 1 to {limits.MAX_SEARCH_PAGE}."))
    wanted = Filter(
        since_us=read_time("since", sent.get("since"), faults),
        until_us=read_time("until", sent.get("until"), faults),
        kind="prediction",
        caller=call.principal.readable_caller,
        task=sent.get("task"),
        reference=sent.get("reference"),
        patient=identity.patient,
    )
    if faults:
        raise InputError(faults)
    return wanted, limit, sent.get("cursor")
