"""Reads uploaded tables in a process of its own, which starts with the first upload.

Parsing there cannot hold up single predictions, and a workbook that crashes the parser cannot take
the server down. The process ends when its input closes, so it never outlives the server.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass

from app import limits
from models.errors import Fault, InputError, MalformedInputError, TooLargeError
from models.record import Floats
from models.tables.options import ReadOptions

# After a larger result, the process is ended to give its memory back.
_KEEP_UP_TO_BYTES = 2 * limits.MIB
_TOO_SLOW = Fault(
    None,
    "unreadable_file",
    f"The file took over {limits.MAX_UPLOAD_SECONDS} seconds to read. "
    "Save it again as CSV, or use `clinfer score`.",
)


class ReaderDiedError(Exception):
    """The child process ended without an answer. The message says how."""


@dataclass(frozen=True)
class Upload:
    content: bytes
    model_file: bytes
    options: ReadOptions
    messages: bool


@dataclass(frozen=True)
class ScoredUpload:
    csv: bytes
    rows: int
    failed: int
    flagged: int
    absent: list[str]
    """Fields that have no column."""
    inputs: Floats
    """(scored rows, task.inputs): what the audit trail must hold before `csv` is sent."""
    references: list[str]


class UploadReader:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def score(self, upload: Upload) -> ScoredUpload:
        """Blocks, and takes one upload at a time."""
        with self._lock:
            result = self._ask(upload)
            size = len(result.csv if isinstance(result, ScoredUpload) else upload.content)
            if size > _KEEP_UP_TO_BYTES or isinstance(result, TooLargeError):
                self._stop()
        if isinstance(result, Exception):
            raise result
        return result

    def _ask(self, upload: Upload) -> ScoredUpload | InputError | RuntimeError:
        if self._process is None or self._process.poll() is not None:
            self._stop()
            self._process = _start()
        process = self._process
        assert process.stdin
        assert process.stdout
        overdue = threading.Event()

        def give_up() -> None:
            overdue.set()
            process.kill()

        deadline = threading.Timer(limits.MAX_UPLOAD_SECONDS, give_up)
        deadline.start()
        try:
            pickle.dump(upload, process.stdin)
            process.stdin.flush()
            result: ScoredUpload | InputError | RuntimeError = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)  # Its pipes close just before it has a status.
            self._stop()
            if overdue.is_set():
                return MalformedInputError([_TOO_SLOW])
            raise ReaderDiedError(_ending(process.returncode)) from None
        finally:
            deadline.cancel()
        return result

    def _stop(self) -> None:
        if self._process:
            with suppress(OSError), self._process as process:
                process.kill()
            self._process = None


def _ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    name = signal.Signals(-status).name
    return f"was ended by {name}" + ", as happens when memory runs out" * (name == "SIGKILL")


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "app.uploads.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # A parser's own messages can quote a cell.
        env=os.environ | {"POLARS_MAX_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for the server, which finishes its uploads first.
    )
