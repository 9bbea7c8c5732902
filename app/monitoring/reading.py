"""Reads a task's records, and makes cases of them.

A case is one patient's side and lesion on one date, or a prediction that names nobody. Its answer
is the last by the model in service. Its outcome and its feedback are the last about any of its
predictions. Only numbers are kept of each record, so that a million fit in memory.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import orjson

from app.audit.db.database import Row
from app.audit.index import listed
from app.audit.records import DAY_US, EVERYTHING, Filter, pages, select_records
from app.audit.store import Store, read_head
from app.monitoring.contents import StoredCases, read_meanwhile
from app.monitoring.in_service import ServiceHistory
from app.monitoring.stored import Gist, common, parsed_together, reading_records
from models.monitoring.cases import ACCEPTED, NO_FEEDBACK, NO_OUTCOME, OVERRIDDEN, Cases
from models.monitoring.horizon import with_horizon
from models.record import Floats, Ints, Mask
from models.review.flags import KINDS
from models.tasks.task import Task

OUTCOME = "outcome"
_FEEDBACK = "feedback"

_WHOSE = ("patient", "side", "lesion", "date")
_NO_GIST = Gist("", "", frozenset(), "", (False,) * len(KINDS), False)
_COLUMNS = ("kind", "example", "sequence", "time_us", "groups", "id", *_WHOSE)
_FOLLOW_UP_COLUMNS = ("kind", "prediction", "result", "time_us", *_WHOSE)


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
    unused_outcomes: int
    """Those of cases that the model in service did not answer, or whose answer was purged."""


def read_history(store: Store, task: Task) -> History:
    through, reader = read_head(store.database).sequence, _Reader(store, task)
    with reading_records(), read_meanwhile(store, task, through) as contents:
        for rows in pages(store, Filter(task=task.name), through=through, columns=_COLUMNS):
            reader.add(rows)
        return reader.finish(contents(), ServiceHistory(store, task.name))


def _case_keys(ids: Sequence[str], column: dict[str, Row]) -> Ints:
    """Hashes of 64 bits. `ids` are those of the predictions."""
    cases = zip(ids, zip(*(column[name] for name in _WHOSE), strict=True), strict=True)
    return np.array([hash(case if case[0] else id_) for id_, case in cases], dtype=np.intp)


class _Reader:
    def __init__(self, store: Store, task: Task) -> None:
        self._store, self._task = store, task
        self._classes = {name: at for at, name in enumerate(task.classes)}
        self._groups: dict[str | None, int] = defaultdict(count().__next__)
        self._pages: dict[str, list[Any]] = defaultdict(list)
        self._add_predictions([])  # So that every column is there, even with no record.
        self._add_follow_ups([])

    def add(self, rows: list[Row]) -> None:
        predictions = [row for row in rows if row[0] == "prediction" and not row[1]]
        self._add_predictions(predictions)
        if len(predictions) < len(rows):
            sequences = listed(row[2] for row in rows if row[0] in (OUTCOME, _FEEDBACK)) or "NULL"
            query, _ = select_records(self._store, EVERYTHING, _FOLLOW_UP_COLUMNS)
            sql = f"{query} AND sequence IN ({sequences}) ORDER BY sequence"
            self._add_follow_ups(self._store.database.run(sql))

    def _add_predictions(self, rows: list[Row]) -> None:
        column = _by_name(rows, _COLUMNS)
        time_us = np.array(column["time_us"], dtype=np.intp)
        dates = np.array(column["date"], dtype="datetime64[D]")
        day = np.where(np.isnat(dates), time_us // DAY_US, dates.astype(np.intp))
        key, patients = _case_keys(column["id"], column), column["patient"]
        named = np.fromiter(patients, bool, len(rows))
        self._keep(
            key=key,
            sequence=np.array(column["sequence"], dtype=np.intp),
            day=day,
            time_us=time_us.clip(day * DAY_US, (day + 1) * DAY_US - 1),
            patient=np.where(named, np.fromiter(map(hash, patients), np.intp, len(rows)), key),
            named=named,
            groups=np.fromiter(map(self._groups.__getitem__, column["groups"]), np.int32),
        )

    def _add_follow_ups(self, rows: list[Row]) -> None:
        column = _by_name([row for row in rows if row[0] == OUTCOME], _FOLLOW_UP_COLUMNS)
        results = parsed_together(column["result"])
        self._keep(
            outcome_key=_case_keys(column["prediction"], column),
            truth=np.array([self._classes.get(it["label"], NO_OUTCOME) for it in results], np.intp),
            months=np.array([it["months"] for it in results], dtype=float),
            stored_day=np.array(column["time_us"], dtype=np.intp) // DAY_US,
        )
        column = _by_name([row for row in rows if row[0] == _FEEDBACK], _FOLLOW_UP_COLUMNS)
        results = parsed_together(column["result"])
        done = [OVERRIDDEN if it["outcome"] == "overridden" else ACCEPTED for it in results]
        # Feedback from before schema 2 names its prediction only in its result.
        keys = _case_keys([it.get("prediction") for it in results], column)
        self._keep(feedback_key=keys, feedback=np.array(done, dtype=np.int8))

    def _keep(self, **columns: Any) -> None:
        for name, column in columns.items():
            self._pages[name].append(column)

    def _take(self, name: str) -> Any:
        return np.concatenate(self._pages.pop(name))

    def finish(self, contents: StoredCases, service: ServiceHistory) -> History:
        key, sequence, day, time_us = map(self._take, ("key", "sequence", "day", "time_us"))
        gists, gist = contents.gists, np.full(len(sequence), -1)
        for page in contents.pages:
            positions, rows = common(sequence, page.sequence)
            gist[positions] = page.gist[rows]
        is_there = gist >= 0  # Unless it was erased between the two readings.
        gists, gist = gists or [_NO_GIST], gist.clip(0)
        models = list(dict.fromkeys((each.model, each.version) for each in gists))
        names = np.array([each.model for each in gists], dtype=object)[gist].tolist()
        in_service = np.array(service.were_in_service(sequence, names), dtype=bool)
        fits = np.array([each.classes == self._classes.keys() for each in gists], dtype=bool)[gist]
        chosen = np.flatnonzero(in_service & fits & is_there)
        chosen = np.sort(chosen[_last_of_each(key[chosen])])
        chosen = chosen[day[chosen].argsort(kind="stable")]
        key, gist = key[chosen], gist[chosen]
        outcome_key, truths = self._take("outcome_key"), self._take("truth")
        outcome = _last_about(key, outcome_key)
        feedback = _last_about(key, self._take("feedback_key"))
        # Position -1, which is no record, finds the value that is added at the end.
        months = np.append(self._take("months"), np.nan)[outcome]
        values, probabilities = self._figures(contents, sequence, chosen)
        cases = Cases(
            sequence=sequence[chosen],
            day=day[chosen],
            time_us=time_us[chosen],
            patient=_numbered(self._take("patient")[chosen]),
            named=self._take("named")[chosen],
            groups=self._take("groups")[chosen],
            version=np.array([models.index(each[:2]) for each in gists], np.int32)[gist],
            values=values,
            answer=np.array([self._classes.get(g.answer, 0) for g in gists], np.int16)[gist],
            probabilities=probabilities,
            raised=np.array([each.raised for each in gists], bool).reshape(-1, len(KINDS))[gist],
            warned=np.array([each.warned for each in gists], bool)[gist],
            truth=np.append(truths, NO_OUTCOME)[outcome],
            months=months,
            presumed_months=months,
            counted=np.ones(len(chosen), dtype=bool),
            feedback=np.append(self._take("feedback"), np.int8(NO_FEEDBACK))[feedback],
        )
        if horizon := self._task.horizon_months:
            cases = with_horizon(cases, np.append(self._take("stored_day"), 0)[outcome], horizon)
        labels = [orjson.loads(text or "{}") for text in self._groups]
        standing = np.count_nonzero(truths[_last_of_each(outcome_key)] != NO_OUTCOME)
        return History(
            cases,
            labels,
            models,
            time_us,
            in_service,
            other_classes=int((~fits & is_there).sum()),
            unused_outcomes=int(standing - cases.has_outcome.sum()),
        )

    def _figures(self, contents: StoredCases, sequence: Ints, chosen: Ints) -> tuple[Any, Floats]:
        """The largest columns, put in order a page at a time. Each field's values lie together."""
        place = np.full(len(sequence), -1)
        place[chosen] = np.arange(len(chosen))
        values = np.empty((len(chosen), len(self._task.fields)), np.float32, order="F")
        probabilities = np.empty((len(chosen), len(self._classes)))
        while contents.pages:
            page = contents.pages.pop()
            positions, rows = common(sequence, page.sequence)
            wanted = place[positions] >= 0
            places, rows = place[positions[wanted]], rows[wanted]
            values[places], probabilities[places] = page.values[rows], page.probabilities[rows]
        return values, probabilities


def _by_name(rows: list[Row], names: Sequence[str]) -> dict[str, Row]:
    return dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))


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
