"""Recomputes predictions with the stored model files that made them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from app.audit.chain import Row
from app.audit.entry import Entry
from app.audit.records import parsed
from app.audit.store import Store
from app.audit.verification import is_version
from models.answers import Answer, answer_cases, same_answer
from models.errors import DefinitionError, Fault
from models.store.artifact import load_model
from models.store.model import Model

_NOT_COMPUTED = {"id", "reference", "latency_ms"}
_ALWAYS_COMPARED = {"class", "probabilities"}


class Outcome(NamedTuple):
    id: str
    model_version: str | None
    differences: list[str]  # The keys of the answer that came out otherwise.
    answer: Answer | None
    error: str | None

    @property
    def matches(self) -> bool:
        return not self.differences and not self.error


def replay(store: Store, pages: Iterable[list[Row]]) -> Iterator[Outcome]:
    """An outcome for each prediction, in order."""
    load = lru_cache(maxsize=64)(partial(_load, store))
    for rows in pages:
        entries = [Entry._make(row[:-2]) for row in rows]
        by_version = defaultdict(list)
        for entry in entries:
            by_version[entry.model_version].append(entry)
        outcomes = {v: iter(_replay(load(v), group)) for v, group in by_version.items()}
        yield from (next(outcomes[entry.model_version]) for entry in entries)


def _load(store: Store, version: str) -> Model | str:
    """The model, or why it cannot be had."""
    content = store.model_file(version)
    if content is None or not is_version(content, version):
        return f"Model file {version} is missing from the trail, or was changed."
    try:
        return load_model(content, f"Model file {version}")
    except DefinitionError as error:
        return str(error)


def _replay(model: Model | str, entries: list[Entry]) -> list[Outcome]:
    if isinstance(model, str):
        return [Outcome(entry.id, entry.model_version, [], None, model) for entry in entries]
    recorded = [parsed(entry.id, entry.result) for entry in entries]
    cases = [parsed(entry.id, entry.input) for entry in entries]
    answers = answer_cases(model, cases, explain=["explanation" in then for then in recorded])
    return list(map(_compare, entries, recorded, answers))


def _compare(entry: Entry, recorded: Answer, answer: Answer | list[Fault]) -> Outcome:
    if isinstance(answer, list):
        return Outcome(entry.id, entry.model_version, [], None, f"It is refused: {answer[0]}")
    # A later release may add keys to an answer, and reword a review flag.
    keys = sorted(recorded.keys() - _NOT_COMPUTED | _ALWAYS_COMPARED)
    then, now = _unworded(recorded), _unworded(answer)
    differences = [key for key in keys if not same_answer(then.get(key), now.get(key))]
    return Outcome(entry.id, entry.model_version, differences, answer, None)


def _unworded(answer: Answer) -> Answer:
    try:
        return answer | {"review": [flag["code"] for flag in answer["review"]]}
    except (KeyError, TypeError):
        return answer
