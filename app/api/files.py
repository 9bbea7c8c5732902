"""Routes that take and give tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import pydantic
from fastapi import APIRouter, Query, Request, Response
from fastapi.params import Depends
from fastapi.responses import PlainTextResponse

from app.api.file_responses import (
    JSON_LINES,
    SUMMARY_HEADERS,
    CsvResponse,
    ProgressResponse,
    as_json,
    attachment,
    csv_response,
)
from app.core.service import CASES_AT_ONCE
from app.http.connection import CALLER_FINISHED, CALLER_LEFT
from app.http.context import CurrentCall, CurrentRuntime
from app.http.problems import GUARDED, RETRY_SOON, Refusal, named_in_path, problems
from app.http.query import only_parameters
from app.telemetry.logs import logger
from app.uploads.client import CancelledUploadError, IsWanted, ReaderDiedError, UploadReader
from app.uploads.jobs import ParseJob, PreviewJob
from app.uploads.scoring import OnProgress, ScoredUpload, score_upload
from models.tables.options import REPEATABLE, Delimiter, ReadOptions
from models.tables.report import Preview
from models.tables.template import template
from models.tables.usage import Dialect

router = APIRouter(responses=GUARDED)
_reader = UploadReader()

_FILE = {"schema": {"type": "string", "format": "binary"}}
# Any type may be sent. This is the one that client generators know.
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}


class PreviewQuery(ReadOptions):
    task: str
    model: str | None = None

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include=set(ReadOptions.model_fields)))


class UploadQuery(PreviewQuery):
    messages: bool = False
    """Add a column that explains each flag."""
    dialect: Dialect = "standard"
    """The result's marks: commas and points, the file's own, or semicolons and decimal commas."""


def _only_those_of(query: type[pydantic.BaseModel]) -> list[Depends]:
    names = [field.alias or name for name, field in query.model_fields.items()]
    return [only_parameters(*(n for n in names if n not in REPEATABLE), repeatable=REPEATABLE)]


@router.post(
    "/predict/file",
    tags=["Predictions"],
    response_class=CsvResponse,
    responses={200: {"headers": SUMMARY_HEADERS}, **problems(400, 431)},
    openapi_extra=_BODY,
    dependencies=_only_those_of(UploadQuery),
)
async def predict_file(
    runtime: CurrentRuntime,
    call: CurrentCall,
    request: Request,
    query: Annotated[UploadQuery, Query()],
) -> Response:
    """Score a CSV file or a workbook, sent as the body. A bad row has its `error` in place.

    Where a message names an option such as `--header-row`, send the parameter `header_row`.
    With `Accept: application/x-ndjson`, the response is lines of progress and then the result.
    """
    model = runtime.service.catalog.model(query.task, query.model)
    _refuse_a_form(request)
    job = ParseJob(
        call.body, model.content, query.options, query.messages, query.dialect, CASES_AT_ONCE
    )

    async def score(on_progress: OnProgress | None) -> ScoredUpload:
        async with runtime.heavy_work:
            with _reader_failures():
                service, is_wanted = runtime.service, _is_wanted(request)
                return await score_upload(
                    _reader, service, model, call, job, is_wanted, on_progress
                )

    if JSON_LINES in request.headers.get("accept", ""):
        return ProgressResponse(model, score)
    return csv_response(model, await score(None))


@router.post(
    "/predict/file/preview",
    tags=["Predictions"],
    response_model=Preview,
    responses=problems(400, 431),
    openapi_extra=_BODY,
    dependencies=_only_those_of(PreviewQuery),
)
async def preview_file(
    runtime: CurrentRuntime,
    call: CurrentCall,
    request: Request,
    query: Annotated[PreviewQuery, Query()],
) -> Response:
    """How `POST /predict/file` would read a file, and what it would ask. Nothing is stored."""
    model = runtime.service.catalog.model(query.task, query.model)
    _refuse_a_form(request)
    async with runtime.heavy_work:
        with _reader_failures():
            job = PreviewJob(call.body, model.content, query.options)
            preview = await _reader.preview(job, _is_wanted(request))
    return Response(as_json(preview), media_type="application/json")


@router.get(
    "/predict/file/profile",
    tags=["Predictions"],
    response_class=PlainTextResponse,  # Client generators do not know application/toml.
    responses=problems(431),
    dependencies=_only_those_of(ReadOptions),
)
async def write_profile(options: Annotated[ReadOptions, Query()]) -> Response:
    """These reading options as a profile in TOML, which the commands take with `--profile`."""
    headers = attachment("profile.toml")
    return PlainTextResponse(options.as_profile(), headers=headers)


@router.post(
    "/predict/file/profile",
    tags=["Predictions"],
    response_model_exclude_defaults=True,
    openapi_extra=_BODY,
    dependencies=[only_parameters()],
)
async def read_profile(call: CurrentCall) -> ReadOptions:
    """The reading options in a profile, sent as the body. Each is a parameter of the upload."""
    return ReadOptions.from_profile(call.body)


@router.get(
    "/tasks/{task}/template", tags=["Tasks"], response_class=CsvResponse, responses=problems(404)
)
async def get_template(
    runtime: CurrentRuntime, task: str, delimiter: Delimiter = "comma"
) -> Response:
    """A blank table to fill in, a case a row, and send to `POST /predict/file`."""
    with named_in_path():
        definition = runtime.service.catalog.task(task)
    return CsvResponse(
        template(definition, delimiter), headers=attachment(f"{definition.name}.csv")
    )


def _is_wanted(request: Request) -> IsWanted:
    # A cancelled request looks like a half-closed one. Only HTTP/1.0 callers do that and wait.
    signs = [CALLER_LEFT] + [CALLER_FINISHED] * (request.scope["http_version"] != "1.0")
    return lambda: not any(sign in request.scope for sign in signs)


def _refuse_a_form(request: Request) -> None:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        message = "Send the file itself as the body, not a form: curl --data-binary @FILE."
        raise Refusal.because(400, "unreadable_file", message)


@contextmanager
def _reader_failures() -> Iterator[None]:
    try:
        yield
    except CancelledUploadError:
        raise Refusal.because(
            400, "cancelled", "The connection closed before the answer."
        ) from None
    except ReaderDiedError as error:
        logger.error("The upload reader %s.", error)
        message = "The process that reads uploads stopped. Try again."
        raise Refusal.because(503, "reader_unavailable", message, RETRY_SOON) from None
