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
from models.monitoring.cases import ACCEPTED, NO_OUTCOME, OVERRIDDEN, Cases
from models.record import Floats, Ints, Mask
from models.review.flags import KINDS
from models.tasks.field import Field
from models.tasks.task import Task
from models.tasks.validation import Checked, Validator

OUTCOME = "outcome"

_COLUMNS = (
    *("kind", "example", "sequence", "time_us", "model", "model_version", "groups"),
    *("id", "prediction", "patient", "side", "lesion", "date", "input", "result"),
)
_FLAGS_START, _FLAGS_END = b',"review":[', b'],"scores":{'
_MOST_FLAG_LISTS = 10_000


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
        for rows in pages(store, Filter(task=task.name), columns=_COLUMNS):
            try:
                reader.add(rows)
            except (ValueError, KeyError, TypeError, AttributeError):
                numbers = f"{rows[0][2]} to {rows[-1][2]}"
                raise AuditError(
                    f"One of records {numbers} is damaged. Run `clinfer audit verify`."
                ) from None
        return reader.finish(ServiceHistory(store, task.name))


@contextmanager
def _no_collection() -> Iterator[None]:
    """Reading makes millions of objects and no cycles. Looking for cycles would double its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def checked_inputs(validator: Validator, inputs: Sequence[bytes], scoring: bool = False) -> Checked:
    """Stored inputs, a column at a time. A field that the task does not have is passed over."""
    cases = orjson.loads(b"[%b]" % b",".join(inputs))
    given = np.empty((len(cases), len(validator.task.inputs)))
    sent = set().union(*cases)
    for at, field in enumerate(validator.task.inputs):
        name = field.name
        given[:, at] = (
            _numbers(field, [case.get(name) for case in cases]) if name in sent else np.nan
        )
    return validator.check(given, {}, require_enough=scoring)


def _numbers(field: Field, sent: list[Any]) -> Floats:
    if not field.categories and str not in set(map(type, sent)):
        return np.array(sent, dtype=float)
    parsed = {value: field.parse(value) for value in set(sent)}
    numbers = {value: n if isinstance(n, int | float) else np.nan for value, n in parsed.items()}
    return np.fromiter(map(numbers.__getitem__, sent), float, len(sent))


def _case_keys(ids: Sequence[str], *whose: Sequence[str | None]) -> Ints:
    """Hashes of 64 bits, from the columns patient, side, lesion and date."""
    cases = zip(ids, zip(*whose, strict=True), strict=True)
    return np.array([hash(case if case[0] else id_) for id_, case in cases], dtype=np.intp)


class _Reader:
    def __init__(self, task: Task) -> None:
        self._task, self._validator = task, Validator(task)
        self._classes = {name: at for at, name in enumerate(task.classes)}
        self._groups: dict[str | None, int] = defaultdict(count().__next__)
        self._models: dict[tuple[str, str], int] = defaultdict(count().__next__)
        self._flag_lists: dict[bytes, int] = {}
        self._pages: dict[str, list[Any]] = defaultdict(list)
        self._other_classes = 0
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
        answers, flags = self._answers(column["result"])
        classes = self._classes
        fits = [answer["probabilities"].keys() == classes.keys() for answer in answers]
        if not all(fits):
            self._other_classes += fits.count(False)
            self._add_predictions([row for row, fit in zip(rows, fits, strict=True) if fit])
            return
        time_us = np.array(column["time_us"], dtype=np.intp)
        dates = np.array(column["date"], dtype="datetime64[D]")
        day = np.where(np.isnat(dates), time_us // DAY_US, dates.astype(np.intp))
        patients = column["patient"]
        key = _case_keys(column["id"], patients, column["side"], column["lesion"], column["date"])
        named = np.fromiter(map(bool, patients), bool, len(rows))
        models = zip(column["model"], column["model_version"], strict=True)
        self._keep(
            key=key,
            sequence=np.array(column["sequence"], dtype=np.intp),
            day=day,
            time_us=time_us.clip(day * DAY_US, (day + 1) * DAY_US - 1),
            patient=np.where(named, np.fromiter(map(hash, patients), np.intp, len(rows)), key),
            named=named,
            groups=np.fromiter(map(self._groups.__getitem__, column["groups"]), np.int32),
            version=np.fromiter(map(self._models.__getitem__, models), np.int32),
            values=checked_inputs(self._validator, column["input"]).values.astype(np.float32),
            answer=np.array([classes[answer["class"]] for answer in answers], dtype=np.int16),
            probabilities=np.array(
                [[answer["probabilities"][name] for answer in answers] for name in classes]
            ).T,
            flags=np.array(flags, dtype=np.uint8),
        )

    def _answers(self, results: Sequence[bytes]) -> tuple[list[Any], list[int]]:
        """Each answer's keys that come before its flags, and its flags as bits.

        Most of an answer is its flags' words, which recur, and scores, which are not needed. So it
        is cut at its keys, which cannot occur in a string, where quotes are escaped.
        """
        heads, flags, known = [], [], self._flag_lists
        if len(known) > _MOST_FLAG_LISTS:
            known.clear()
        for result in results:
            head, _, rest = result.partition(_FLAGS_START)
            listed = rest[: rest.index(_FLAGS_END)]
            if (bits := known.get(listed)) is None:
                bits = known[listed] = _flag_bits(orjson.loads(b"[%b]" % listed))
            heads.append(head)
            flags.append(bits)
        return orjson.loads(b"[%b}]" % b"},".join(heads)) if heads else [], flags

    def _add_follow_ups(self, kind: str, rows: list[Row]) -> None:
        column = _by_name(rows)
        results = orjson.loads(b"[%b]" % b",".join(column["result"]))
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
        key, sequence, day, time_us, version = map(
            self._take, ("key", "sequence", "day", "time_us", "version")
        )
        names = np.array([name for name, _ in self._models], dtype=object)[version].tolist()
        in_service = np.array(service.were_in_service(sequence, names), dtype=bool)
        chosen = np.flatnonzero(in_service)
        chosen = chosen[_last_of_each(key[chosen])]
        chosen = chosen[np.lexsort((chosen, day[chosen]))]
        key, flags = key[chosen], self._take("flags")[chosen]
        outcome = _last_about(key, self._take("outcome_key"))
        feedback = _last_about(key, self._take("feedback_key"))
        bits = np.unpackbits(flags[:, None], axis=1, count=len(KINDS) + 1, bitorder="little")
        cases = Cases(
            sequence=sequence[chosen],
            day=day[chosen],
            time_us=time_us[chosen],
            patient=_numbered(self._take("patient")[chosen]),
            named=self._take("named")[chosen],
            groups=self._take("groups")[chosen],
            version=version[chosen],
            values=self._values(chosen, len(sequence)),
            answer=self._take("answer")[chosen],
            probabilities=self._take("probabilities")[chosen],
            raised=bits[:, :-1].astype(bool),
            warned=bits[:, -1].astype(bool),
            # Position -1, which is no record, finds the value that is added at the end.
            truth=np.append(self._take("truth"), NO_OUTCOME)[outcome],
            months=np.append(self._take("months"), np.nan)[outcome],
            feedback=np.append(self._take("feedback"), np.int8(-1))[feedback],
        )
        labels = [orjson.loads(text or "{}") for text in self._groups]
        return History(cases, labels, [*self._models], time_us, in_service, self._other_classes)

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


def _flag_bits(flags: list[dict[str, Any]]) -> int:
    """A bit for each of KINDS, then one for any flag about the case, as 0.1.0's all are."""
    kinds = {(flag["code"], flag.get("about", "case")) for flag in flags}
    raised = [*(kind in kinds for kind in KINDS), any(about == "case" for _, about in kinds)]
    return sum(bit << at for at, bit in enumerate(raised))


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
