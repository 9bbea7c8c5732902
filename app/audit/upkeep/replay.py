"""Recomputes predictions with the stored model files that made them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

from app.audit.chain import as_entry
from app.audit.db.database import Row
from app.audit.entry import Entry
from app.audit.records import parsed
from app.audit.store import Store
from app.audit.upkeep.verification import is_version
from models.answers.comparing import same_answer, same_flags
from models.answers.documents import Answer, Refused, answer_cases
from models.errors import DefinitionError
from models.review.flags import SKIPPED_RESULT
from models.store.artifact import load_model
from models.store.model import Model

_NOT_COMPUTED = {"id", "reference", "latency_ms"}
_ALWAYS_COMPARED = {"class", "probabilities"}


class Replayed(NamedTuple):
    id: str
    model_version: str | None
    differences: list[str]  # The keys of the answer that came out otherwise.
    answer: Answer | None
    error: str | None

    @property
    def matches(self) -> bool:
        return not self.differences and not self.error


def replay(store: Store, pages: Iterable[list[Row]]) -> Iterator[Replayed]:
    """Each prediction as it comes out now, in order."""
    load = lru_cache(maxsize=64)(partial(_load, store))
    for rows in pages:
        entries = list(map(as_entry, rows))
        by_version = defaultdict(list)
        for entry in entries:
            by_version[entry.model_version].append(entry)
        replayed = {v: iter(_replay(load(v), group)) for v, group in by_version.items()}
        yield from (next(replayed[entry.model_version]) for entry in entries)


def _load(store: Store, version: str) -> Model | str:
    """The model, or why it cannot be had."""
    content = store.model_file(version)
    if content is None or not is_version(content, version):
        return f"Model file {version} is missing from the trail, or was changed."
    try:
        return load_model(content, f"Model file {version}")
    except DefinitionError as error:
        return str(error)


def _replay(model: Model | str, entries: list[Entry]) -> list[Replayed]:
    if isinstance(model, str):
        return [Replayed(entry.id, entry.model_version, [], None, model) for entry in entries]
    recorded = [parsed(entry.id, entry.result) for entry in entries]
    cases = [parsed(entry.id, entry.input) for entry in entries]
    answers = answer_cases(model, cases, ["explanation" in then for then in recorded])
    return list(map(_compare, entries, recorded, answers))


def _compare(entry: Entry, recorded: dict[str, Any], answer: Answer | Refused) -> Replayed:
    if isinstance(answer, Refused):
        refusal = f"It is refused: {answer.faults[0]}"
        return Replayed(entry.id, entry.model_version, [], None, refusal)
    # A later release may add keys to an answer.
    keys = recorded.keys() - _NOT_COMPUTED - {"review"} | _ALWAYS_COMPARED
    unequal = (key for key in keys if recorded.get(key) != answer.get(key))  # Quick, and seldom so.
    differences = [key for key in unequal if not same_answer(recorded.get(key), answer.get(key))]
    try:
        # What was skipped in a patient's record is not in the input, so that flag is carried over.
        flags = recorded.get("review", [])
        answer["review"][:0] = [flag for flag in flags if flag["code"] == SKIPPED_RESULT]
        flags_match = same_flags(flags, answer["review"])
    except (KeyError, TypeError):
        flags_match = False
    differences += [] if flags_match else ["review"]
    return Replayed(entry.id, entry.model_version, sorted(differences), answer, None)
