"""Takes an upload from its bytes to its result. The service scores and stores each case, once."""

import asyncio
import math
import pickle
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
import orjson

from app.audit.entry import event, now_us
from app.audit.records import moment
from app.core.service import Call, Case, Service
from app.uploads.client import CancelledUploadError, IsWanted, UploadReader
from app.uploads.jobs import CaseBatch, ParsedUpload, ParseJob, WriteJob, WrittenUpload
from models.identity import EXAMPLE_REFERENCE, CaseIdentity
from models.record import Floats
from models.review.flags import Flag, any_raised
from models.store.model import Model
from models.tasks.task import Task

OnProgress = Callable[[int, int], Awaitable[None]]
"""Takes the cases that are done, and how many there are."""


@dataclass(frozen=True)
class ScoredUpload:
    parsed: ParsedUpload
    written: WrittenUpload
    model_flags: list[Flag]
    """Each flag about the model that any answer has."""


async def score_upload(
    reader: UploadReader,
    service: Service,
    model: Model,
    call: Call,
    job: ParseJob,
    is_wanted: IsWanted,
    on_progress: OnProgress | None = None,
) -> ScoredUpload:
    """Nothing is stored until the whole file has been read, nor any case once the caller left."""
    parsed = await reader.parse(job, is_wanted)
    scoring = _Scoring(service, model, call, job.messages)
    try:
        answered = await scoring.answer_all(parsed, is_wanted, on_progress)
        written = await reader.write(WriteJob(parsed.unanswered, answered), is_wanted)
    except Exception:
        await scoring.record_no_result(parsed.cases)
        raise
    return ScoredUpload(parsed, written, list(scoring.model_flags.values()))


@dataclass
class _Scoring:
    service: Service
    model: Model
    call: Call
    messages: bool
    done: int = 0
    began_us: int = field(default_factory=now_us)
    model_flags: dict[str, Flag] = field(default_factory=dict)

    async def answer_all(
        self, parsed: ParsedUpload, is_wanted: IsWanted, on_progress: OnProgress | None
    ) -> list[list[bytes]]:
        """As `WriteJob.answers`. Each batch is scored while the one before it is being synced."""
        tasks: list[asyncio.Task[bytes]] = []
        try:
            for pickled in chain(*parsed.batches):
                if on_progress:
                    await on_progress(self.done, parsed.cases)
                if not is_wanted():
                    raise CancelledUploadError
                tasks.append(asyncio.create_task(self._answer(pickle.loads(pickled))))
                await asyncio.sleep(0)  # A turn for it, and for other callers.
                if len(tasks) > 1:
                    await tasks[-2]
        finally:
            await asyncio.gather(*tasks[-2:], return_exceptions=True)
        answers = iter([task.result() for task in tasks])
        if on_progress:
            await on_progress(self.done, parsed.cases)
        return [list(islice(answers, len(batches))) for batches in parsed.batches]

    async def _answer(self, batch: CaseBatch) -> bytes:
        features: list[Any] = as_sent(self.model.task, batch.given)  # They are only stored.
        identities = map(CaseIdentity._make, batch.identities)
        cases = [
            Case(self.call, sent, reference, identity=identity)
            for sent, reference, identity in zip(
                features, batch.references, identities, strict=True
            )
        ]
        for case in cases:
            case.example = case.reference == EXAMPLE_REFERENCE and not case.identity.patient
        checked = self.model.validator.check(batch.given, {})
        answers, _ = await self.service.predict_checked(self.model, cases, checked)
        self.done += len(cases)
        for at in np.flatnonzero(any_raised(answers.raised, about="model")).tolist():
            flags = answers.flags[at] if answers.flags else []
            self.model_flags |= {f["message"]: f for f in flags if f["about"] == "model"}
        if not self.messages:
            answers.flags = None
        return pickle.dumps(answers)

    async def record_no_result(self, cases: int) -> None:
        """The stored cases cannot be taken back, so the trail says that nobody was sent them."""
        if self.done:
            details = {"since": moment(self.began_us), "stored": self.done, "cases": cases}
            entry = event("upload_abandoned", self.call.caller, details)._replace(
                route=self.call.route, task=self.model.task.name, user=self.call.user
            )
            await self.service.record([entry], {})


def as_sent(task: Task, given: Floats) -> list[orjson.Fragment]:
    """The JSON of what `as_features` gives for each case. It is quicker with no dictionaries."""
    if not len(given):
        return []
    width = len(task.inputs)
    values = orjson.dumps(given.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
    for at, each in enumerate(task.inputs):
        if each.qualified or each.shown is not float:
            column = given[:, at].tolist()
            texts = {n: orjson.dumps(each.as_sent(n)) for n in set(column) if not math.isnan(n)}
            values[at::width] = [texts.get(number, b"") for number in column]
    pieces = [b""] * (2 * given.size)  # A comma and a name, and then its value.
    pieces[::2] = [b",%b:" % orjson.dumps(name) for name in task.input_names] * len(given)
    pieces[1::2] = values
    for gap in np.flatnonzero(np.isnan(given)).tolist():
        pieces[2 * gap] = pieces[2 * gap + 1] = b""
    cases = (pieces[start : start + 2 * width] for start in range(0, len(pieces), 2 * width))
    return [orjson.Fragment(b"{%b}" % b"".join(case)[1:]) for case in cases]
