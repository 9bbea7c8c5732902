"""Gives a server reports and alarm metrics, with none of the work in its own process."""

import asyncio
import os
import pickle
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app import limits
from app.audit.errors import AuditUnavailableError
from app.audit.trail import Trail
from app.core.workload import BusyError
from app.monitoring.report import Scope
from app.monitoring.state import Decisions, LastCheck, read_all, take_turn
from app.monitoring.worker import ReportJob
from app.settings import Settings
from app.telemetry.logs import logger
from models.errors import ClinferError, InputError
from models.monitoring.cusum import Kind
from models.monitoring.document import Monitoring
from models.tasks.task import Task

CHECK_SECONDS = 900
_SCRAPE_SECONDS = 1


class Monitor:
    """One child at a time, so that reports take no more memory than one does."""

    def __init__(self, settings: Settings, trail: Trail) -> None:
        self._settings, self._trail = settings, trail
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._checking: asyncio.Task[None] | None = None
        self._next_try = 0.0

    async def report(self, task: Task, scope: Scope) -> Monitoring:
        if self._waiting >= limits.MAX_REPORTS_WAITING:
            raise BusyError("Too many monitoring reports are being made. Try again shortly.")
        self._waiting += 1
        try:
            monitoring = await self._run([task], scope)
        finally:
            self._waiting -= 1
        assert monitoring
        return monitoring

    async def metrics(self, tasks: Iterable[Task]) -> bytes:
        """Of the last check. If that is old, another starts, which a later scrape will show."""
        if not (self._trail.enabled and self._trail.healthy):
            return b""
        if time.monotonic() >= self._next_try and not (
            self._checking and not self._checking.done()
        ):
            self._next_try = time.monotonic() + CHECK_SECONDS / 10
            self._checking = asyncio.create_task(self._check([*tasks]))
        with suppress(AuditUnavailableError, TimeoutError):  # The other metrics matter most then.
            async with asyncio.timeout(_SCRAPE_SECONDS):
                return generate_latest(_Gauges(await self._trail.ask(read_all, self._trail.store)))
        return b""

    async def close(self) -> None:
        if self._checking:
            self._checking.cancel()
            await asyncio.wait([self._checking])

    async def _check(self, tasks: list[Task]) -> None:
        try:
            if await self._trail.ask(take_turn, self._trail.store, CHECK_SECONDS):
                await self._run(tasks, None)
        except (ClinferError, RuntimeError, OSError) as error:
            logger.error("The alarms could not be checked. %s", error)

    async def _run(self, tasks: list[Task], scope: Scope | None) -> Monitoring | None:
        definitions = [task.model_dump_json() for task in tasks]
        job = ReportJob(self._settings.state, self._settings.audit, definitions, scope)
        async with self._turn:
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "app.monitoring.worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,  # A traceback could quote a record.
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )
            try:
                async with asyncio.timeout(limits.MAX_REPORT_SECONDS):
                    output, _ = await child.communicate(pickle.dumps(job))
            finally:
                with suppress(ProcessLookupError):
                    child.kill()
                await child.wait()
        if child.returncode:
            raise RuntimeError(f"Its process ended with {child.returncode}. Try `clinfer monitor`.")
        result: Monitoring | ClinferError | None = pickle.loads(output)
        if isinstance(result, ClinferError):
            if not isinstance(result, InputError):
                logger.error("A monitoring report failed. %s", result)
            raise result
        return result


class _Gauges(Collector):
    def __init__(self, by_task: dict[str, tuple[LastCheck, Decisions]]) -> None:
        self._by_task = by_task

    def collect(self) -> Iterator[GaugeMetricFamily]:
        alarms = GaugeMetricFamily(
            "clinfer_alarms", "Alarms not yet acknowledged.", labels=["task", "kind", "field"]
        )
        checked = GaugeMetricFamily(
            "clinfer_alarms_checked_timestamp_seconds", "When they were found.", labels=["task"]
        )
        ready = GaugeMetricFamily(
            "clinfer_baseline_ready", "1 once the fields are being watched.", labels=["task"]
        )
        for task, (check, decisions) in self._by_task.items():
            counts = {(kind, ""): 0 for kind in get_args(Kind)}
            for alarm in check.alarms:
                subject = (alarm.kind, alarm.field or "")
                counts[subject] = counts.get(subject, 0) + (not decisions.acknowledgement(alarm))
            for subject, count in counts.items():
                alarms.add_metric([task, *subject], count)
            checked.add_metric([task], check.time_us / 1e6)
            ready.add_metric([task], check.baseline is not None)
        yield from (alarms, checked, ready)
