"""Fields as the columns that a scorer sees: one for a number, one for each category."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.record import Floats, Ints, Record, StoredFloats, StoredInts, as_rows
from models.tasks.field import Field

NUMBER = -1


class Layout(Record):
    field: StoredInts
    """(columns,): the field that each column comes from."""
    category: StoredInts
    """(columns,): the category that a column marks with 1, or NUMBER."""

    @classmethod
    def of(cls, fields: list[Field]) -> "Layout":
        columns = [
            (index, category)
            for index, field in enumerate(fields)
            for category in (range(len(field.categories)) or [NUMBER])
        ]
        return cls(field=np.array(columns)[:, 0], category=np.array(columns)[:, 1])

    @cached_property
    def first_columns(self) -> Ints:
        return np.flatnonzero(self.category <= 0)

    @cached_property
    def _category_spans(self) -> list[tuple[int, slice]]:
        ends = [*self.first_columns[1:], len(self.field)]
        return [
            (field, slice(start, end))
            for field, (start, end) in enumerate(zip(self.first_columns, ends, strict=True))
            if self.category[start] != NUMBER
        ]

    def columns(self, values: Floats) -> Floats:
        """(cases, fields) to (cases, columns). A gap is NaN in all of its field's columns."""
        if not self._category_spans:
            return values
        spread = values.take(self.field, axis=1)
        return np.where(
            (self.category == NUMBER) | np.isnan(spread), spread, spread == self.category
        )

    def values(self, columns: Floats) -> Floats:
        """The reverse, taking the category whose column is greatest."""
        if not self._category_spans:
            return columns
        values = columns.take(self.first_columns, axis=1)
        for field, span in self._category_spans:
            values[:, field] = columns[:, span].argmax(axis=1)
        return values


class RankedField(Record):
    field: int
    ranks: StoredFloats
    """(categories,): each one's place in the order of risk. Several can share a place."""
    stands_for: StoredFloats
    """(places,): the commonest category of each."""


class Ranking(Record):
    """Another way to make columns: one for each field, with a category as its rank in risk."""

    field: StoredInts
    ranked: list[RankedField]

    @property
    def first_columns(self) -> Ints:
        return self.field

    def columns(self, values: Floats) -> Floats:
        columns = values.copy() if self.ranked else values
        for one in self.ranked:
            positions = np.arange(len(one.ranks))
            columns[:, one.field] = np.interp(values[:, one.field], positions, one.ranks)
        return columns

    def values(self, columns: Floats) -> Floats:
        values = columns.copy() if self.ranked else columns
        for one in self.ranked:
            nearest = np.rint(np.minimum(columns[:, one.field], len(one.stands_for)))
            values[:, one.field] = one.stands_for.take(
                np.maximum(nearest, 0).astype(np.intp), mode="clip"
            )
        return values


class Scaler(Record):
    mean: StoredFloats
    scale: StoredFloats

    @cached_property
    def _rows(self) -> tuple[Floats, ...]:
        return as_rows(self.mean, self.scale)

    def standardise(self, columns: Floats) -> Floats:
        """Both ways take and give (cases, columns)."""
        mean, scale = self._rows
        return (columns - mean) / scale

    def restore(self, standardised: Floats) -> Floats:
        mean, scale = self._rows
        return standardised * scale + mean


@dataclass(frozen=True)
class Legend:
    """What a scorer needs to put its evidence in clinical terms."""

    classes: list[str]
    fields: list[Field]
    layout: Layout
    scaler: Scaler

    def field(self, column: int) -> Field:
        return self.fields[int(self.layout.field[column])]

    def category(self, column: int) -> str | None:
        """The category that the column marks, if it is not a number's."""
        category = int(self.layout.category[column])
        return None if category == NUMBER else str(self.field(column).shown(category))

    def in_units(self, column: int, standardised: float) -> float:
        return float(standardised * self.scaler.scale[column] + self.scaler.mean[column])
