"""The tasks and models on offer: the shipped ones, and a site's own in their place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from models.errors import DefinitionError, Fault, InputError
from models.store.artifact import read_model
from models.store.model import Model
from models.tasks.task import DEFAULT_MODEL, SHIPPED_TASKS, Task, load_task

SHIPPED_MODELS = Path(__file__).parent / "pretrained"

AUTO = "auto"
"""As a task's default_model, it lets `train` choose between the usual default and CHALLENGER."""
CHALLENGER = "boosted"

ByName = dict[str, Model]
"""The models of one task."""


def model_path(folder: Path, task: str, model: str) -> Path:
    return folder / task / f"{model}.json"


@dataclass(frozen=True)
class Catalog:
    tasks: dict[str, Task]
    models: dict[str, ByName]
    """By task, then by name, with the task's default first."""

    @classmethod
    def of(cls, models: dict[str, ByName]) -> "Catalog":
        """What a task shows of itself is what its default model enforces."""
        tasks = {
            name: next(iter(served.values())).task if served else shipped_task(name)
            for name, served in models.items()
        }
        return cls(tasks, models)

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise unknown_task(list(self.tasks))
        return self.tasks[name]

    def default_model(self, task: str) -> str | None:
        return next(iter(self.models[task]), None)

    def model(self, task: str, name: str | None = None) -> Model:
        """The named model, or the task's default."""
        models = self.models[self.task(task).name]
        if not models:
            message = (
                f"This task ships with no model. Train one on your clinic's file with `clinfer "
                f"train {task} --data FILE --out DIR`, then run `clinfer models add DIR` and "
                f"`clinfer models promote {task} MODEL`."
            )
            raise InputError([Fault("task", "no_model", message)])
        model = next(iter(models.values())) if name is None else models.get(name)
        if model is None:
            message = f"Unknown model for this task. Use one of: {', '.join(models)}."
            raise InputError([Fault("model", "unknown_model", message)])
        return model

    def all_models(self) -> list[Model]:
        return [model for models in self.models.values() for model in models.values()]


def unknown_task(known: Sequence[str]) -> InputError:
    message = f"Unknown task. Use one of: {', '.join(known)}."
    return InputError([Fault("task", "unknown_task", message)])


@cache
def shipped_task_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED_TASKS.glob("*.toml"))


@cache
def shipped_task(name: str) -> Task:
    return load_task(SHIPPED_TASKS / f"{name}.toml")


@cache
def shipped_models(task: str) -> Mapping[str, Model]:
    return {path.stem: read_model(path) for path in model_files(SHIPPED_MODELS / task)}


def is_shipped(model: Model) -> bool:
    namesake = shipped_models(model.task.name).get(model.name)
    return namesake is not None and namesake.version == model.version


def load_catalog(folder: Path | None = None) -> Catalog:
    """The shipped models and those of a folder that `train --out` wrote, whatever a store holds."""
    site = read_folder(folder) if folder else {}
    names = dict.fromkeys([*shipped_task_names(), *site])
    return Catalog.of({name: arrange(name, site.get(name, {})) for name in names})


def arrange(
    task: str,
    site: ByName,
    default: str | None = None,
    promoted: Sequence[Model] = (),
    added: Sequence[Model] = (),
) -> ByName:
    """The model that answers to each name, with the default first.

    A name goes to the last `promoted`, then the `site`'s, then the shipped. One that was only
    `added` takes a free name, and is never the default unless `default` names it.
    """
    standing = _with_shipped(task, site)
    chosen = {model.name: model for model in promoted}
    models = {model.name: model for model in added} | standing | chosen
    if default is None:
        default = promoted[-1].name if promoted else next(iter(standing), None)
    if default is None:
        return {}
    if default not in models:
        raise DefinitionError(f"The default model {task}={default} is not among the models.")
    definition = models[default].task
    fitting = {name: m for name, m in models.items() if interchangeable(m.task, definition)}
    return _default_first(fitting, default)


def _with_shipped(task: str, site: ByName) -> ByName:
    if not site and task not in shipped_task_names():
        return {}
    definition = next(iter(site.values())).task if site else shipped_task(task)
    # A shipped model cannot answer a task whose fields or classes the site has changed.
    shipped = {
        name: model
        for name, model in shipped_models(task).items()
        if not site or interchangeable(model.task, definition)
    }
    return _default_first(shipped | site, default_name(definition, site))


def default_name(task: Task, site: ByName) -> str:
    """As the task file has it, or as `train` chose where the file left that open."""
    if task.default_model != AUTO:
        return task.default_model
    if CHALLENGER not in site:
        return DEFAULT_MODEL
    # The task file may have been edited to name it, after the other was trained.
    if site[CHALLENGER].task.default_model == CHALLENGER:
        return CHALLENGER
    # Every choice writes the usual default. One that records none was asked for since, by name.
    choice = site.get(DEFAULT_MODEL, site[CHALLENGER]).card.provenance.choice
    return choice.chosen if choice else DEFAULT_MODEL


def passed_over(site: ByName) -> list[Model]:
    """Of the two methods that `train` chose between, the other one, if both are there."""
    usual, challenger = site.get(DEFAULT_MODEL), site.get(CHALLENGER)
    if not usual or not challenger:
        return []
    if not usual.card.provenance.choice and not challenger.card.provenance.choice:
        return []
    return [usual if default_name(usual.task, site) == CHALLENGER else challenger]


def _default_first(models: ByName, default: str) -> ByName:
    return dict(sorted(models.items(), key=lambda item: (item[0] != default, item[0])))


def interchangeable(first: Task, second: Task) -> bool:
    """Whether a caller's values, and the answers' classes, mean the same to both."""
    return not differences(first, second)


def differences(first: Task, second: Task) -> list[str]:
    """The fields that one lacks or reads otherwise, and the classes or horizon if they differ."""
    one, other = (
        {field.name: (field.unit, list(field.categories)) for field in task.inputs}
        for task in (first, second)
    )
    fields = [name for name in one | other if one.get(name) != other.get(name)]
    # A task that states no horizon may have one in its labels, so only two stated ones can differ.
    horizons = {task.horizon_months for task in (first, second)} - {None}
    others = {"the classes": first.classes != second.classes, "the horizon": len(horizons) > 1}
    return [*fields, *(name for name, differs in others.items() if differs)]


def model_files(folder: Path) -> list[Path]:
    """Every <task>/<model>.json, or the <model>.json of a single task's folder."""
    return sorted([*folder.glob("[!.]*/[!.]*.json"), *folder.glob("[!.]*.json")])


def read_folder(folder: Path) -> dict[str, ByName]:
    """The models of a folder that `train --out` wrote, by task."""
    paths = model_files(folder)
    # An empty folder is a site with no models yet. Any other without models is the wrong one.
    if not paths and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise DefinitionError(f"{folder} is not a folder of models. Give one that `train` wrote.")
    by_task: dict[str, ByName] = {}
    for path in paths:
        model = read_model(path)
        siblings = by_task.setdefault(model.task.name, {})
        if other := siblings.get(model.name):
            raise DefinitionError(
                f"{other.path} and {path} are the same task's {model.name}. Keep one."
            )
        if any(not interchangeable(model.task, other.task) for other in siblings.values()):
            raise DefinitionError(
                f"The models of {model.task.name} in {folder} differ in their fields or classes. "
                "Train them all from one task file."
            )
        siblings[model.name] = model
    return by_task
