"""Routes that take and give tables."""

import asyncio
import csv
import io
from typing import Annotated

import pydantic
from fastapi import APIRouter, Query, Request, Response

from app.core.service import CASES_AT_ONCE, Call, Case, Service
from app.http.context import CurrentCall, CurrentRuntime
from app.http.problems import GUARDED, RETRY_SOON, Refusal, named_in_path, problems
from app.telemetry.logs import logger
from app.uploads.client import ReaderDiedError, ScoredUpload, Upload, UploadReader
from models.record import Record
from models.store.model import Model
from models.tables.options import Decimal, Delimiter, ReadOptions
from models.tasks.field import Field, as_features

router = APIRouter(responses=GUARDED)
_reader = UploadReader()

_FILE = {"schema": {"type": "string", "format": "binary"}}
# Any type may be sent. This is the one that client generators know.
_BODY = {"required": True, "content": {"application/octet-stream": _FILE}}
_HEADERS = {
    "X-Rows": ("integer", "Rows in the table."),
    "X-Rows-Failed": ("integer", "Rows that have an `error` in place of an answer."),
    "X-Rows-Flagged": ("integer", "Rows that have a `review` flag."),
    "X-Absent-Fields": ("string", "Fields with no column, which were imputed in every row."),
}
_DESCRIBED = {k: {"schema": {"type": t}, "description": text} for k, (t, text) in _HEADERS.items()}


class CsvResponse(Response):
    media_type = "text/csv"

    def named(self, name: str) -> "CsvResponse":
        self.headers["content-disposition"] = f'attachment; filename="{name}.csv"'
        return self


class FileQuery(Record):
    task: str
    model: str | None = None
    messages: bool = pydantic.Field(False, description="Add a column that explains each flag.")
    map: list[str] = pydantic.Field([], max_length=2000, description="Each as COLUMN=FIELD.")
    ignore: list[str] = pydantic.Field(
        [], max_length=2000, description="Columns that are no field."
    )
    sheet: str | None = pydantic.Field(None, description="The sheet, by name or number.")
    decimal: Decimal | None = pydantic.Field(None, description="The decimal mark: settles 1,234.")
    encoding: str | None = pydantic.Field(None, description="Such as cp1250.")
    delimiter: Delimiter | None = None
    header_row: int | None = pydantic.Field(None, ge=0, description="0 if there is no header.")
    published: bool = pydantic.Field(False, description="Has the public data's columns and codes.")


@router.post(
    "/predict/file",
    tags=["Predictions"],
    response_class=CsvResponse,
    responses={200: {"headers": _DESCRIBED}, **problems(400)},
    openapi_extra={"requestBody": _BODY},
)
async def predict_file(
    runtime: CurrentRuntime,
    call: CurrentCall,
    request: Request,
    query: Annotated[FileQuery, Query()],
) -> Response:
    """Score a CSV, TSV or XLSX file, sent as the body. A bad row has its `error` in place.

    Where a message names an option such as `--header-row`, send the parameter `header_row`.
    """
    model = runtime.service.catalog.model(query.task, query.model)
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        message = "Send the file itself as the body, not a form: curl --data-binary @FILE."
        raise Refusal.because(400, "unreadable_file", message)
    options = ReadOptions(**query.model_dump(exclude={"task", "model", "messages"}))
    async with runtime.heavy_work:
        upload = Upload(call.body, model.content, options, query.messages)
        try:
            scored = await asyncio.to_thread(_reader.score, upload)
        except ReaderDiedError as error:
            logger.error("The upload reader %s.", error)
            message = "The process that reads uploads stopped. Nothing was stored. Try again."
            raise Refusal.because(503, "reader_unavailable", message, RETRY_SOON) from None
        await _record(runtime.service, model, call, scored)
    counts = (scored.rows, scored.failed, scored.flagged, ", ".join(scored.absent))
    headers = dict(zip(_HEADERS, map(str, counts), strict=True))
    return CsvResponse(scored.csv, headers=headers).named(f"{model.task.name}-scored")


async def _record(service: Service, model: Model, call: Call, scored: ScoredUpload) -> None:
    """Each scored row takes the path of any other prediction, which stores and counts it."""
    for start in range(0, len(scored.inputs), CASES_AT_ONCE):
        some = slice(start, start + CASES_AT_ONCE)
        cases = [
            Case(call, as_features(model.task.inputs, row), name)
            for row, name in zip(scored.inputs[some].tolist(), scored.references[some], strict=True)
        ]
        await service.predict(model, cases)
        await asyncio.sleep(0)


@router.get(
    "/tasks/{task}/template",
    tags=["Tasks"],
    response_class=CsvResponse,
    responses=problems(404),
)
async def get_template(runtime: CurrentRuntime, task: str) -> Response:
    """A blank table to fill in, a case a row, and send to `POST /predict/file`."""
    with named_in_path():
        definition = runtime.service.catalog.task(task)
    headings = {"reference": "reference"} | {f.name: _heading(f) for f in definition.inputs}
    text = io.StringIO()
    csv.writer(text).writerow(headings.values())
    encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"
    return CsvResponse(text.getvalue().encode(encoding)).named(definition.name)


def _heading(field: Field) -> str:
    bracketed = field.unit and not set(field.unit) & set("()[]")
    return f"{field.name} ({field.unit})" if bracketed else field.name
