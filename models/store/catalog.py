"""The tasks and models on offer: the shipped ones, and a site's own in their place."""

from dataclasses import dataclass
from pathlib import Path

from models.errors import DefinitionError, Fault, InputError
from models.store.artifact import read_model
from models.store.model import Model
from models.tasks.task import SHIPPED_TASKS, Task, load_task

SHIPPED_MODELS = Path(__file__).parent / "pretrained"


def model_path(folder: Path, task: str, model: str) -> Path:
    return folder / task / f"{model}.json"


@dataclass(frozen=True)
class Catalog:
    tasks: dict[str, Task]
    models: dict[str, dict[str, Model]]
    """By task, then by name, with the task's default first."""

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            message = f"Unknown task. Use one of: {', '.join(self.tasks)}."
            raise InputError([Fault("task", "unknown_task", message)])
        return self.tasks[name]

    def default_model(self, task: str) -> str | None:
        return next(iter(self.models[task]), None)

    def model(self, task: str, name: str | None = None) -> Model:
        """The named model, or the task's default."""
        models = self.models[self.task(task).name]
        if not models:
            message = (
                f"This task ships with no model. Train one on your clinic's file with `clinfer "
                f"train {task} --data FILE --out DIR`, then run `clinfer serve --models DIR`."
            )
            raise InputError([Fault("task", "no_model", message)])
        model = next(iter(models.values())) if name is None else models.get(name)
        if model is None:
            message = f"Unknown model for this task. Use one of: {', '.join(models)}."
            raise InputError([Fault("model", "unknown_model", message)])
        return model

    def all_models(self) -> list[Model]:
        return [model for models in self.models.values() for model in models.values()]


def load_catalog(folder: Path | None = None, defaults: dict[str, str] | None = None) -> Catalog:
    """`folder` is one that `train --out` wrote. `defaults` names a default model by task."""
    defaults = defaults or {}
    tasks = {path.stem: load_task(path) for path in sorted(SHIPPED_TASKS.glob("*.toml"))}
    by_task = _read_folder(SHIPPED_MODELS)
    for name, site_models in ({} if folder is None else _read_folder(folder)).items():
        tasks[name] = task = next(iter(site_models.values())).task
        if any(not _interchangeable(model.task, task) for model in site_models.values()):
            raise DefinitionError(
                f"The models of {name} in {folder} differ in their fields or classes. "
                "Train them all from one task file."
            )
        # A shipped model cannot answer a task whose fields or classes the site has changed.
        shipped = by_task.get(name, {})
        by_task[name] = {
            k: m for k, m in shipped.items() if _interchangeable(m.task, task)
        } | site_models
    for name, default in defaults.items():
        if default not in by_task.get(name, {}):
            raise DefinitionError(f"The default model {name}={default} is not among the models.")
    models = {
        name: _default_first(by_task.get(name, {}), defaults.get(name, task.default_model))
        for name, task in tasks.items()
    }
    # What a task shows of itself is what its default model enforces.
    tasks |= {name: next(iter(served.values())).task for name, served in models.items() if served}
    return Catalog(tasks, models)


def _default_first(models: dict[str, Model], default: str) -> dict[str, Model]:
    return dict(sorted(models.items(), key=lambda item: (item[0] != default, item[0])))


def _interchangeable(first: Task, second: Task) -> bool:
    def meaning(task: Task) -> object:
        return task.classes, {f.name: (f.unit, list(f.categories)) for f in task.inputs}

    return meaning(first) == meaning(second)


def model_files(folder: Path) -> list[Path]:
    """Every <task>/<model>.json, or the <model>.json of a single task's folder."""
    return sorted([*folder.glob("[!.]*/[!.]*.json"), *folder.glob("[!.]*.json")])


def _read_folder(folder: Path) -> dict[str, dict[str, Model]]:
    paths = model_files(folder)
    # An empty folder is a site with no models yet. Any other without models is the wrong one.
    if not paths and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise DefinitionError(f"{folder} is not a folder of models. Give one that `train` wrote.")
    models: dict[str, dict[str, Model]] = {}
    sources: dict[tuple[str, str], Path] = {}
    for path in paths:
        model = read_model(path)
        if (other := sources.setdefault((model.task.name, model.name), path)) != path:
            raise DefinitionError(f"{other} and {path} are the same task's {model.name}. Keep one.")
        models.setdefault(model.task.name, {})[model.name] = model
    return models
