"""Writes new models into a models folder, each with its card and its other files, all or none."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib
from pydantic import TypeAdapter, ValidationError

from models.errors import TrainingError
from models.output import together
from models.store.catalog import model_path
from models.store.model import Model
from models.tasks.task import Slug
from training.classifier import DiagnosticClassifier
from training.local import overlap
from training.reports.pages import card_page


@dataclass(frozen=True)
class Destination:
    folder: Path
    overwrite: bool = False
    with_joblib: bool = False

    def unless_new(self, models: Path | None) -> Path | None:
        """The folder to read. A site's first run makes the one that `models` already names."""
        is_same = models is not None and models.resolve() == self.folder.resolve()
        return None if is_same and not any(self.folder.rglob("*.json")) else models

    def prepare(self, task: str, names: list[str]) -> None:
        """Fails before the fitting does any work."""
        for name in names:
            try:
                TypeAdapter(Slug).validate_python(name)
            except ValidationError:
                raise TrainingError(
                    "--name takes up to 64 small letters, digits, hyphens and underscores."
                ) from None
        suffixes = [".json", ".html", overlap.SUFFIX, *([".joblib"] if self.with_joblib else [])]
        paths = [model_path(self.folder, task, n).with_suffix(s) for n in names for s in suffixes]
        if not self.overwrite and (taken := [str(path) for path in paths if path.exists()]):
            raise TrainingError(
                f"Already there: {', '.join(taken)}. Choose another --out, or pass --overwrite."
            )
        self.folder.mkdir(parents=True, exist_ok=True)

    def holds(self, task: str, name: str) -> bool:
        return model_path(self.folder, task, name).exists()

    def path_of(self, model: Model) -> Path:
        return model_path(self.folder, model.task.name, model.name)

    def write(self, models: dict[Model, overlap.LearntRows]) -> None:
        """The models are all of one task."""
        task_folder = self.path_of(next(iter(models))).parent
        task_folder.mkdir(exist_ok=True)
        try:
            with together() as drafts:
                for model, learnt in models.items():
                    path = self.path_of(model)
                    rows = learnt.model_dump_json().encode()
                    drafts.write(path.with_suffix(overlap.SUFFIX), rows, private=True)
                    drafts.write(path.with_suffix(".html"), card_page(model).encode())
                    if self.with_joblib:
                        with drafts.open(path.with_suffix(".joblib")) as file:
                            joblib.dump(DiagnosticClassifier.of(model), file)
                    drafts.write(path, model.content)
        finally:
            with suppress(OSError):  # Only if it is empty, which a server would refuse.
                task_folder.rmdir()
