"""One measurement of a task: its limits, and how a caller's value becomes a number."""

import math
import re
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Literal, Self

import pydantic
from pydantic import StringConstraints, model_validator

from models.errors import Fault
from models.record import Record
from models.tasks.bands import Bands, measurement

FieldName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
Limit = Annotated[float, pydantic.Field(ge=-1e15, le=1e15)]
PLAIN_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"

_BOOLEAN_WORDS = [("false", "true"), ("no", "yes")]
_is_plain_number = re.compile(PLAIN_NUMBER).fullmatch
# A sign that starts or ends a word stays, so that "ER-" and "ER+" differ from "ER".
_separators = re.compile(r"[\s_]+|(?<=\w)\s*[-–]\s*(?=\w)")
_between_digits = re.compile(r"(?<=\d)(?:[\s_]+|\s*[-–]\s*)(?=\d)")


def fold(text: str) -> str:
    """The form in which names are compared. Numbers stay apart, so that 13 is not the band 1-3."""
    return "-".join(map(run_together, _between_digits.split(text)))


def run_together(text: str) -> str:
    """With no letter case, spaces or joining hyphens."""
    return _separators.sub("", text.casefold())


def folded_index(names: dict[str, list[str]]) -> dict[str, int]:
    """Each name and synonym, folded, with the position of the name that it stands for."""
    index: dict[str, int] = {}
    for position, (name, synonyms) in enumerate(names.items()):
        for spelling in map(fold, [name, *synonyms]):
            if not spelling or index.setdefault(spelling, position) != position:
                raise ValueError(f"'{name}' has a spelling that is blank or means two things")
    return index


class Qualified(Record):
    """A result that says more than the model was trained on, such as BI-RADS 4C."""

    synonyms: list[str] = []
    scored_as: float | str | None = None
    """The number or category that the model gets. With none, the field is filled like a gap."""
    note: str = ""
    """Why an answer with this result is flagged."""


