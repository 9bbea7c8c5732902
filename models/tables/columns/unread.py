"""Asks about each unread column that could be a field which would otherwise be imputed."""

import re
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from models.errors import Fault
from models.identity import Side
from models.tables.cells.numbers import CellReader, as_numbers, is_missing
from models.tables.columns.likeness import ColumnValues, Spread
from models.tables.columns.matching import Match, Matching, TableColumns
from models.tables.columns.roles import is_headed_as_id, usual_role
from models.tables.columns.translations import (
    are_cognates,
    category_words,
    could_name_categories,
    goes_with,
    is_headed_as_no_finding,
)
from models.tables.options import ReadOptions
from models.tasks.field import Field
from models.tasks.spelling import is_slip_for, key, sounds_like, why_not, words
from models.tasks.task import Task

_MOST_NAMED = 8
_ENOUGH_ROWS = 10
_is_added_by_scoring = re.compile(r"probability_.+|threshold|imputed|model_version").fullmatch


def absent_fields(task: Task, given: Iterable[str], with_parts: bool = False) -> list[Field]:
    """The fields that will be imputed in every row."""
    given = set(given)
    absent = [f for f in task.fields if f.name not in given]
    absent = [f for f in absent if not (f.mean_of and given.issuperset(f.mean_of))]
    wanted = {name for field in absent for name in field.mean_of} - given
    return absent + [part for part in task.parts if with_parts and part.name in wanted]


