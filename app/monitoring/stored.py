"""Turns a page of stored inputs or answers into columns, quickly enough for a million of them."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import orjson

from app.audit.db.database import Row
from app.audit.errors import AuditError
from app.audit.index import listed
from app.audit.records import Filter, select_records
from app.audit.store import Store
from models.record import Floats, Ints
from models.review.flags import KINDS
from models.tasks.field import Field
from models.tasks.validation import Checked, Validator

# Where an answer is cut. None can occur in a string, in which quotes are escaped.
_PROBABILITIES, _FLAGS, _SCORES = b',"probabilities":{', b',"review":[', b'],"scores":{'
_MOST_REMEMBERED = 10_000
_AT_ONCE = 2000


@contextmanager
def reading_records() -> Iterator[None]:
    """Reading makes millions of objects and no cycles. Looking for cycles would double its time."""
    gc.disable()
    try:
        yield
    except (ValueError, KeyError, TypeError):  # Their messages could quote a value.
        raise AuditError("A record is damaged. Run `clinfer audit verify`.") from None
    finally:
        gc.enable()


def stored_column(store: Store, sequences: Ints, column: str) -> Iterator[tuple[Ints, Row]]:
    """Pages of those predictions that are still there: their positions, and the column."""
    query, values = select_records(store, Filter(kind="prediction"), ("sequence", column))
    order = sequences.argsort()
    ordered = sequences[order]
    for start in range(0, len(ordered), _AT_ONCE):
        some = listed(ordered[start : start + _AT_ONCE].tolist())
        if rows := store.database.run(f"{query} AND sequence IN ({some})", *values):
            numbers, contents = zip(*rows, strict=True)
            yield order[ordered.searchsorted(numbers)], contents


def parsed_together(documents: Iterable[bytes]) -> list[Any]:
    parsed: list[Any] = orjson.loads(b"[%b]" % b",".join(documents))
    return parsed


def checked_inputs(validator: Validator, inputs: Sequence[bytes], scoring: bool = False) -> Checked:
    """A field that the task does not have is passed over."""
    cases = parsed_together(inputs)
    given = np.empty((len(cases), len(validator.task.inputs)))
    for at, field in enumerate(validator.task.inputs):
        given[:, at] = _numbers(field, cases)
    return validator.check(given, {}, require_enough=scoring)


def _numbers(field: Field, cases: list[dict[str, Any]]) -> Floats:
    sent = list(map(dict.get, cases, repeat(field.name), repeat(np.nan)))
    if not field.categories:
        with suppress(ValueError):  # Some are words, such as 4A.
            return np.fromiter(sent, float, len(sent))
    parsed = {value: field.parse(value) for value in set(sent)}
    numbers = {value: n if isinstance(n, int | float) else np.nan for value, n in parsed.items()}
    return np.fromiter(map(numbers.__getitem__, sent), float, len(sent))


def probabilities(results: Sequence[bytes], classes: list[str]) -> Floats:
    answers = parsed_together(result[: result.index(_FLAGS)] + b"}" for result in results)
    return np.array([[answer["probabilities"][name] for answer in answers] for name in classes]).T


class Gist(NamedTuple):
    """What monitoring needs of every answer."""

    model: str
    version: str
    classes: frozenset[str]
    answer: str
    raised: tuple[bool, ...]
    """For each of KINDS."""
    warned: bool


class Gists:
    """Numbers answers by their gist. Without its figures an answer recurs, so few are parsed."""

    def __init__(self) -> None:
        self.numbers: dict[Gist, int] = {}
        self._remembered: dict[bytes, int] = {}

    def of(self, results: Sequence[bytes]) -> list[int]:
        numbers, remembered = [], self._remembered
        if len(remembered) > _MOST_REMEMBERED:
            remembered.clear()
        for result in results:
            figures = result.index(_PROBABILITIES)
            flags = result.index(_FLAGS, figures)
            words = result[:figures] + result[flags : result.index(_SCORES, flags)]
            if (number := remembered.get(words)) is None:
                gist = _gist(orjson.loads(result))
                number = remembered[words] = self.numbers.setdefault(gist, len(self.numbers))
            numbers.append(number)
        return numbers


def _gist(answer: dict[str, Any]) -> Gist:
    # Release 0.1.0 did not say what a flag was about, and showed each as a warning.
    kinds = {(flag["code"], flag.get("about", "case")) for flag in answer["review"]}
    return Gist(
        model=answer["model"],
        version=answer["model_version"],
        classes=frozenset(answer["probabilities"]),
        answer=answer["class"],
        raised=tuple(kind in kinds for kind in KINDS),
        warned=any(about == "case" for _, about in kinds),
    )
