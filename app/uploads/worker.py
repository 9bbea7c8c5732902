"""The child process. It parses uploads and writes their results, until its input closes."""

import io
import os
import pickle
import sys
import traceback
from functools import lru_cache

import numpy as np

from app import limits
from app.audit.entry import storable
from app.uploads.jobs import (
    CaseBatch,
    FailedRow,
    ParsedUpload,
    ParseJob,
    PreviewJob,
    WriteJob,
    WrittenUpload,
)
from models.answers.route import Answers
from models.errors import InputError
from models.store.artifact import load_model
from models.tables.cases import CaseReader, CaseRows
from models.tables.files.source import SheetLimits, too_large
from models.tables.plan import Purpose
from models.tables.preview import preview
from models.tables.scoring import ScoredTable, Unanswered

_LIMITS = SheetLimits(limits.MAX_UPLOAD_SHEET_CELLS, limits.MAX_UPLOAD_UNPACKED_BYTES)
_FAILURES_KEPT = 100
# About what an answer adds to a row. The size is judged before anything is stored.
_ANSWER_BYTES, _IMPUTED_BYTES, _MESSAGES_BYTES = 100, 20, 200
_model = lru_cache(maxsize=8)(load_model)


def parse(job: ParseJob) -> ParsedUpload:
    model, file = _model(job.model_file, "The served model"), io.BytesIO(job.content)
    reader = CaseReader(model.task, file, job.options, Purpose.UPLOAD, model=model, limits=_LIMITS)
    table = ScoredTable.of(model, reader, job.messages, job.dialect)
    batches, chunks, result_bytes = [], [], 0
    failures: list[FailedRow] = []
    for cases in reader:
        chunks.append(table.unanswered(reader, cases))
        result_bytes += _result_bytes(chunks[-1], cases, job.messages)
        if (
            table.tally.rows > limits.MAX_UPLOAD_ROWS
            or result_bytes > limits.MAX_UPLOAD_RESULT_BYTES
        ):
            raise too_large(
                f"An upload may have {limits.MAX_UPLOAD_ROWS:,} rows, and a result of "
                f"{limits.MAX_UPLOAD_RESULT_BYTES // limits.MIB} MiB. Split the file, or use "
                "`clinfer score`."
            )
        batches.append(_batches(cases, job.batch_size))
        failures += [
            FailedRow(
                int(cases.rows.numbers[at]),
                _reference(cases, at),
                reader.side(cases, at),
                reader.faults(cases, at),
            )
            for at in sorted(cases.checked.faults)[: _FAILURES_KEPT - len(failures)]
        ]
    valid = table.tally.rows - table.tally.failed
    return ParsedUpload(batches, valid, pickle.dumps((table, chunks)), reader.reading(), failures)


def _result_bytes(rows: Unanswered, cases: CaseRows, messages: bool) -> int:
    texts = rows.cells.estimated_size() + rows.notes.estimated_size()
    gaps = np.isnan(cases.checked.values[rows.valid]).sum()
    answers = rows.valid.sum() * (_ANSWER_BYTES + messages * _MESSAGES_BYTES)
    return int(texts + gaps * _IMPUTED_BYTES + answers)


def _batches(cases: CaseRows, size: int) -> list[bytes]:
    identities, valid = cases.subjects.identities, np.flatnonzero(cases.checked.valid).tolist()
    assert identities is not None
    numbers, batches = cases.rows.numbers.tolist(), []
    for start in range(0, len(valid) or 1, size):
        some = valid[start : start + size]
        references = [_reference(cases, at) or f"row {numbers[at]}" for at in some]
        whose: list[tuple[object, ...]] = [identities[at][:] for at in some]
        batches.append(pickle.dumps(CaseBatch(cases.checked.given[some], references, whose)))
    return batches


def _reference(cases: CaseRows, at: int) -> str | None:
    text = cases.subjects.references and cases.subjects.references[at]
    return storable(text[: limits.MAX_REFERENCE_LENGTH]) if text else None


def write(job: WriteJob) -> WrittenUpload:
    table, chunks = pickle.loads(job.unanswered)
    table.write_header(csv := io.BytesIO(), for_spreadsheet=True)
    for rows, batches in zip(chunks, job.answers, strict=True):
        table.write_rows(csv, rows, Answers.joined(list(map(pickle.loads, batches))))
    return WrittenUpload(csv.getvalue(), table.separator, table.tally)


def _done(job: PreviewJob | ParseJob | WriteJob) -> object:
    if isinstance(job, PreviewJob):
        model, file = _model(job.model_file, "The served model"), io.BytesIO(job.content)
        return preview(model, file, job.options, _LIMITS, limits.MAX_UPLOAD_ROWS)
    return parse(job) if isinstance(job, ParseJob) else write(job)


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    while True:
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            result = _done(job)
        except InputError as error:
            result = error
        except Exception as error:  # Its place, without a message that may quote a cell.
            place = "".join(traceback.format_tb(error.__traceback__))
            result = RuntimeError(f"{type(error).__name__} in the upload reader:\n{place}")
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        del job, result  # Patients' values are not kept while it waits.


if __name__ == "__main__":
    main()
