"""Prometheus metrics. Labels are names that the service defines, never a caller's text."""

import os
from collections import Counter as Tally
from itertools import chain
from operator import itemgetter

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
    multiprocess,
)

from models.answers.documents import Answer
from models.store.model import Model

MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_FLAG_LABELS = itemgetter("code", "about")
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)


class _Tallies:
    def __init__(self) -> None:
        self.classes: Tally[str] = Tally()
        self.flags: Tally[tuple[str, str]] = Tally()
        self.imputed: Tally[str] = Tally()


class Metrics:
    """Answers are tallied cheaply as they go by, and `flush` moves the tallies to the counters."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        by_model = ["task", "model"]
        self.requests = self._counter("requests", "HTTP requests.", ["route", "status"])
        self.latency = Histogram(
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
        self._pending: dict[tuple[str, str], _Tallies] = {}

    def _counter(self, name: str, meaning: str, labels: list[str]) -> Counter:
        return Counter(f"clinfer_{name}", meaning, labels, registry=self._registry)

    def count_answers(self, model: Model, answers: list[Answer]) -> None:
        key = (model.task.name, model.name)
        tallies = self._pending.get(key) or self._pending.setdefault(key, _Tallies())
        tallies.classes.update(map(itemgetter("class"), answers))
        tallies.imputed.update(chain.from_iterable(map(itemgetter("imputed"), answers)))
        tallies.flags.update(
            map(_FLAG_LABELS, chain.from_iterable(map(itemgetter("review"), answers)))
        )

    def flush(self) -> None:
        pending, self._pending = self._pending, {}
        for key, tallies in pending.items():
            for counter, tally in (
                (self._classes, tallies.classes),
                (self._imputed, tallies.imputed),
            ):
                for label, count in tally.items():
                    counter.labels(*key, label).inc(count)
            for labels, count in tallies.flags.items():
                self._flags.labels(*key, *labels).inc(count)

    def render(self) -> bytes:
        if MULTIPROCESS_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        every_worker = CollectorRegistry()
        multiprocess.MultiProcessCollector(every_worker)  # type: ignore[no-untyped-call]
        return generate_latest(every_worker)
