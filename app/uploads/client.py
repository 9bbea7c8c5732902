"""Runs jobs in a child process, which starts with the first upload.

Parsing there cannot hold up single predictions, and a workbook that crashes the parser cannot take
the server down. The process ends when its input closes, so it never outlives the server.
"""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from app import limits
from app.uploads.jobs import ParsedUpload, ParseJob, PreviewJob, WriteJob, WrittenUpload
from models.errors import Fault, MalformedInputError, TooLargeError
from models.tables.report import Preview

IsWanted = Callable[[], bool]
"""Whether the caller is still waiting. Any thread may ask."""

# After a larger file, the process is replaced to give its memory back.
_KEEP_UP_TO_BYTES = 2 * limits.MIB
_KEEP_UP_TO_PARSED_BYTES = 4 * _KEEP_UP_TO_BYTES  # A cell takes at least 16 bytes once parsed.
_WATCH_SECONDS = 0.1
_TOO_SLOW = Fault(
    None,
    "unreadable_file",
    f"The file took over {limits.MAX_UPLOAD_SECONDS} seconds to read. "
    "Save it again as CSV, or use `clinfer score`.",
)


class ReaderDiedError(Exception):
    """The child process ended without an answer. The message says how."""


class CancelledUploadError(Exception):
    """The caller has gone."""


class UploadReader:
    """Takes one job at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    async def preview(self, job: PreviewJob, is_wanted: IsWanted) -> Preview:
        is_large = len(job.content) > _KEEP_UP_TO_BYTES
        preview: Preview = await asyncio.to_thread(self._run, job, is_wanted, is_large)
        return preview

    async def parse(self, job: ParseJob, is_wanted: IsWanted) -> ParsedUpload:
        parsed: ParsedUpload = await asyncio.to_thread(self._run, job, is_wanted, False)
        return parsed

    async def write(self, job: WriteJob, is_wanted: IsWanted) -> WrittenUpload:
        is_large = len(job.unanswered) > _KEEP_UP_TO_PARSED_BYTES
        written: WrittenUpload = await asyncio.to_thread(self._run, job, is_wanted, is_large)
        return written

    def _run(
        self, job: PreviewJob | ParseJob | WriteJob, is_wanted: IsWanted, then_stop: bool
    ) -> Any:
        with self._lock:
            if not is_wanted():
                raise CancelledUploadError
            result = self._ask(job, is_wanted)
            if isinstance(result, Exception) and isinstance(job, ParseJob):
                then_stop = len(job.content) > _KEEP_UP_TO_BYTES
            if then_stop or isinstance(result, TooLargeError):
                self._stop()
                with suppress(OSError):  # The next job tries again.
                    self._process = _start()  # Now, since an upload often follows its preview.
        if isinstance(result, Exception):
            raise result
        return result

    def _ask(self, job: object, is_wanted: IsWanted) -> object:
        if self._process is None or self._process.poll() is not None:
            self._stop()
            self._process = _start()
        process, finished = self._process, threading.Event()
        assert process.stdin
        assert process.stdout
        deadline = time.monotonic() + limits.MAX_UPLOAD_SECONDS

        def watch() -> None:
            while not finished.wait(_WATCH_SECONDS):
                if time.monotonic() > deadline or not is_wanted():
                    process.kill()
                    process.wait()

        (watcher := threading.Thread(target=watch)).start()
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)  # Its pipes close just before it has a status.
            self._stop()
            if not is_wanted():
                return CancelledUploadError()
            if time.monotonic() > deadline:
                return MalformedInputError([_TOO_SLOW])
            return ReaderDiedError(_ending(process.returncode))
        finally:
            finished.set()
            watcher.join()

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
