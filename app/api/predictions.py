"""Routes that predict from JSON."""

import itertools

import orjson
from fastapi import APIRouter, Response

from app.api import schemas
from app.api.parsing import read_batch, read_prediction
from app.core.service import Call
from app.http.context import CurrentCall, CurrentRuntime
from app.http.problems import GUARDED, problems
from app.http.query import only_parameters
from app.runtime import Runtime
from models.answers.documents import Refused
from models.errors import Fault, InputError

router = APIRouter(tags=["Predictions"], responses=GUARDED)

_PUT_IN_BODY = "This route takes no query. Put task, model and explain in the body."
_NO_QUERY = only_parameters(fault=Fault(None, "unexpected_query", _PUT_IN_BODY))


async def predict_one(runtime: Runtime, call: Call) -> bytes:
    result = await runtime.batcher.submit(*read_prediction(runtime.service.catalog, call))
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
        model, cases, misshapen = read_batch(runtime.service.catalog, call)
        positions, parts = itertools.count(), []
        # Each part is joined at once, so that its objects are freed while they are in the cache.
        async for results in runtime.service.predict_in_parts(model, cases):
            texts = [
                orjson.dumps(
                    {"reference": cases[at].reference, "errors": misshapen.get(at, result.faults)}
                )
                if isinstance(result, Refused)
                else result.json
                for result, at in zip(results, positions, strict=False)
            ]
            parts.append(b",".join(texts))
    return Response(b'{"results":[%b]}' % b",".join(parts), media_type="application/json")
