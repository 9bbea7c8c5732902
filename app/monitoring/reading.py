"""Reads a task's records in one pass, and makes cases of them.

A case is one patient's side and lesion on one date, or a prediction that names nobody. Its answer
is the last by the model in service. Its outcome and its feedback are the last about any of its
predictions. Only numbers are kept of each record, so that a million fit in memory.
"""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import orjson

from app.audit.db.database import Row
from app.audit.errors import AuditError
from app.audit.records import DAY_US, Filter, pages
from app.audit.store import Store
from app.monitoring.in_service import ServiceHistory
from app.monitoring.stored import (
    Gists,
    checked_inputs,
    parsed_together,
    probabilities,
    stored_column,
)
from models.monitoring.cases import ACCEPTED, NO_OUTCOME, OVERRIDDEN, Cases
from models.record import Ints, Mask
from models.review.flags import KINDS
from models.tasks.task import Task
from models.tasks.validation import Validator

OUTCOME = "outcome"

_COLUMNS = (
    *("kind", "example", "sequence", "time_us", "groups", "id", "prediction"),
    *("patient", "side", "lesion", "date", "input", "result"),
)


@dataclass(frozen=True)
class History:
    cases: Cases
    group_labels: list[dict[str, str]]
    models: list[tuple[str, str]]
    """What `cases.groups` and `cases.version` point into. A model is its name and version."""
    asked_us: Ints
    in_service: Mask
    """For every prediction: its time, as in `Cases`, and whether it was no second opinion."""
    other_classes: int
    """Predictions that are left out, since the task then had other classes."""


def read_history(store: Store, task: Task) -> History:
    reader = _Reader(task)
    with _no_collection():
        try:
            for rows in pages(store, Filter(task=task.name), columns=_COLUMNS):
                reader.add(rows)
            history = reader.finish(ServiceHistory(store, task.name))
            _add_probabilities(store, task, history.cases)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise AuditError("A record is damaged. Run `clinfer audit verify`.") from None
    return history


def _add_probabilities(store: Store, task: Task, cases: Cases) -> None:
    known = np.flatnonzero(cases.has_outcome)
    for positions, results in stored_column(store, cases.sequence[known], "result"):
        cases.probabilities[known[positions]] = probabilities(results, task.classes)
    cases.truth[np.isnan(cases.probabilities[:, 0])] = NO_OUTCOME  # Some were erased meanwhile.


