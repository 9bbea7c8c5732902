"""Sorts a measurement into a field's categories, as 18 mm is `up-to-20mm`."""

import math
import re
from bisect import bisect_left, bisect_right
from typing import Annotated, Self

import pydantic
from pydantic import model_validator

from models.record import Record

measurement = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])?\s*(?P<number>[0-9]{1,9}(?:\.[0-9]{1,9})?)\s*(?P<unit>[^\d\s.,].*)?"
).fullmatch


class Bands(Record):
    """Where each category after the first begins, on a scale that runs from 0 to `max`."""

    units: Annotated[list[str], pydantic.Field(min_length=1)]
    """The unit, and its other spellings."""
    above: list[float] = []
    at_least: list[float] = []
    max: float

    @model_validator(mode="after")
    def _rise(self) -> Self:
        edges = [0, *self.cuts, self.max]
        if bool(self.above) == bool(self.at_least) or edges != sorted(set(edges)):
            raise ValueError("bands need `above` or `at_least`, rising from 0 to their `max`")
        return self

    @property
    def cuts(self) -> list[float]:
        return self.above or self.at_least

    def position(self, number: float, bound: str | None = None) -> int | None:
        """The category of a number, or of a bound such as <1. None if it has no single one."""
        if not 0 <= number <= self.max:
            return None
        low = high = number
        if bound and bound[0] in "<≤":
            low, high = 0, math.nextafter(number, 0) if bound == "<" else number
        elif bound:
            low, high = math.nextafter(number, math.inf) if bound == ">" else number, self.max
        place = bisect_left if self.above else bisect_right
        first, last = place(self.cuts, low), place(self.cuts, high)
        return first if first == last else None
