"""What an upload answers with: CSV with its summary in headers, or lines of progress."""

import time
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response
from starlette.types import Receive, Scope, Send

from app.http.problems import refusal_for
from app.uploads.scoring import OnProgress, ScoredUpload
from models.store.model import Model

JSON_LINES = "application/x-ndjson"
_SECONDS_BETWEEN_LINES = 0.1
_ROOM_FOR_LISTS = 2500  # Proxies refuse a response whose headers pass 4 KiB.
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
SUMMARY_HEADERS = {
    k: {"schema": {"type": t}, "description": text} for k, (t, text) in _HEADERS.items()
}

Scoring = Callable[[OnProgress | None], Awaitable[ScoredUpload]]


class CsvResponse(Response):
    media_type = "text/csv"


class ProgressResponse(Response):
    """Lines of JSON. A refusal that comes before the first of them is an ordinary one."""

    def __init__(self, model: Model, score: Scoring) -> None:
        self._model, self._score = model, score
        self._last_line_at: float | None = None
        self.background = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_line(line: object, is_last: bool = False) -> None:
            if self._last_line_at is None:
                headers = [(b"content-type", JSON_LINES.encode()), (b"x-accel-buffering", b"no")]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            self._last_line_at = time.monotonic()
            body = as_json(line) + b"\n"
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


def as_json(content: Any) -> bytes:
    return orjson.dumps(content, default=dict)  # A pydantic model iterates as its keys and values.


def attachment(name: str) -> dict[str, str]:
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


def csv_response(model: Model, scored: ScoredUpload) -> CsvResponse:
    headers = _summary(scored) | attachment(f"{model.task.name}-scored.csv")
    return CsvResponse(scored.written.csv, headers=headers)
