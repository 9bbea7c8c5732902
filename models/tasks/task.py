"""A task: one clinical question, with its fields, classes and review rules."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pydantic
from pydantic import StringConstraints, model_validator

from models.errors import DefinitionError, Fault
from models.migration import Document, Steps, migrated
from models.record import Floats, Ints, Mask, Record
from models.tasks.field import Field, folded_index
from models.tasks.rules import Rate, ReviewRules

SHIPPED_TASKS = Path(__file__).parent
DEFAULT_MODEL = "additive"
POSITIVE_MISS_RATE = 0.02
OTHER_MISS_RATE = 0.05
MAX_MONTHS = 1200
MONTHS_IN_A_DAY = 12 / 365.25

Slug = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]


def _with_stated_horizon(task: Document) -> Document:
    """Format 2 only adds keys. One task of format 1 had a horizon, but only in words."""
    columns = task.get("columns", {})
    is_that_task = (
        task.get("name") == "breast-recurrence"
        and task.get("classes") == ["no_recurrence", "recurrence"]
        and "within 24 months" in str(task.get("description"))
    )
    if not is_that_task or not isinstance(columns, dict):
        return task
    return {"horizon_months": 24} | task | {"columns": {"followed_up": True} | columns}


MIGRATIONS: Steps = {2: _with_stated_horizon}


class Band(Record):
    """A stated grading of one field, given with one class as `<field>_band`."""

    field: str
    when_class: str
    down_to: dict[str, float]
    below: str

    @property
    def key(self) -> str:
        return f"{self.field}_band"

    def of(self, value: float) -> str:
        reached = [(floor, name) for name, floor in self.down_to.items() if value >= floor]
        return max(reached)[1] if reached else self.below


class Columns(Record):
    """How this task's own files are laid out."""

    label: str | None = None
    skip_labels: list[str] = []
    """Labels whose rows are left out on purpose, such as "suspect"."""
    patient: str | None = None
    months: str | None = None
    """The heading of the follow-up, in a task with a horizon."""
    units: dict[str, str] = {}
    """By heading, as --unit gives them."""
    followed_up: bool = False
    """A file with no follow-up is of patients who were all followed to the horizon."""
    ignore: list[str] = []
    count: int | None = None
    """The width of a file that has no header."""


