"""Turns a page of stored inputs or answers into columns, quickly enough for a million of them."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import orjson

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
_GAPS = repeat(np.nan)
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


def stored_inputs(store: Store, sequences: Ints) -> Iterator[tuple[Ints, list[bytes]]]:
    """Pages of those predictions that are still there: their positions, and their inputs."""
    query, values = select_records(store, Filter(kind="prediction"), ("sequence", "input"))
    order = sequences.argsort()
    ordered = sequences[order]
    for start in range(0, len(ordered), _AT_ONCE):
        some = ordered[start : start + _AT_ONCE]
        first, last = int(some[0]), int(some[-1])
        # Reading a range is twice as quick as looking each one up.
        is_dense = last - first < 2 * len(some)
        which = f"BETWEEN {first} AND {last}" if is_dense else f"IN ({listed(some.tolist())})"
        if rows := store.database.run(f"{query} AND sequence {which} ORDER BY sequence", *values):
            numbers, contents = zip(*rows, strict=True)
            positions, wanted = common(some, np.array(numbers))
            yield order[start + positions], [contents[at] for at in wanted.tolist()]


def common(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Of two rising series of numbers: the positions in each of those that both have."""
    positions = first.searchsorted(second)
    in_both = np.flatnonzero(positions < first.searchsorted(second, "right"))
    return positions[in_both], in_both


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
    def as_sent() -> Iterator[Any]:
        return map(dict.get, cases, repeat(field.name), _GAPS)

    if not field.categories:
        with suppress(ValueError):  # Some are words, such as 4A.
            return np.fromiter(as_sent(), float, len(cases))
    sent = list(as_sent())
    parsed = {value: field.parse(value) for value in set(sent)}
    numbers = {value: n if isinstance(n, int | float) else np.nan for value, n in parsed.items()}
    return np.fromiter(map(numbers.__getitem__, sent), float, len(sent))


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

    def of(self, results: Sequence[bytes], classes: list[str]) -> tuple[Ints, Floats]:
        """Each answer's number, and its probabilities, with NaN for a class that it lacks."""
        numbers, figures, remembered = [], [], self._remembered
        if len(remembered) > _MOST_REMEMBERED:
            remembered.clear()
        for result in results:
            start = result.index(_PROBABILITIES)
            flags = result.index(_FLAGS, start)
            words = result[:start] + result[flags : result.index(_SCORES, flags)]
            if (number := remembered.get(words)) is None:
                gist = _gist(orjson.loads(result))
                number = remembered[words] = self.numbers.setdefault(gist, len(self.numbers))
            numbers.append(number)
            figures.append(result[start + 1 : flags])
        risks = [each["probabilities"] for each in orjson.loads(b"[{%b}]" % b"},{".join(figures))]
        by_class = [np.fromiter(map(dict.get, risks, repeat(c), _GAPS), float) for c in classes]
        return np.array(numbers, np.int32), np.column_stack(by_class)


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