class Field(Record):
    """A number between `min` and `max`, or one of `categories`."""

    name: FieldName
    label: str
    help: str = ""
    unit: str | None = None
    group: str | None = None
    """The instrument or examination that it comes from. A group's fields go missing together."""
    aliases: list[str] = []
    """Other column headings that mean this field."""
    false_friends: dict[str, str] = {}
    """Headings that sound like this field and are not, each with the reason."""
    missing: list[str | float] = []
    """Cells that mean missing, in a table."""
    min: Limit | None = None
    max: Limit | None = None
    whole: bool = False
    categories: dict[str, list[str]] = {}
    """Each category with its synonyms."""
    bands: list[Bands] = []
    """For each unit in which the categories can be measured, where they part."""
    labels: dict[str, str] = {}
    """Categories and qualified values in words, where their names will not do for people."""
    spellings: dict[str, float] = {}
    """Text that counts as a number."""
    qualified: dict[str, Qualified] = {}
    below_min: str = ""
    above_max: str = ""
    """What to add to the refusal of a value past that limit."""
    mean_of: list[str] = []
    """The task's `parts` that a caller may send in its place."""
    usual: tuple[float, float] | None = None
    """For a part, which the model never sees alone: a value outside this is atypical."""
    risk: Literal["rises", "falls"] | None = None
    """How the risk of disease is known to move as the value grows."""
    risk_order: list[str | list[str]] = []
    """Categories from the least risk to the most. Those in one inner list have no known order."""
    confounded: str = ""
    """Why its weight is no effect, as a treatment's is not. Clinicians see this in its place."""

    @model_validator(mode="after")
    def _is_number_or_category(self) -> Self:
        if self.categories:
            if {self.min, self.max, self.risk} != {None} or self.spellings or self.mean_of:
                raise ValueError("a category has no min, max, risk, spellings or mean_of")
        elif self.min is None or self.max is None or self.min >= self.max:
            raise ValueError("a field needs categories, or a min below its max")
        if any(len(bands.cuts) + 1 != len(self.categories) for bands in self.bands):
            raise ValueError("bands have a cut for each of their field's categories but the first")
        ordered = [name for level in self.risk_levels for name in level]
        if len(set(ordered)) < len(ordered) or not set(ordered) <= self.categories.keys():
            raise ValueError("risk_order lists categories of its field, each at most once")
        if not self.labels.keys() <= {*self.categories, *self.qualified}:
            raise ValueError("`labels` names categories and qualified values of its field")
        folded_index(self.categories | self._qualified_synonyms)
        if self.qualified and not self.whole and not self.categories:
            raise ValueError("`qualified` is for categories and whole numbers")
        for name, qualified in self.qualified.items():
            if not self._can_score(qualified):
                raise ValueError(
                    f"'{name}' needs a `scored_as` that is a value of its field. A category's "
                    "may have a `note` instead"
                )
        return self

    def _can_score(self, qualified: Qualified) -> bool:
        value, (low, high) = qualified.scored_as, self.limits
        if self.categories:
            return bool(qualified.note) if value is None else value in self.categories
        return isinstance(value, float) and value.is_integer() and low <= value <= high

    @property
    def _qualified_synonyms(self) -> dict[str, list[str]]:
        return {name: qualified.synonyms for name, qualified in self.qualified.items()}

    @cached_property
    def qualified_by_code(self) -> dict[float, Qualified]:
        """By the number that stands for it until `Validator` has checked the case.

        Among categories that is a position past the last. Among whole numbers it is a hair above
        the one that it is scored as.
        """
        codes = {}
        for count, qualified in enumerate(self.qualified.values(), 1):
            number = qualified.scored_as
            if isinstance(number, float):
                codes[number + count * math.ulp(number)] = qualified
            else:
                codes[self.limits[1] + count] = qualified
        return codes

    @cached_property
    def _qualified_names(self) -> dict[float, str]:
        return dict(zip(self.qualified_by_code, self.qualified, strict=True))

    def as_sent(self, number: float) -> float | int | str:
        """The reverse of `parse`."""
        return self._qualified_names.get(number) or self.shown(number)

    @property
    def risk_levels(self) -> list[list[str]]:
        return [[level] if isinstance(level, str) else level for level in self.risk_order]

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The least and greatest value. A category's value is its position."""
        if self.min is None or self.max is None:
            return 0, len(self.categories) - 1
        return self.min, self.max

    @property
    def direction(self) -> int:
        """1 if the risk rises with the value or the rank, -1 if it falls, and 0 if not known."""
        if self.categories:
            return int(sum(map(len, self.risk_levels)) == len(self.categories))
        return {"rises": 1, "falls": -1, None: 0}[self.risk]

    @cached_property
    def _words(self) -> dict[str, float]:
        words = {fold(text): number for text, number in self.spellings.items()}
        exact = {name: position for position, name in enumerate(self.categories)}
        codes = list(self.qualified_by_code)
        words |= {text: codes[at] for text, at in folded_index(self._qualified_synonyms).items()}
        return {**words, **folded_index(self.categories), **exact}

    def parse(self, sent: object) -> float | Fault:
        """The number that `sent` stands for, or NaN if it is missing. Limits are not checked."""
        if isinstance(sent, str):
            return self._parse_text(sent.strip())
        if isinstance(sent, bool):
            return self._parse_boolean(sent)
        if not isinstance(sent, (int, float)):
            return math.nan if sent is None else self._unreadable()
        if sent != sent:  # NaN, as a DataFrame marks a gap.
            return math.nan
        if self.categories:
            return self._parse_text(str(sent).removesuffix(".0"))
        try:
            return float(sent)
        except OverflowError:
            return math.inf if sent > 0 else -math.inf

    def _parse_boolean(self, sent: bool) -> float | Fault:
        """Only where the categories have both words of a pair: "no" alone may mean "none"."""
        for no, yes in _BOOLEAN_WORDS:
            if self.categories and no in self._words and yes in self._words:
                return self._words[yes if sent else no]
        return self._unreadable()

    def _parse_text(self, text: str) -> float | Fault:
        if not text:
            return math.nan
        if not self.categories and _is_plain_number(text):
            return float(text)
        number = self._words.get(text if text in self._words else fold(text))
        if number is None and self.bands:
            number = self._band_of(text)
        return self._unreadable() if number is None else number

    @property
    def band_units(self) -> list[str]:
        return [bands.units[0] for bands in self.bands]

    def bands_in(self, unit: str) -> Bands | None:
        wanted = fold(unit.removeprefix("in "))
        return next((bands for bands in self.bands if wanted in map(fold, bands.units)), None)

    def _band_of(self, text: str) -> int | None:
        """The category of a measurement such as "18 mm"."""
        if (sent := measurement(text)) and (bands := self.bands_in(sent["unit"] or "")):
            return bands.position(float(sent["number"]), sent["bound"])
        return None

    def _unreadable(self) -> Fault:
        if self.categories:
            message = f"Give one of these names: {', '.join([*self.categories, *self.qualified])}."
            if self.bands:
                message += f" Or give a number with its unit: {', '.join(self.band_units)}."
            return Fault(self.name, "unknown_category", message)
        message = "Give a plain number, with a point for decimals and no unit, or leave it out."
        return Fault(self.name, "not_a_number", message)

    def refusal(self, number: float) -> Fault:
        """Why a number that is past the limits, or not whole, cannot be used."""
        low, high = self.limits
        if low <= number <= high:
            return Fault(self.name, "not_whole", f"Give a whole number from {low:g} to {high:g}.")
        unit = f" {self.unit}" if self.unit else ""
        reason = self.below_min if number < low else self.above_max
        message = f"Must be from {low:g} to {high:g}{unit}. {reason}".strip()
        return Fault(self.name, "out_of_range", message)

    @cached_property
    def shown(self) -> Callable[[float], float | int | str]:
        """Gives a value that was scored as a caller would send it."""
        if self.categories:
            return dict(enumerate(self.categories)).__getitem__  # type: ignore[return-value]
        return int if self.whole else float


def as_features(fields: list[Field], row: list[float]) -> dict[str, float | int | str]:
    """A row of values as a caller would send it, without its gaps."""
    pairs = zip(fields, row, strict=True)
    return {field.name: field.as_sent(value) for field, value in pairs if not math.isnan(value)}
