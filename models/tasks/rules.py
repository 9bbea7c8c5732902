"""The `[review]` section of a task file: the clinical rules that flag an answer."""

from collections.abc import Mapping
from typing import Annotated

import pydantic

from models.record import Record
from models.tasks.field import Field

Rate = Annotated[float, pydantic.Field(gt=0, lt=1)]
Probability = Annotated[float, pydantic.Field(ge=0, le=1)]


class Condition(Record):
    """Values of one field. With several bounds, a value that reaches any of them meets it."""

    at_least: float | None = None
    at_most: float | None = None
    below: float | None = None
    category: str | None = None

    def check_against(self, field: Field) -> None:
        has_bound = {self.at_least, self.at_most, self.below} != {None}
        if self.category is not None and self.category not in field.categories:
            raise ValueError(f"'{self.category}' is not a category of {field.name} of this task")
        if bool(field.categories) == has_bound:
            raise ValueError(f"{field.name} needs a category, or else at_least or at_most")


class WarningSign(Condition):
    """Values of a field that no healthy answer may pass over in silence."""

    advice: str = ""
    """A sentence to add to the flag."""


class Caution(Record):
    """Cases that the model is not for, whatever it answers."""

    when: Annotated[dict[str, Condition], pydantic.Field(min_length=1)]
    """By field. All must be met."""
    unless: dict[str, Condition] = {}
    """By field. Any one lifts the caution."""
    message: str


class Grade(Record):
    """What one grade of a specialist's assessment asks of an answer."""

    threshold_at_most: Probability = 1
    """Holds for methods that cut at a target sensitivity. The others keep their own decision."""
    disagrees_below: Probability = 0
    """A risk under this is flagged."""


class Assessment(Record):
    """A field in which a specialist has already graded the risk."""

    field: str
    by: str
    """Who made it, as in "the radiologist"."""
    grades: dict[str, Grade]


class ReviewRules(Record):
    miss_rates: dict[str, Rate] = {}
    """By class: how often a case of that class may have it left out of the plausible set."""
    never_ruled_out: str | None = None
    """Why no healthy answer can be relied on."""
    ruling_out_needs: dict[str, list[str]] = {}
    """Examinations that a healthy answer needs, each with the fields of which one will do."""
    warning_signs: dict[str, WarningSign] = {}
    """By field or part."""
    cautions: list[Caution] = []
    assessment: Assessment | None = None
    unassessed: list[str] = []
    """Fields that the model's calibration cases lacked. A case that has one is flagged."""

    @property
    def limit_ruling_out(self) -> bool:
        return bool(self.never_ruled_out or self.ruling_out_needs or self.warning_signs)

    @property
    def conditions(self) -> list[tuple[str, Condition]]:
        """Every condition, with the name of its field."""
        groups: list[Mapping[str, Condition]] = [self.warning_signs]
        for caution in self.cautions:
            groups += [caution.when, caution.unless]
        return [pair for group in groups for pair in group.items()]
