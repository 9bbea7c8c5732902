"""Routes that take and give tables."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any
from urllib.parse import quote

import orjson
import pydantic
from fastapi import APIRouter, Query, Request, Response
from fastapi.params import Depends
from fastapi.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from app.core.service import CASES_AT_ONCE
from app.http.connection import CALLER_FINISHED, CALLER_LEFT
from app.http.context import CurrentCall, CurrentRuntime
from app.http.problems import GUARDED, RETRY_SOON, Refusal, named_in_path, problems, refusal_for
from app.http.query import only_parameters
from app.telemetry.logs import logger
from app.uploads.client import CancelledUploadError, IsWanted, ReaderDiedError, UploadReader
from app.uploads.jobs import ParseJob, PreviewJob
from app.uploads.scoring import OnProgress, ScoredUpload, score_upload
from models.store.model import Model
from models.tables.options import REPEATABLE, Delimiter, Dialect, ReadOptions
from models.tables.report import Preview
from models.tables.template import template

router = APIRouter(responses=GUARDED)
_reader = UploadReader()

_LINES = "application/x-ndjson"
_SECONDS_BETWEEN_LINES = 0.1
_ROOM_FOR_LISTS = 2500  # Proxies refuse a response whose headers pass 4 KiB.
_FILE = {"schema": {"type": "string", "format": "binary"}}
# Any type may be sent. This is the one that client generators know.
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}
_HEADERS = {
    "X-Rows": ("integer", "Rows in the result."),
    "X-Rows-Failed": ("integer", "Rows that have an `error` in place of an answer."),
    "X-Rows-Flagged": ("integer", "Rows that have a `review` flag."),
    "X-Rows-Flagged-Case": ("integer", "Rows that have a flag about the case."),
    "X-Rows-Hidden": ("integer", "Rows that the sheet hides, which were read like the others."),
    "X-Rows-Skipped": ("integer", "Sides with no value of their own, which have no row."),
    "X-Absent-Fields": ("string", "Fields with no column, which were imputed in every row."),
    "X-Columns-Read": ("string", "Each as FIELD=HEADING, with the heading percent-encoded."),
    "X-Columns-Unread": ("string", "The other columns' headings, percent-encoded."),
    "X-Notes": ("string", "Whatever else is worth a second look, percent-encoded."),
}
_DESCRIBED = {k: {"schema": {"type": t}, "description": text} for k, (t, text) in _HEADERS.items()}

Scoring = Callable[[OnProgress | None], Awaitable[ScoredUpload]]


class CsvResponse(Response):
    media_type = "text/csv"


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
    responses={200: {"headers": _DESCRIBED}, **problems(400, 431)},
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

    if _LINES in request.headers.get("accept", ""):
        return _ProgressResponse(model, score)
    scored = await score(None)
    headers = _summary(scored) | _attachment(f"{model.task.name}-scored.csv")
    return CsvResponse(scored.written.csv, headers=headers)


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
    return Response(_json(preview), media_type="application/json")


@router.get(
    "/predict/file/profile",
    tags=["Predictions"],
    response_class=PlainTextResponse,  # Client generators do not know application/toml.
    responses=problems(431),
    dependencies=_only_those_of(ReadOptions),
)
async def write_profile(options: Annotated[ReadOptions, Query()]) -> Response:
    """These reading options as a profile in TOML, which the commands take with `--profile`."""
    headers = _attachment("profile.toml")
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
        template(definition, delimiter), headers=_attachment(f"{definition.name}.csv")
    )


class _ProgressResponse(Response):
    """Lines of JSON. A refusal that comes before the first of them is an ordinary one."""

    def __init__(self, model: Model, score: Scoring) -> None:
        self._model, self._score = model, score
        self._last_line_at: float | None = None
        self.background = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_line(line: object, is_last: bool = False) -> None:
            if self._last_line_at is None:
                headers = [(b"content-type", _LINES.encode()), (b"x-accel-buffering", b"no")]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            self._last_line_at = time.monotonic()
            body = _json(line) + b"\n"
            await send({"type": "http.response.body", "body": body, "more_body": not is_last})

        async def on_progress(done: int, total: int) -> None:
            is_due = time.monotonic() > (self._last_line_at or 0) + _SECONDS_BETWEEN_LINES
            if is_due or done == total:
                await send_line({"done": done, "total": total})

        try:
            scored = await self._score(on_progress)
        except Exception as error:
            if self._last_line_at is None:
                raise
            return await send_line({"errors": refusal_for(error, "").faults}, is_last=True)
        return await send_line({"result": _result(self._model, scored)}, is_last=True)


def _result(model: Model, scored: ScoredUpload) -> dict[str, Any]:
    tally = scored.written.tally
    return {
        "model": model.name,
        "model_version": model.version,
        "rows": tally.rows,
        "failed": tally.failed,
        "flagged": tally.flagged,
        "flagged_case": tally.flagged_case,
        "flags": dict(tally.flags),
        "classes": {
            name: {"rows": tally.classes[name], "flagged_case": tally.flagged_case_by_class[name]}
            for name in model.task.classes
        },
        "model_flags": scored.model_flags,
        "failures": scored.parsed.failures,
        "reading": scored.parsed.reading,
        "delimiter": scored.written.separator,
        "csv": scored.written.csv.decode(),
    }


def _json(content: Any) -> bytes:
    return orjson.dumps(content, default=dict)  # A pydantic model iterates as its keys and values.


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


def _attachment(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}


def _summary(scored: ScoredUpload) -> dict[str, str]:
    tally, reading = scored.written.tally, scored.parsed.reading
    counts = [tally.rows, tally.failed, tally.flagged, tally.flagged_case]
    counts += [reading.hidden_rows, reading.skipped_rows]
    lists = [
        [f"{column.target}={_encoded(column.heading)}" for column in reading.columns],
        list(map(_encoded, reading.unread)),
        list(map(_encoded, reading.notes)),
    ]
    values = [*map(str, counts), ", ".join(reading.absent), *map(_listed, lists, (3, 1, 1))]
    return dict(zip(_HEADERS, values, strict=True))


def _encoded(text: str) -> str:
    return quote(text.strip(), safe=" ()'/:", errors="replace")


def _listed(items: list[str], share: int) -> str:
    """As many as fit in so many fifths of the room, and then "..." for the rest."""
    text, room = ", ".join(items), _ROOM_FOR_LISTS * share // 5
    return text if len(text) <= room else f"{text[:room].rpartition(', ')[0]}, ...".lstrip(", ")
