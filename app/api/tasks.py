"""Routes that describe the tasks and their models."""

from fastapi import APIRouter

from app.api import schemas
from app.http.context import CurrentRuntime
from app.http.problems import GUARDED, named_in_path, problems
from models.notice import NOTICE
from models.reports.blocks import Report
from models.reports.card import card_report
from models.store.card import Card
from models.store.catalog import Catalog
from models.store.model import Model
from models.tasks.field import Field
from models.tasks.task import Task

router = APIRouter(tags=["Tasks"], responses=GUARDED)


class ModelCard(Card):
    task: str
    model: str
    model_version: str
    notice: str
    intended_use: str
    not_for: list[str]
    classes: list[str]
    fields: list[Field]
    miss_rates: dict[str, float]
    """By class: how often a case of that class may have it left out of the plausible set."""


def describe_task(catalog: Catalog, task: Task) -> schemas.TaskDescription:
    models = catalog.models[task.name]
    return schemas.TaskDescription(
        **task.model_dump(exclude={"default_model"}),
        default_model=catalog.default_model(task.name),
        models=list(models),
        model_versions={name: model.version for name, model in models.items()},
    )


@router.get("/tasks")
async def list_tasks(runtime: CurrentRuntime) -> schemas.TaskList:
    """Every task, with its fields, units, limits, classes and models."""
    catalog = runtime.service.catalog
    return schemas.TaskList(tasks=[describe_task(catalog, task) for task in catalog.tasks.values()])


@router.get("/tasks/{task}", responses=problems(404))
async def get_task(runtime: CurrentRuntime, task: str) -> schemas.TaskDescription:
    """One task."""
    with named_in_path():
        return describe_task(runtime.service.catalog, runtime.service.catalog.task(task))


@router.get("/tasks/{task}/models/{model}", responses=problems(404))
async def get_model_card(runtime: CurrentRuntime, task: str, model: str) -> ModelCard:
    """What a model is for, what it learnt from, and how well it did on held-out patients."""
    with named_in_path():
        return model_card(runtime.service.catalog.model(task, model))


def model_card(served: Model) -> ModelCard:
    definition = served.task
    return ModelCard(
        **dict(served.card),
        task=definition.name,
        model=served.name,
        model_version=served.version,
        notice=NOTICE,
        intended_use=definition.intended_use,
        not_for=definition.not_for,
        classes=definition.classes,
        fields=definition.fields,
        miss_rates=dict(zip(definition.classes, definition.miss_rates, strict=True)),
    )


@router.get("/tasks/{task}/models/{model}/report", responses=problems(404))
async def get_model_card_report(runtime: CurrentRuntime, task: str, model: str) -> Report:
    """The model card in words, as sections to lay out. The console and `clinfer card` show it."""
    with named_in_path():
        served = runtime.service.catalog.model(task, model)
    return card_report(served)
