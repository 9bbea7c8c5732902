"""Reads and writes what the store knows of a site's models: added, promoted and served.

It is all in `audit_state`, which a purge leaves alone, and the files are in `audit_models`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from app.audit.db.database import Connection, Database
from app.audit.db.schema import tables
from app.audit.entry import now_us, storable
from app.audit.records import moment
from app.audit.store import Store
from app.audit.upkeep.verification import is_version
from models.errors import DefinitionError
from models.record import Record
from models.store.artifact import load_model
from models.store.model import Model

_TOPIC = "models"


class StoredModel(Record):
    name: str
    version: str
    path: str | None
    """Where its file was. The hashes of its training rows stay there, out of the store."""
    by: str
    time: datetime

    @classmethod
    def of(cls, model: Model, by: str) -> Self:
        path = storable(str(model.path.absolute())) if model.path else None
        return cls(name=model.name, version=model.version, path=path, by=by, time=moment(now_us()))


class Registration(Record):
    """Of one task. Each list has its oldest first."""

    added: list[StoredModel] = []
    promoted: list[StoredModel] = []
    """The last is in force, and a rollback takes it off."""
    from_folder: list[StoredModel] = []
    """What a server last took from its --models."""
    flag: str | None = None
    """The --default-model of the server that last loaded its folder or started."""

    def changed(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Registry:
    """The registrations at one moment. With no store, there are none."""

    store: Store | None = None
    tasks: Mapping[str, Registration] = field(default_factory=dict)
    _loaded: dict[tuple[str, str | None], Model] = field(default_factory=dict)

    @classmethod
    def read(cls, store: Store) -> Self:
        has_state = "audit_state" in tables(store.version)
        return cls(store, read_registrations(store.database) if has_state else {})

    def refreshed(self) -> Self:
        """As it is now. Of the models that were loaded, it keeps those that are still listed."""
        assert self.store
        tasks = read_registrations(self.store.database)
        listed = {
            (model.version, model.path)
            for it in tasks.values()
            for model in (*it.added, *it.promoted, *it.from_folder)
        }
        loaded = {key: model for key, model in self._loaded.items() if key in listed}
        return replace(self, tasks=tasks, _loaded=loaded)

    def of(self, task: str) -> Registration:
        return self.tasks.get(task) or Registration()

    def with_task(self, task: str, registration: Registration, *new: Model) -> Self:
        """As it would be after a change, which can so be tried before it is made."""
        for model in new:
            self._loaded[model.version, StoredModel.of(model, "").path] = model
        return replace(self, tasks={**self.tasks, task: registration})

    def model(self, stored: StoredModel) -> Model:
        if (key := (stored.version, stored.path)) not in self._loaded:
            assert self.store
            source = f"The model {stored.name} {stored.version} in {self.store.database.name}"
            content = self.store.model_file(stored.version)
            if content is None or not is_version(content, stored.version):
                raise DefinitionError(
                    f"{source} is missing or was changed. Run `clinfer audit verify`, then add "
                    "its folder again with `clinfer models add`, or restore a backup."
                )
            self._loaded[key] = load_model(
                content, source, Path(stored.path) if stored.path else None
            )
        return self._loaded[key]


def read_registrations(reader: Connection | Database) -> dict[str, Registration]:
    rows = reader.run("SELECT name, value FROM audit_state WHERE topic = ? ORDER BY name", _TOPIC)
    try:
        return {task: Registration.model_validate_json(value) for task, value in rows}
    except ValueError:
        raise DefinitionError("The store's list of models is damaged. Restore a backup.") from None


def write_registration(
    connection: Connection, task: str, registration: Registration, models: Iterable[Model] = ()
) -> None:
    """Within the caller's transaction, with the files that it newly names."""
    for model in models:
        connection.run(
            "INSERT INTO audit_models VALUES (?, ?) "
            "ON CONFLICT (version) DO UPDATE SET content = excluded.content",
            *(model.version, model.content),
        )
    connection.run(
        "INSERT INTO audit_state (topic, name, value) VALUES (?, ?, ?) "
        "ON CONFLICT (topic, name) DO UPDATE SET value = excluded.value",
        *(_TOPIC, task, registration.model_dump_json().encode()),
    )
