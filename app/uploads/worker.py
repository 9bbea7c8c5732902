"""The child process. It scores each upload on its input, until that closes."""

import io
import os
import pickle
import sys
import traceback
from functools import lru_cache

import numpy as np

from app import limits
from app.audit.entry import storable
from app.uploads.client import ScoredUpload, Upload
from models.errors import InputError
from models.store.artifact import load_model
from models.tables.cases import CaseReader
from models.tables.scoring import Scored, TableScorer
from models.tables.source import Limits, too_large
from models.tables.spelling import key

_LIMITS = Limits(limits.MAX_UPLOAD_SHEET_CELLS, limits.MAX_UPLOAD_UNPACKED_BYTES)
_model = lru_cache(maxsize=8)(load_model)


def score(upload: Upload) -> ScoredUpload:
    model = _model(upload.model_file, "The served model")
    reader = CaseReader(model.task, io.BytesIO(upload.content), upload.options, limits=_LIMITS)
    scorer, csv = TableScorer(model, reader, upload.messages), io.BytesIO()
    tally, inputs, references = scorer.tally, [], []
    for scored in scorer.write(csv, for_spreadsheet=True):
        if tally.rows > limits.MAX_UPLOAD_ROWS or csv.tell() > limits.MAX_UPLOAD_RESULT_BYTES:
            raise too_large(
                f"An upload may have {limits.MAX_UPLOAD_ROWS:,} rows, and a result of "
                f"{limits.MAX_UPLOAD_RESULT_BYTES // limits.MIB} MiB. Split the file, or use "
                "`clinfer score`."
            )
        inputs.append(scored.inputs[scored.valid])
        references += _references(reader.header, scored)
    counts = (tally.rows, tally.failed, tally.flagged)
    return ScoredUpload(csv.getvalue(), *counts, reader.absent, np.concatenate(inputs), references)


def _references(header: list[str], scored: Scored) -> list[str]:
    """Each scored row's cell in a `reference` column, or else its number."""
    numbers = scored.rows.numbers[scored.valid].tolist()
    keys = [key(heading) for heading in header]
    if "reference" not in keys:
        return [f"row {number}" for number in numbers]
    own = scored.rows.cells[:, keys.index("reference")].filter(scored.valid)
    return [
        storable(text[: limits.MAX_REFERENCE_LENGTH]) if text else f"row {number}"
        for text, number in zip(own, numbers, strict=True)
    ]


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    while True:
        result: ScoredUpload | Exception
        try:
            result = score(pickle.load(sys.stdin.buffer))
        except EOFError:
            return
        except InputError as error:
            result = error
        except Exception as error:  # Its place, without a message that may quote a cell.
            place = "".join(traceback.format_tb(error.__traceback__))
            result = RuntimeError(f"{type(error).__name__} in the upload reader:\n{place}")
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
