"""Takes an upload from its bytes to its result. The service scores and stores each case, once."""

import asyncio
import pickle
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.core.service import Call, Case, Service
from app.uploads.client import CancelledUploadError, IsWanted, UploadReader
from app.uploads.jobs import CaseBatch, ParsedUpload, ParseJob, WriteJob, WrittenUpload
from models.identity import EXAMPLE_REFERENCE
from models.review.flags import Flag, any_raised
from models.store.model import Model
from models.tasks.validation import Features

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
    """Nothing is stored until the whole file has been read, nor after the caller has gone."""
    parsed = await reader.parse(job, is_wanted)
    done = 0
    model_flags: dict[str, Flag] = {}
    answered: list[list[bytes]] = []
    for batches in parsed.batches:
        answered.append([])
        for pickled in batches:
            if on_progress:
                await on_progress(done, parsed.cases)
            await asyncio.sleep(0)  # A turn for other callers.
            if not is_wanted():
                raise CancelledUploadError
            batch: CaseBatch = pickle.loads(pickled)
            rows = zip(_as_sent(model, batch), batch.references, batch.identities, strict=True)
            cases = [
                Case(call, features, reference, identity=identity)
                for features, reference, identity in rows
            ]
            for case in cases:
                case.example = case.reference == EXAMPLE_REFERENCE and not case.identity.patient
            checked = model.validator.check(batch.given, {})
            answers, _ = await service.predict_checked(model, cases, checked)
            for at in np.flatnonzero(any_raised(answers.raised, about="model")).tolist():
                flags = answers.flags[at] if answers.flags else []
                model_flags |= {f["message"]: f for f in flags if f["about"] == "model"}
            if not job.messages:
                answers.flags = None
            answered[-1].append(pickle.dumps(answers))
            done += len(cases)
    if on_progress:
        await on_progress(done, parsed.cases)
    written = await reader.write(WriteJob(parsed.unanswered, answered), is_wanted)
    return ScoredUpload(parsed, written, list(model_flags.values()))


def _as_sent(model: Model, batch: CaseBatch) -> Sequence[Features]:
    """What `as_features` gives for each case. A column at a time is quicker."""
    cases: list[dict[str, float | int | str]] = [{} for _ in batch.references]
    for field, column in zip(model.task.inputs, batch.given.T, strict=True):
        name, rows = field.name, np.flatnonzero(~np.isnan(column))
        sent = map(field.as_sent if field.qualified else field.shown, column[rows].tolist())
        for row, value in zip(rows.tolist(), sent, strict=True):
            cases[row][name] = value
    return cases
