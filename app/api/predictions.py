"""Routes that predict from JSON."""

import orjson
from fastapi import APIRouter, Response

from app.api import schemas, shapes
from app.api.parsing import read_batch, read_cases, read_prediction
from app.core.service import CASES_AT_ONCE, Call, Case, Result
from app.http.context import CurrentCall, CurrentRuntime
from app.http.problems import GUARDED, problems
from app.http.query import only_parameters
from app.runtime import Runtime
from models.answers.documents import Refused
from models.errors import Fault, InputError
from models.tasks.names import KnownNames
from models.tasks.validation import FaultsByRow

router = APIRouter(tags=["Predictions"], responses=GUARDED)

_PUT_IN_BODY = "This route takes no query. Put task, model and explain in the body."
_NO_QUERY = only_parameters(fault=Fault(None, "unexpected_query", _PUT_IN_BODY))


async def predict_one(runtime: Runtime, call: Call) -> bytes:
    result = await runtime.batcher.predict(*read_prediction(runtime.service.catalog, call))
    if isinstance(result, Refused):
        raise InputError(result.faults)
    return result.json


@router.post(
    "/predict", dependencies=[_NO_QUERY], response_model=schemas.Prediction, responses=problems(400)
)
async def predict(runtime: CurrentRuntime, call: CurrentCall) -> Response:
    """Diagnose one case. A field that is absent, `null` or `""` is filled from the others.

    Read `review` before `class`: any flag means that the class should not be relied on.
    """
    return Response(await predict_one(runtime, call), media_type="application/json")


@router.post(
    "/predict/batch",
    dependencies=[_NO_QUERY],
    response_model=schemas.BatchResults,
    responses=problems(400),
)
async def predict_batch(runtime: CurrentRuntime, call: CurrentCall) -> Response:
    """Diagnose up to 10,000 cases of one task. A bad case has `errors` in its place."""
    async with runtime.heavy_work:
        model, sent = await read_batch(runtime.service.catalog, call)
        names, texts = KnownNames(shapes.CASE.names), []
        while sent:
            # A part's objects are freed as soon as it is answered, while they are in the cache.
            cases, misshapen = read_cases(model, call, sent[:CASES_AT_ONCE], names)
            del sent[:CASES_AT_ONCE]
            texts += [b",", _joined(cases, await runtime.service.predict(model, cases), misshapen)]
            await runtime.batcher.let_through()
    return Response(b"".join([b'{"results":[', *texts[1:], b"]}"]), media_type="application/json")


def _joined(cases: list[Case], results: list[Result], misshapen: FaultsByRow) -> bytes:
    texts = [
        orjson.dumps({"reference": cases[at].reference, "errors": misshapen.get(at, result.faults)})
        if isinstance(result, Refused)
        else result.json
        for at, result in enumerate(results)
    ]
    return b",".join(texts)
