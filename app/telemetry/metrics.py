"""Prometheus metrics. Labels are names that the service defines, never a caller's text."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
    multiprocess,
)

from models.answers.route import Answers
from models.record import Ints, Mask
from models.review.flags import KINDS, Flag
from models.store.model import Model

MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)

_series = lru_cache(maxsize=4096)(Counter.labels)


class _Durations(Histogram):
    def observe_all(self, seconds: list[float]) -> None:
        """As `observe` does for each, in a tenth of the time."""
        ordered, below = sorted(seconds), 0
        self._sum.inc(sum(ordered))
        for bound, bucket in zip(self._upper_bounds, self._buckets, strict=True):
            if (within := bisect_right(ordered, bound)) > below:
                bucket.inc(within - below)
                below = within


class Metrics:
    """Answers are only set aside as they go by, and `flush` counts many at once."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        by_model = ["task", "model"]
        self.requests = self._counter("requests", "HTTP requests.", ["route", "status"])
        self.latency = _Durations(
            "clinfer_request_seconds",
            "Time from a request's headers to its response.",
            ["route"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._classes = self._counter("predictions", "Answers.", [*by_model, "class"])
        self._flags = self._counter("review_flags", "Review flags.", [*by_model, "code", "about"])
        self._imputed = self._counter("imputed_fields", "Fields filled.", [*by_model, "field"])
        self.audit_failures = self._counter("audit_failures", "Answers withheld as unstored.", [])
        self.reloads = self._counter("model_reloads", "Changes to the models folder.", ["outcome"])
        self._pending: dict[Model, list[tuple[Ints, Mask, Mask]]] = defaultdict(list)

    def _counter(self, name: str, meaning: str, labels: list[str]) -> Counter:
        return Counter(f"clinfer_{name}", meaning, labels, registry=self._registry)

    def count_answers(self, model: Model, answers: Answers, read_flags: Iterable[Flag]) -> None:
        """`read_flags` were raised as the cases were read, so `answers` does not have them."""
        self._pending[model].append((answers.answer, answers.missing, answers.raised))
        for flag in read_flags:
            _series(self._flags, model.task.name, model.name, flag["code"], flag["about"]).inc()

    def flush(self) -> None:
        pending, self._pending = self._pending, defaultdict(list)
        for model, batches in pending.items():
            task = model.task
            answer, missing, raised = map(np.concatenate, zip(*batches, strict=True))
            for counter, labels, counts in (
                (self._classes, zip(task.classes), np.bincount(answer)),
                (self._imputed, zip(task.field_names), missing.sum(axis=0)),
                (self._flags, KINDS, raised.sum(axis=0)),
            ):
                for label, count in zip(labels, counts.tolist(), strict=False):
                    if count:
                        _series(counter, task.name, model.name, *label).inc(count)

    def render(self) -> bytes:
        if MULTIPROCESS_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        every_worker = CollectorRegistry()
        multiprocess.MultiProcessCollector(every_worker)  # type: ignore[no-untyped-call]
        return generate_latest(every_worker)