@contextmanager
def _no_collection() -> Iterator[None]:
    """Reading makes millions of objects and no cycles. Looking for cycles would double its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _case_keys(ids: Sequence[str], *whose: Sequence[str | None]) -> Ints:
    """Hashes of 64 bits, from the columns patient, side, lesion and date."""
    cases = zip(ids, zip(*whose, strict=True), strict=True)
    return np.array([hash(case if case[0] else id_) for id_, case in cases], dtype=np.intp)


class _Reader:
    def __init__(self, task: Task) -> None:
        self._task, self._validator = task, Validator(task)
        self._classes = {name: at for at, name in enumerate(task.classes)}
        self._groups: dict[str | None, int] = defaultdict(count().__next__)
        self._gists = Gists()
        self._pages: dict[str, list[Any]] = defaultdict(list)
        self._add_predictions([])  # So that every column is there, even with no record.
        self._add_follow_ups(OUTCOME, [])
        self._add_follow_ups("feedback", [])

    def add(self, rows: list[Row]) -> None:
        predictions = [row for row in rows if row[0] == "prediction" and not row[1]]
        self._add_predictions(predictions)
        if len(predictions) < len(rows):
            for kind in (OUTCOME, "feedback"):
                self._add_follow_ups(kind, [row for row in rows if row[0] == kind])

    def _add_predictions(self, rows: list[Row]) -> None:
        column = _by_name(rows)
        time_us = np.array(column["time_us"], dtype=np.intp)
        dates = np.array(column["date"], dtype="datetime64[D]")
        day = np.where(np.isnat(dates), time_us // DAY_US, dates.astype(np.intp))
        patients = column["patient"]
        key = _case_keys(column["id"], patients, column["side"], column["lesion"], column["date"])
        named = np.fromiter(patients, bool, len(rows))
        self._keep(
            key=key,
            sequence=np.array(column["sequence"], dtype=np.intp),
            day=day,
            time_us=time_us.clip(day * DAY_US, (day + 1) * DAY_US - 1),
            patient=np.where(named, np.fromiter(map(hash, patients), np.intp, len(rows)), key),
            named=named,
            groups=np.fromiter(map(self._groups.__getitem__, column["groups"]), np.int32),
            values=checked_inputs(self._validator, column["input"]).values.astype(np.float32),
            gist=np.array(self._gists.of(column["result"]), dtype=np.int32),
        )

    def _add_follow_ups(self, kind: str, rows: list[Row]) -> None:
        column = _by_name(rows)
        results = parsed_together(column["result"])
        # Feedback from before schema 2 names its prediction only in its result.
        ids = [
            id_ or result.get("prediction")
            for id_, result in zip(column["prediction"], results, strict=True)
        ]
        keys = _case_keys(ids, *(column[name] for name in ("patient", "side", "lesion", "date")))
        if kind == OUTCOME:
            truth = [self._classes.get(result["label"], NO_OUTCOME) for result in results]
            months = np.array([result.get("months") for result in results], dtype=float)
            self._keep(outcome_key=keys, truth=np.array(truth, dtype=np.intp), months=months)
        else:
            done = [OVERRIDDEN if it["outcome"] == "overridden" else ACCEPTED for it in results]
            self._keep(feedback_key=keys, feedback=np.array(done, dtype=np.int8))

    def _keep(self, **columns: Any) -> None:
        for name, column in columns.items():
            self._pages[name].append(column)

    def _take(self, name: str) -> Any:
        return np.concatenate(self._pages.pop(name))

    def finish(self, service: ServiceHistory) -> History:
        key, sequence, day, time_us = map(self._take, ("key", "sequence", "day", "time_us"))
        gists, gist = list(self._gists.numbers), self._take("gist")
        models = list(dict.fromkeys((each.model, each.version) for each in gists))
        names = np.array([each.model for each in gists], dtype=object)[gist].tolist()
        in_service = np.array(service.were_in_service(sequence, names), dtype=bool)
        fits = np.array([each.classes == self._classes.keys() for each in gists], dtype=bool)[gist]
        chosen = np.flatnonzero(in_service & fits)
        chosen = np.sort(chosen[_last_of_each(key[chosen])])
        chosen = chosen[day[chosen].argsort(kind="stable")]
        key, gist = key[chosen], gist[chosen]
        outcome = _last_about(key, self._take("outcome_key"))
        feedback = _last_about(key, self._take("feedback_key"))
        cases = Cases(
            sequence=sequence[chosen],
            day=day[chosen],
            time_us=time_us[chosen],
            patient=_numbered(self._take("patient")[chosen]),
            named=self._take("named")[chosen],
            groups=self._take("groups")[chosen],
            version=np.array([models.index(each[:2]) for each in gists], np.int32)[gist],
            values=self._values(chosen, len(sequence)),
            answer=np.array([self._classes.get(g.answer, 0) for g in gists], np.int16)[gist],
            probabilities=np.full((len(chosen), len(self._classes)), np.nan),
            raised=np.array([each.raised for each in gists], bool).reshape(-1, len(KINDS))[gist],
            warned=np.array([each.warned for each in gists], bool)[gist],
            # Position -1, which is no record, finds the value that is added at the end.
            truth=np.append(self._take("truth"), NO_OUTCOME)[outcome],
            months=np.append(self._take("months"), np.nan)[outcome],
            feedback=np.append(self._take("feedback"), np.int8(-1))[feedback],
        )
        labels = [orjson.loads(text or "{}") for text in self._groups]
        return History(cases, labels, models, time_us, in_service, int((~fits).sum()))

    def _values(self, chosen: Ints, predictions: int) -> Any:
        """The largest column, put in order a page at a time, with each field's values together."""
        place = np.full(predictions, -1)
        place[chosen] = np.arange(len(chosen))
        values = np.empty((len(chosen), len(self._task.fields)), np.float32, order="F")
        by_page, end = self._pages.pop("values"), predictions
        while by_page:
            page = by_page.pop()
            places, end = place[end - len(page) : end], end - len(page)
            values[places[places >= 0]] = page[places >= 0]
        return values


def _by_name(rows: list[Row]) -> dict[str, Row]:
    columns = zip(*rows, strict=True) if rows else [()] * len(_COLUMNS)
    return dict(zip(_COLUMNS, columns, strict=True))


def _numbered(keys: Ints) -> Ints:
    """Each key's first position. Hashes differ between processes, and a report must not."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which]


def _last_of_each(keys: Ints) -> Ints:
    """The position of each key's last occurrence, in order of key."""
    return len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]


def _last_about(cases: Ints, about: Ints) -> Ints:
    """For each of the cases' keys, the position of its last occurrence in `about`, or -1."""
    if not len(about):
        return np.full(len(cases), -1)
    last = _last_of_each(about)
    nearest = last[about[last].searchsorted(cases).clip(max=len(last) - 1)]
    return np.where(about[nearest] == cases, nearest, -1)
