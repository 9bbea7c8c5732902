"""The one path of a prediction, for every route: validate, predict, record."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from app.audit.db.database import Row
from app.audit.entry import new_ids, now_us
from app.audit.trail import AuditUnavailableError, Trail
from app.auth.principal import Principal
from app.telemetry.metrics import Metrics
from models.answers.documents import Answer, Refused, as_json
from models.answers.route import Answers, answer
from models.identity import ANONYMOUS, CaseIdentity
from models.review.flags import Flag
from models.store.catalog import Catalog
from models.store.model import Model
from models.tasks.validation import Checked, Features

# A few milliseconds of work, which is as long as a big batch may keep other callers waiting.
CASES_AT_ONCE = 256

_SIGNED = b'%b,"id":"%b","reference":%b,"latency_ms":%b}'


@dataclass(slots=True)
class Call:
    """One request: who made it, and what they sent."""

    principal: Principal
    route: str
    body: bytes
    received: float
    """time.perf_counter() when the body was complete."""
    user: str | None = None
    """The person behind the call: the one who signed in, or the one whom the caller names."""

    @property
    def caller(self) -> str:
        """The principal's name, as the audit trail records it."""
        return self.principal.name


@dataclass(slots=True)
class Case:
    call: Call
    features: Features
    reference: str | None = None
    explain: bool = False
    flags: Sequence[Flag] = ()
    """Raised while the case was read. They lead its answer's own."""
    identity: CaseIdentity = ANONYMOUS
    example: bool = False
    """It is made up, and belongs in no report."""


@dataclass(slots=True)
class Prediction:
    id: str
    json: bytes
    """The answer as it was recorded."""

    @property
    def answer(self) -> Answer:
        answer: Answer = orjson.loads(self.json)
        return answer


Result = Prediction | Refused


class Service:
    def __init__(self, catalog: Catalog, trail: Trail, metrics: Metrics) -> None:
        self.catalog = catalog
        self.trail = trail
        self.metrics = metrics

    async def predict(self, model: Model, cases: Sequence[Case]) -> list[Result]:
        """Each case's prediction or faults, once every prediction is durably stored.

        Other callers wait while it computes, so give it about CASES_AT_ONCE cases at most.
        """
        checked = model.validator.read([case.features for case in cases])
        return (await self.predict_checked(model, cases, checked))[1]

    async def predict_checked(
        self, model: Model, cases: Sequence[Case], checked: Checked
    ) -> tuple[Answers, list[Result]]:
        """One computation, as columns and case by case. No answer leaves before it is stored."""
        answers = answer(model.predictor, checked, worded=True)
        texts = as_json(model, checked, answers, [case.explain for case in cases])
        results, read_flags = _signed(cases, texts)
        if self.trail.enabled:
            await self.record(_entries(model, cases, results), {model.version: model.content})
        self.metrics.count_answers(model, answers, read_flags)
        return answers, results

    async def record(self, entries: Sequence[Row], model_files: dict[str, bytes]) -> None:
        try:
            await self.trail.record(entries, model_files)
        except AuditUnavailableError:
            self.metrics.audit_failures.inc(len(entries))
            raise


def _signed(
    cases: Sequence[Case], texts: Sequence[bytes | Refused]
) -> tuple[list[Result], list[Flag]]:
    """Gives each answer its id and what came with its case. Also lists the flags among that."""
    results: list[Result] = []
    read_flags: list[Flag] = []
    now, call, latency = time.perf_counter(), None, b""
    for case, text, id_ in zip(cases, texts, new_ids(len(cases)), strict=True):
        if isinstance(text, Refused):
            results.append(text)
            continue
        if case.flags:
            document = orjson.loads(text)
            text = orjson.dumps(document | {"review": [*case.flags, *document["review"]]})
            read_flags += case.flags
        if case.call is not call:  # A batch's cases all came with one.
            call = case.call
            latency = orjson.dumps(int((now - call.received) * 1e6) / 1000)
        reference = b"null" if case.reference is None else orjson.dumps(case.reference)
        results.append(Prediction(id_, _SIGNED % (text[:-1], id_.encode(), reference, latency)))
    return results, read_flags


def _entries(model: Model, cases: Sequence[Case], results: Sequence[Result]) -> list[Row]:
    """The fields of an `Entry` for each prediction. A plain tuple is quicker to make."""
    time_us, today = now_us(), time.strftime("%Y-%m-%d")
    task, name, version = model.task.name, model.name, model.version
    entries: list[Row] = []
    for case, result in zip(cases, results, strict=True):
        if isinstance(result, Prediction):
            call, (patient, side, lesion, date, groups) = case.call, case.identity
            # orjson's own result keeps a buffer of several kB. A slice takes only what it needs.
            sent = orjson.dumps(case.features, None, orjson.OPT_APPEND_NEWLINE)[:-1]
            entries.append((
                result.id, time_us, "prediction", call.principal.name, call.route,
                task, name, version, case.reference, sent, result.json,
                patient, side, lesion, date or today,
                orjson.dumps(groups).decode() if groups else None,
                call.user, 1 if case.example else None, None,
            ))  # fmt: skip
    return entries
