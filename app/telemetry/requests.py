"""Logs and counts finished requests, in groups, a moment after they are answered."""

import asyncio
import time
from collections import defaultdict
from datetime import UTC, datetime

from app.telemetry.logs import write_lines
from app.telemetry.metrics import Metrics

_DELAY_SECONDS = 0.05
_ROUTINE = frozenset({"/health/live", "/health/ready", "/metrics"})

FinishedRequest = tuple[str, str, int, str | None, float]
"""Request id, route, status, caller and seconds taken."""


class RequestLog:
    def __init__(self, metrics: Metrics, log_requests: bool) -> None:
        self._metrics = metrics
        self._log_requests = log_requests
        self._finished: list[FinishedRequest] = []
        self._since = 0.0

    def note(self, request: FinishedRequest) -> None:
        if not self._finished:
            self._since = time.time()
            asyncio.get_running_loop().call_later(_DELAY_SECONDS, self.flush)
        self._finished.append(request)

    def flush(self) -> None:
        finished, self._finished = self._finished, []
        durations = defaultdict(list)
        for _, route, status, _, seconds in finished:
            durations[route, status].append(seconds)
        for (route, status), taken in durations.items():
            self._metrics.requests.labels(route, status).inc(len(taken))
            self._metrics.latency.labels(route).observe_all(taken)
        self._metrics.flush()
        when = datetime.fromtimestamp(self._since, UTC).isoformat()
        write_lines(
            {
                "time": when,
                "level": "info" if status < 400 else "warning",
                "message": "request",
                "request_id": request_id,
                "route": route,
                "status": status,
                "caller": caller,
                "duration_us": int(seconds * 1e6),
            }
            for request_id, route, status, caller, seconds in finished
            if status >= 400 or (self._log_requests and route not in _ROUTINE)
        )
