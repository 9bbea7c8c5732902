"""JSON logs, a line each, on standard error."""

import logging
import sys
import traceback
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import orjson

# A write of up to 4 KiB reaches a pipe whole, so workers' lines do not interleave.
_LINES_AT_ONCE = 12

logger = logging.getLogger("clinfer")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
        }
        if request_id := getattr(record, "request_id", None):
            line["request_id"] = request_id
        if record.exc_info and (error := record.exc_info[1]):
            # Where it happened, but not its text, which can quote a patient's value.
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = type(error).__name__
            line["frames"] = [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]
            if record.name == "asyncio":  # Its message goes on to quote the failed task.
                line["message"] = line["message"].partition("\n")[0]
        return orjson.dumps(line).decode()


def configure_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logger.setLevel(logging.INFO)


def write_lines(lines: Iterable[dict[str, Any]]) -> None:
    """Many lines at once. `logging` would cost more than the prediction that it logs."""
    encoded = (orjson.dumps(line, None, orjson.OPT_APPEND_NEWLINE) for line in lines)
    try:
        while some := b"".join(islice(encoded, _LINES_AT_ONCE)):
            sys.stderr.buffer.write(some)
            sys.stderr.buffer.flush()
    except OSError:
        pass  # A full disk under the log must not stop the answers.
