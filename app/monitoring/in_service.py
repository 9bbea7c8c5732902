"""Learns from the trail which model was in service when, and what the task was."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from app.audit.chain import ID, MODEL_VERSION, RESULT, SEQUENCE
from app.audit.records import Filter, parsed
from app.audit.search import newest
from app.audit.store import Store
from app.core.offer import Offer
from app.core.registry import Registry
from models.errors import ClinferError
from models.store.artifact import load_model
from models.store.model import Model
from models.tasks.task import Task

_ALL = 2**31


class ServiceHistory:
    """A server records its default models when it starts, and whenever they change."""

    def __init__(self, store: Store, task: str) -> None:
        self.starts: list[int] = []
        """The number of the record from which each of `names` was in service."""
        self.names: list[str] = []
        for row in reversed(newest(store, Filter(kind="models_loaded"), _ALL)):
            name = parsed(row[ID], row[RESULT]).get("defaults", {}).get(task)
            if name and [name] != self.names[-1:]:
                self.starts.append(row[SEQUENCE])
                self.names.append(name)

    def were_in_service(self, sequences: Sequence[int], models: Sequence[str]) -> list[bool]:
        """For predictions in order. The others were second opinions.

        Where a purge took the record of a start, it is the model that answered most.
        """
        cuts = [bisect_left(sequences, start) for start in self.starts]
        earliest = Counter(models[: cuts[0]] if cuts else models).most_common(1)
        names = [earliest[0][0] if earliest else "", *self.names]
        return [
            model == name
            for name, start, end in zip(names, [0, *cuts], [*cuts, len(models)], strict=True)
            for model in models[start:end]
        ]


def stored_model(store: Store, version: str) -> Model:
    if (content := store.model_file(version)) is None:
        raise ClinferError(f"Model file {version} is not in the trail. Run `clinfer audit verify`.")
    return load_model(content, f"Model file {version}")


def task_in_service(store: Store, name: str) -> Task:
    """As the model in service has it, from the store, so a command needs no folder of models."""
    offer = Offer(Registry.read(store), folder=None)
    # Release 0.1.0 left no note of its folder, so there the last answer tells.
    is_noted = name in offer.registry.tasks and name in offer.task_names
    if not is_noted and (rows := newest(store, Filter(kind="prediction", task=name), 1)):
        return stored_model(store, rows[0][MODEL_VERSION]).task
    if name not in offer.task_names:
        raise ClinferError(
            f"The trail has no prediction for this task, and it is not one of: "
            f"{', '.join(offer.task_names)}. Check its name, --state and --audit."
        )
    return offer.task(name)