class UnreadColumns:
    def __init__(
        self,
        task: Task,
        columns: TableColumns,
        matching: Matching,
        options: ReadOptions,
        spreads: dict[str, Spread],
        reader: CellReader,
    ) -> None:
        self._task, self._columns, self._matching = task, columns, matching
        self._spreads, self._reader, self._names = spreads, reader, columns.names
        self._said_absent = options.absent
        self._lacking = {side: self._lacking_on(side) for side in matching.sides}

    def questions(self, unread: list[int], cells: pl.DataFrame) -> list[Fault]:
        """`cells` has some of the table's rows."""
        return [fault for column in unread if (fault := self._about(column, cells))]

    def _lacking_on(self, side: Side | None) -> list[Field]:
        """The fields with no column or an empty one, unless the user has said so."""
        said = set(map(key, self._said_absent))
        if "all" in said:
            return []
        given = [name for name, m in self._matching.fields_of(side).items() if self._gives(m)]
        lacking = absent_fields(self._task, given, with_parts=True)
        for field in lacking:
            if key(field.name) in said or (
                field.mean_of and said.intersection(map(key, field.mean_of))
            ):
                said.update(map(key, [field.name, *field.mean_of]))
        return [field for field in lacking if key(field.name) not in said]

    def _gives(self, match: Match) -> bool:
        """A column of gaps does not give its field, nor does an "MD" that names the doctor."""
        cells = self._columns.sample[:, match.column]
        if match.is_told or (len(cells) < _ENOUGH_ROWS and not cells.count()):
            return True
        if self._task.field(match.name).categories:
            return not all(map(is_missing, cells))
        return bool(cells.str.contains(r"\d").any())

    def _about(self, column: int, cells: pl.DataFrame) -> Fault | None:
        """The question that an unread column raises, if it could be a field that is lacking."""
        heading, side = self._columns.side_words.split(self._names.headings[column])
        sides = [of for of in self._lacking if side is None or of in (None, side)]
        lacking = list({f.name: f for of in sides for f in self._lacking[of]}.values())
        if not lacking or usual_role(heading) or _is_added_by_scoring(heading):
            return None
        values = ColumnValues(heading, cells[:, column], self._reader)
        if not values.texts:
            return None
        # "Mean RNFL superior" has a false friend's words, but also all of another field's.
        if not any(words(f.name) <= words(heading) and not f.false_friends for f in lacking):
            # In "Left breast density" the breast counts, unless it heads all of a side's columns.
            is_typed_whole = len(self._columns.tiers[column]) < 2
            typed = self._names.headings[column] if is_typed_whole else heading
            for field in lacking:
                if reason := why_not(typed, field):
                    return self._false_friend(column, field, reason)
        # "IOP method" has no numbers, and so cannot be the pressure.
        has_digits = any(re.search(r"\d", text) for text in values.texts)
        sounding = [f for f in lacking if (f.categories or has_digits) and sounds_like(heading, f)]
        is_known = is_headed_as_id(heading) or values.is_serial
        alike = [
            field
            for field in (sounding if is_known else lacking)
            if values.are_like(field, self._spreads[field.name])
        ]
        if not sounding and self._is_second_reading(heading, values, lacking):
            return None
        if alike:
            both = [field for field in alike if field in sounding]
            return self._could_be(column, heading, both + [f for f in alike if f not in both])
        if sounding:
            return self._only_sounds(column, sounding)
        if is_known or is_headed_as_no_finding(heading):
            return None
        if worded := self._in_other_words(column, values, cells, lacking):
            return self._could_be_translated(column, worded)
        if any(why_not(heading, f) or sounds_like(heading, f) for f in self._task.inputs):
            return None
        # A clinic may see only extreme cases, whose values are unlike those of training.
        possible = [f for f in lacking if values.are_possible(f, self._spreads[f.name])]
        return self._could_be(column, heading, possible, "are possible for") if possible else None

    def _is_second_reading(self, heading: str, values: ColumnValues, lacking: list[Field]) -> bool:
        """Beside the pressure, "Target IOP" is another pressure, and none of the other fields."""
        if any(words(heading) & words(field.name) for field in lacking):
            return False
        read = {match.name for match in self._matching.fields} - {f.name for f in lacking}
        return any(
            words(name) <= words(heading)
            and values.are_like(self._task.field(name), self._spreads[name])
            for name in read
        )

    def _in_other_words(
        self, column: int, values: ColumnValues, cells: pl.DataFrame, lacking: list[Field]
    ) -> list[Field]:
        """The fields whose categories a column may give as codes, or in another language."""
        terms = values.terms or values.codes
        fields = [field for field in lacking if could_name_categories(terms, field)]
        if not fields or not self._verdicts.isdisjoint(map(key, values.terms)):
            return []
        if cognate := [field for field in fields if are_cognates(terms, field)]:
            return cognate
        # Two values are more often a yes and a no than part of a longer list.
        if as_many := [f for f in fields if len(terms) >= min(len(f.categories or ()), 3)]:
            return as_many
        findings = [m.column for m in self._matching.fields if m.name != self._task.age_field]
        return fields if goes_with(cells[:, column], as_numbers(cells, findings)) else []

    @cached_property
    def _verdicts(self) -> set[str]:
        """The task's words for a diagnosis or a stage, which also go with the findings."""
        task = self._task
        aliases = [alias for names in task.class_aliases.values() for alias in names]
        bands = [*task.band.down_to, task.band.below] if task.band else []
        categories = [name for field in task.inputs for name in category_words(field)]
        return set(map(key, [*task.classes, *aliases, *bands])) - set(map(key, categories))

    def _could_be_translated(self, column: int, fields: list[Field]) -> Fault:
        names, labels = [field.name for field in fields], [f"“{field.label}”" for field in fields]
        return self._names.question(
            column,
            "unknown_field",
            f"Is not read, and may give {_either(names)} in other words or codes, which "
            f"{'has' if len(fields) == 1 else 'have'} no column." + _help(fields),
            f"If it is that very finding, use {self._names.option('map', column, 'FIELD')}, with "
            f"--value 'FIELD:TEXT=NAME' for each of them. If not, use {self._ignore(column)}, or "
            f"{self._absent(fields)}.",
            "map",
            fields=names,
            choices=names,
            display=f"It may give {_either(labels)} in other words or codes."
            + _help(fields, labelled=True),
        )

    def _false_friend(self, column: int, field: Field, reason: str) -> Fault:
        return self._names.question(
            column,
            "unknown_field",
            f"Is not {field.name}, which has no column. {reason}",
            f"To go on without it, use {self._ignore(column)} or --absent {field.name}.",
            "ignore",
            fields=[field.name],
            display=f"Is not “{field.label}”. {reason}",
        )

    def _could_be(
        self, column: int, heading: str, fields: list[Field], likeness: str = "look like those of"
    ) -> Fault:
        # Other words may mean another measurement, so only a slip of the keyboard is spelt out.
        whole = self._names.headings[column]
        slips = [f for f in fields if is_slip_for(heading, f) and not why_not(whole, f)]
        fields, target = (slips, slips[0].name) if len(slips) == 1 else (fields, "FIELD")
        names, labels = [field.name for field in fields], [f"“{field.label}”" for field in fields]
        cause = f"Is not read, and its values {likeness} {_either(names)}, which "
        cause += f"{'has' if len(fields) == 1 else 'have'} no column."
        return self._names.question(
            column,
            "unknown_field",
            cause + _help(fields),
            f"If it is that very measurement, use {self._names.option('map', column, target)}. "
            f"If not, use {self._ignore(column)}, or {self._absent(fields)}.",
            "map",
            fields=names,
            choices=names,
            display=f"Its values {likeness} {_either(labels)}." + _help(fields, labelled=True),
        )

    def _only_sounds(self, column: int, fields: list[Field]) -> Fault:
        names, labels = [field.name for field in fields], [f"“{field.label}”" for field in fields]
        return self._names.question(
            column,
            "unknown_field",
            f"Is not read. Its heading is like that of {_either(names)}, which "
            f"{'has' if len(fields) == 1 else 'have'} no column, but its values are not.",
            f"If it is something else, use {self._ignore(column)}, or {self._absent(fields)}. If "
            "it is the same in other units, convert it; if in other words, add --value. Then use "
            f"{self._names.option('map', column, 'FIELD')}.",
            "ignore",
            fields=names,
            display=f"Its heading is like {_either(labels)}, but its values are not.",
        )

    def _ignore(self, column: int) -> str:
        return self._names.option("ignore", column)

    def _absent(self, fields: list[Field]) -> str:
        wholes = {part: field.name for field in self._task.fields for part in field.mean_of}
        names = list(dict.fromkeys(wholes.get(field.name, field.name) for field in fields))
        return " ".join(f"--absent {name}" for name in (names if len(names) < 4 else ["all"]))


def _help(fields: list[Field], labelled: bool = False) -> str:
    """What a field is, where it is the only one or is easily mistaken."""
    explained = [f for f in fields if f.help and (len(fields) == 1 or f.false_friends)]
    return "".join(f" ({f.label if labelled else f.name}: {f.help})" for f in explained)


def _either(names: list[str]) -> str:
    *first, last = names
    if len(first) > _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"
    return f"{', '.join(first)} or {last}" if first else last
