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
from models.answers import Answer, answer_cases
from models.errors import Fault
from models.store.catalog import Catalog
from models.store.model import Model
from models.tasks.validation import Features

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


@dataclass(slots=True)
class Prediction:
    answer: Answer
    json: bytes
    """The answer as it was recorded."""


Result = Prediction | list[Fault]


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
            answers = answer_cases(model, [c.features for c in some], [c.explain for c in some])
            yield await self._release(model, some, answers)

    async def _release(
        self, model: Model, cases: Sequence[Case], answers: Sequence[Answer | list[Fault]]
    ) -> list[Result]:
        """Give answers their ids, then store and count them. None may be shown before this."""
        results: list[Result] = []
        answered: list[Answer] = []
        entries: list[Entry] = []
        now, time_us = time.perf_counter(), now_us()
        task, name, version, audited = (
            model.task.name,
            model.name,
            model.version,
            self.trail.enabled,
        )
        for case, answer, id_ in zip(cases, answers, new_ids(len(cases)), strict=True):
            if isinstance(answer, list):
                results.append(answer)
                continue
            call, reference = case.call, case.reference
            answer["id"], answer["reference"] = id_, reference
            answer["latency_ms"] = int((now - call.received) * 1e6) / 1000
            json = orjson.dumps(answer)
            results.append(Prediction(answer, json))
            answered.append(answer)
            if audited:
                sent = orjson.dumps(case.features)
                entries.append(
                    Entry(
                        id_, time_us, "prediction", call.caller, call.route,
                        task, name, version, reference, sent, json,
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
