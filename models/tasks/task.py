"""A task: one clinical question, with its fields, classes and review rules."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic
from pydantic import StringConstraints, model_validator

from models.errors import DefinitionError
from models.record import Record
from models.tasks.field import Field, folded_index

SHIPPED_TASKS = Path(__file__).parent
DEFAULT_MODEL = "additive"
POSITIVE_MISS_RATE = 0.02
OTHER_MISS_RATE = 0.05

Slug = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
Rate = Annotated[float, pydantic.Field(gt=0, lt=1)]


class WarningSign(Record):
    """Values of a field that no healthy answer may pass over in silence."""

    at_least: float | None = None
    at_most: float | None = None
    category: str | None = None


class ReviewRules(Record):
    miss_rates: dict[str, Rate] = {}
    """By class: how often a case of that class may have it left out of the plausible set."""
    never_ruled_out: str | None = None
    """Why no healthy answer can be relied on."""
    ruling_out_needs: dict[str, list[str]] = {}
    """Examinations that a healthy answer needs, each with the fields of which one will do."""
    warning_signs: dict[str, WarningSign] = {}
    """By field."""

    @property
    def limit_ruling_out(self) -> bool:
        return bool(self.never_ruled_out or self.ruling_out_needs or self.warning_signs)


class Band(Record):
    """A stated grading of one field, given with one class as `<field>_band`."""

    field: str
    when_class: str
    down_to: dict[str, float]
    below: str

    def of(self, value: float) -> str:
        reached = [(floor, name) for name, floor in self.down_to.items() if value >= floor]
        return max(reached)[1] if reached else self.below


class Columns(Record):
    """How this task's own files are laid out."""

    label: str | None = None
    patient: str | None = None
    ignore: list[str] = []
    count: int | None = None
    """The width of a file that has no header."""


class Task(Record):
    format: Literal[1] = 1
    name: Slug
    title: str
    description: str = ""
    intended_use: str = ""
    not_for: list[str] = []
    classes: Annotated[list[str], pydantic.Field(min_length=2)]
    """With two, the second is the positive one."""
    class_aliases: dict[str, list[str]] = {}
    """Other spellings of a class in a labelled file."""
    healthy: str | None = None
    """The class that means no disease. With two classes, it is the first."""
    default_model: Slug = DEFAULT_MODEL
    target_sensitivity: Rate = 0.95
    min_fields: Annotated[int, pydantic.Field(ge=1)] = 1
    needs_one_of: list[str] = []
    age_field: str | None = None
    review: ReviewRules = ReviewRules()
    band: Band | None = None
    columns: Columns = Columns()
    example: dict[str, int | float | str] = {}
    """A made-up case."""
    fields: Annotated[list[Field], pydantic.Field(min_length=1)]
    parts: list[Field] = []
    """Measurements that are accepted only to be averaged into a field."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        repeated = [name for name, n in Counter(f.name for f in self.inputs).items() if n > 1]
        if repeated or len(set(self.classes)) < len(self.classes):
            raise ValueError(f"a field or class is defined twice: {repeated or self.classes}")
        if self.min_fields > len(self.fields):
            raise ValueError("min_fields is more than the number of fields")
        if len(self.classes) == 2 and self.healthy == self.classes[1]:
            raise ValueError("of two classes, list the healthy one first")
        rules, band = self.review, self.band
        if rules.limit_ruling_out and self.healthy_index is None:
            raise ValueError("rules for ruling out need `healthy`")
        needed = [name for names in rules.ruling_out_needs.values() for name in names]
        numbers = [field.name for field in self.fields if not field.categories]
        classes = [*self.class_aliases, *rules.miss_rates, self.healthy]
        _require("field", [*self.needs_one_of, *needed, *rules.warning_signs], self.field_names)
        for field in self.fields:
            if sign := rules.warning_signs.get(field.name):
                _require(f"category of {field.name}", [sign.category], list(field.categories))
                if bool(field.categories) != (sign.at_least is None and sign.at_most is None):
                    raise ValueError(f"{field.name} needs a category, or else at_least or at_most")
            if field.usual or (field.risk and len(self.classes) > 2):
                raise ValueError("`usual` is for parts, and `risk` for tasks with two classes")
        _require("numeric field", [self.age_field, band.field if band else None], numbers)
        _require("field", [*self.example], [field.name for field in self.inputs])
        _require("class", [*classes, band.when_class if band else None], self.classes)
        parts = [name for field in self.fields for name in field.mean_of]
        if sorted(parts) != sorted(part.name for part in self.parts):
            raise ValueError("each of `parts` must be in the mean_of of exactly one field")
        folded_index({name: self.class_aliases.get(name, []) for name in self.classes})
        return self

    @cached_property
    def field_names(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def shown(self) -> list[Callable[[float], float | int | str]]:
        return [field.shown for field in self.fields]

    @cached_property
    def inputs(self) -> list[Field]:
        """Everything that a caller may send: the fields, then the parts."""
        return [*self.fields, *self.parts]

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for field in self.fields:
            if field.group:
                groups.setdefault(field.group, []).append(field.name)
        return groups

    @cached_property
    def healthy_index(self) -> int | None:
        if len(self.classes) == 2:
            return 0
        return None if self.healthy is None else self.classes.index(self.healthy)

    @cached_property
    def miss_rates(self) -> list[float]:
        """By class. Where one class is healthy, every other counts as positive."""
        return [
            self.review.miss_rates.get(
                name, OTHER_MISS_RATE if self.healthy_index in (None, index) else POSITIVE_MISS_RATE
            )
            for index, name in enumerate(self.classes)
        ]

    def positions(self, names: list[str]) -> list[int]:
        return [self.field_names.index(name) for name in names]


def _require(kind: str, names: list[str | None], known: list[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise ValueError(f"'{name}' is not a {kind} of this task")


def load_task(path: Path) -> Task:
    return Task.from_toml(path, "task")


def find_task(name_or_path: str) -> Task:
    """A shipped task by its name, or any task by the path of its file."""
    if name_or_path.lower().endswith(".toml"):
        return load_task(Path(name_or_path))
    shipped = {path.stem: path for path in sorted(SHIPPED_TASKS.glob("*.toml"))}
    if name_or_path not in shipped:
        raise DefinitionError(f"Unknown task. Give a .toml file or one of: {', '.join(shipped)}.")
    return load_task(shipped[name_or_path])