class Task(Record):
    format: Literal[2] = 2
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
    horizon_months: Annotated[float, pydantic.Field(gt=0, le=MAX_MONTHS)] | None = None
    """The second of two classes is an event, and its probability is the risk by this time."""
    event: str = ""
    """The event in words, to follow "risk of". By default, the second class's name."""
    default_model: Slug = DEFAULT_MODEL
    target_sensitivity: Rate = 0.95
    min_fields: Annotated[int, pydantic.Field(ge=1)] = 1
    needs_one_of: list[str] = []
    age_field: str | None = None
    outcome_window_days: Annotated[int, pydantic.Field(ge=0, le=36_500)] = 365
    """How long after a case an outcome that names only the patient can still be that case's."""
    review: ReviewRules = ReviewRules()
    band: Band | None = None
    columns: Columns = Columns()
    example: dict[str, int | float | str] = {}
    """A made-up case."""
    fields: Annotated[list[Field], pydantic.Field(min_length=1)]
    parts: list[Field] = []
    """Measurements that are accepted only to be averaged into a field."""
    unused: list[Field] = []
    """Fields that a site's model was trained without. Only the rules see them."""

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, stored: object) -> object:
        if not isinstance(stored, dict):
            return stored
        return migrated(stored, stored.get("format", 1), MIGRATIONS) | {"format": max(MIGRATIONS)}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        repeated = [name for name, n in Counter(f.name for f in self.inputs).items() if n > 1]
        if repeated or len(set(self.classes)) < len(self.classes):
            raise ValueError(f"a field or class is defined twice: {repeated or self.classes}")
        if self.min_fields > len(self.fields):
            raise ValueError("min_fields is more than the number of fields")
        if len(self.classes) == 2 and self.healthy == self.classes[1]:
            raise ValueError("of two classes, list the healthy one first")
        if self.horizon_months and len(self.classes) > 2:
            raise ValueError("a horizon needs two classes: no event, then the event")
        self._check_rules()
        band = self.band
        numbers = [field.name for field in self.all_fields if not field.categories]
        classes = [*self.class_aliases, *self.review.miss_rates, self.healthy]
        _require("field", [*self.needs_one_of], self._all_field_names)
        if self.needs_one_of and not self.used(self.needs_one_of):
            raise ValueError("every field of needs_one_of is unused")
        for field in self.fields:
            if field.usual or ((field.risk or field.risk_order) and self.healthy_index is None):
                raise ValueError("`usual` is for parts, and `risk` for tasks with a healthy class")
        if any(part.qualified for part in self.parts):
            raise ValueError("a part has no qualified values")
        _require("numeric field", [self.age_field, band.field if band else None], numbers)
        _require("field", [*self.example], self.input_names)
        _require("class", [*classes, band.when_class if band else None], self.classes)
        parts = [name for field in self.all_fields for name in field.mean_of]
        if sorted(parts) != sorted(part.name for part in self.parts):
            raise ValueError("each of `parts` must be in the mean_of of exactly one field")
        folded_index({name: self.class_aliases.get(name, []) for name in self.classes})
        return self

    def _check_rules(self) -> None:
        rules = self.review
        if rules.limit_ruling_out and self.healthy_index is None:
            raise ValueError("rules for ruling out need `healthy`")
        for names in (*rules.ruling_out_needs.values(), rules.unassessed):
            _require("field", [*names], self._all_field_names)
        for name, condition in rules.conditions:
            _require("field", [name], self.input_names)
            condition.check_against(self.field(name))
        if assessment := rules.assessment:
            _require("field", [assessment.field], self._all_field_names)
            grades = [self.field(assessment.field).parse(name) for name in assessment.grades]
            if len(self.classes) > 2 or not grades or any(isinstance(g, Fault) for g in grades):
                raise ValueError("an assessment needs two classes, and grades that its field takes")

    @cached_property
    def field_names(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def input_names(self) -> list[str]:
        return [field.name for field in self.inputs]

    @cached_property
    def shown(self) -> list[Callable[[float], float | int | str]]:
        return [field.shown for field in self.fields]

    @cached_property
    def inputs(self) -> list[Field]:
        """Everything that a caller may send: the fields, then the parts, then the unused."""
        return [*self.fields, *self.parts, *self.unused]

    @property
    def all_fields(self) -> list[Field]:
        return [*self.fields, *self.unused]

    @property
    def _all_field_names(self) -> list[str]:
        return [field.name for field in self.all_fields]

    def used(self, names: list[str]) -> list[str]:
        """Those of them that the model sees."""
        return [name for name in names if name in self.field_names]

    @cached_property
    def examinations(self) -> list[list[str]]:
        """For each that ruling out needs, the fields that count as it. There may be none."""
        return [
            [name for name in self.used(names) if name not in self.review.unassessed]
            for names in self.review.ruling_out_needs.values()
        ]

    def without(self, names: Collection[str]) -> Self:
        """For a model that is trained without these fields, and with all of the others."""
        fields = {
            "fields": [field for field in self.all_fields if field.name not in names],
            "unused": [field for field in self.all_fields if field.name in names],
        }
        return self.model_validate(self.unassessed_on([]).model_dump() | fields)

    def unassessed_on(self, names: list[str]) -> Self:
        """For a model that is calibrated on cases which lack these fields."""
        review = self.review.model_dump() | {"unassessed": names}
        return self.model_validate(self.model_dump() | {"review": review})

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

    def by_horizon(self, labels: Ints, months: Floats) -> Ints:
        """The classes as they stood at the horizon: a later event is none, and one on it counts."""
        return np.where((labels == 1) & (months > (self.horizon_months or np.inf)), 0, labels)

    def censored(self, labels: Ints, months: Floats) -> Mask:
        """Which cases had no event, but were not followed as far as the horizon."""
        censored: Mask = (labels == 0) & (months < (self.horizon_months or 0))
        return censored

    def rounded_up_to_horizon(self, labels: Ints, months: Floats) -> Floats:
        """With each follow-up that ended a few days early, and with no event, as reaching it.

        Five years is often counted as 1,825 days, and a month as 30, which are a little less.
        """
        horizon = self.horizon_months or 0
        is_near = months >= horizon - min(0.015 * horizon, 0.1)
        return np.where(self.censored(labels, months) & is_near, horizon, months)

    @property
    def needs_months(self) -> bool:
        """Whether a label must come with its follow-up, unless the user says otherwise."""
        return bool(self.horizon_months) and not self.columns.followed_up

    @cached_property
    def horizon_in_words(self) -> str:
        """Such as "5 years" or "18 months". Empty for a task with no horizon."""
        if not (months := self.horizon_months):
            return ""
        count, unit = (months / 12, "year") if months % 12 == 0 else (months, "month")
        return f"{count:g} {unit}{'' if count == 1 else 's'}"

    @property
    def event_in_words(self) -> str:
        """Such as "recurrence or death within 5 years"."""
        return f"{self.event or self.classes[-1].replace('_', ' ')} within {self.horizon_in_words}"

    def field(self, name: str) -> Field:
        """Any of the inputs."""
        return self.inputs[self.input_names.index(name)]

    def as_given(self, values: Floats) -> Floats:
        """(cases, fields) as the (cases, inputs) of a caller who sent only the fields."""
        if not (others := len(self.inputs) - len(self.fields)):
            return values
        return np.concatenate([values, np.full((len(values), others), np.nan)], axis=1)

    def with_parts(self, marked: Mask) -> Mask:
        """A (cases, fields) mask as a (cases, inputs) one, in which a part goes with its field."""
        by_input = np.zeros((len(marked), len(self.inputs)), dtype=bool)
        for at, field in enumerate(self.fields):
            by_input[:, [at, *map(self.input_names.index, field.mean_of)]] = marked[:, [at]]
        return by_input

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
