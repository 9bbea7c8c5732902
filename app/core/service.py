"""The one path of a prediction, for every route: validate, predict, record."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import orjson

from app.audit.entry import Entry, new_ids, now_us
from app.audit.trail import AuditUnavailableError, Trail
from app.auth.principal import Principal
from app.telemetry.metrics import Metrics
from models.answers.documents import Answer, Refused, as_documents
from models.answers.route import Answers, answer
from models.identity import ANONYMOUS, CaseIdentity
from models.review.flags import Flag
from models.store.catalog import Catalog
from models.store.model import Model
from models.tasks.validation import Checked, Features

# A few milliseconds of work, which is as long as a big batch may keep other callers waiting.
CASES_AT_ONCE = 256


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
    answer: Answer
    json: bytes
    """The answer as it was recorded."""


Result = Prediction | Refused


class Service:
    def __init__(self, catalog: Catalog, trail: Trail, metrics: Metrics) -> None:
        self.catalog = catalog
        self.trail = trail
        self.metrics = metrics

    async def predict(self, model: Model, cases: Sequence[Case]) -> list[Result]:
        """Each case's prediction or faults, once every prediction is durably stored."""
        return [result async for some in self.predict_in_parts(model, cases) for result in some]

    async def predict_in_parts(
        self, model: Model, cases: Sequence[Case]
    ) -> AsyncIterator[list[Result]]:
        """The same, with a turn for other callers between parts."""
        for start in range(0, len(cases), CASES_AT_ONCE):
            if start:
                await asyncio.sleep(0)
            some = cases[start : start + CASES_AT_ONCE]
            checked = model.validator.read([case.features for case in some])
            yield (await self.predict_checked(model, some, checked))[1]

    async def predict_checked(
        self, model: Model, cases: Sequence[Case], checked: Checked
    ) -> tuple[Answers, list[Result]]:
        """One computation, as columns and case by case. Give at most CASES_AT_ONCE cases."""
        answers = answer(model.predictor, checked, worded=True)
        documents = as_documents(model, checked, answers, [case.explain for case in cases])
        return answers, await self._release(model, cases, documents)

    async def _release(
        self, model: Model, cases: Sequence[Case], documents: Sequence[Answer | Refused]
    ) -> list[Result]:
        """Give answers their ids, then store and count them. None may be shown before this."""
        results: list[Result] = []
        answered: list[Answer] = []
        entries: list[Entry] = []
        now, time_us = time.perf_counter(), now_us()
        today = time.strftime("%Y-%m-%d")
        task, name, version, audited = (
            model.task.name,
            model.name,
            model.version,
            self.trail.enabled,
        )
        for case, document, id_ in zip(cases, documents, new_ids(len(cases)), strict=True):
            if isinstance(document, Refused):
                results.append(document)
                continue
            if case.flags:
                document["review"] = [*case.flags, *document["review"]]
            call, reference = case.call, case.reference
            document["id"], document["reference"] = id_, reference
            document["latency_ms"] = int((now - call.received) * 1e6) / 1000
            json = orjson.dumps(document)
            results.append(Prediction(document, json))
            answered.append(document)
            if audited:
                sent = orjson.dumps(case.features)
                patient, side, lesion, date, groups = case.identity
                entries.append(
                    Entry(
                        id_, time_us, "prediction", call.caller, call.route,
                        task, name, version, reference, sent, json,
                        patient, side, lesion, date or today,
                        orjson.dumps(groups).decode() if groups else None,
                        call.user, 1 if case.example else None,
                    )
                )  # fmt: skip
        if entries:
            await self.record(entries, {version: model.content})
        self.metrics.count_answers(model, answered)
        return results

    async def record(self, entries: list[Entry], model_files: dict[str, bytes]) -> None:
        try:
            await self.trail.record(entries, model_files)
        except AuditUnavailableError:
            self.metrics.audit_failures.inc(len(entries))
            raise
