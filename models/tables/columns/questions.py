"""What a user must settle before matched columns can be trusted.

Above all, no field is imputed while a column that could be it goes unread.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
import polars as pl

from models.errors import Fault
from models.identity import Side
from models.tables.cells.numbers import CellReader, as_numbers
from models.tables.columns.likeness import ColumnValues, Spread
from models.tables.columns.matching import Match, Matching, TableColumns
from models.tables.columns.roles import SIDE, is_headed_as_id, usual_role
from models.tables.options import ReadOptions, as_typed
from models.tasks.field import Field
from models.tasks.spelling import is_slip_for, key, sounds_like, why_not, words, words_in_order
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


class Questioner:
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

    def questions(self, unread: list[int]) -> list[Fault]:
        could_be = [self.about(at, self._columns.sample[:, at]) for at in unread]
        return [
            *self._about_absent_option(),
            *self._about_odd_values(),
            *self._about_shared_columns(),
            *self._about_twins(unread),
            *filter(None, could_be),
        ]

    # Unread columns

    def _lacking_on(self, side: Side | None) -> list[Field]:
        """The fields with no column or an empty one, unless the user has said so."""
        said = set(map(key, self._said_absent))
        if "all" in said:
            return []
        sample = self._columns.sample
        given = [
            name
            for name, match in self._matching.fields_of(side).items()
            if len(sample) < _ENOUGH_ROWS or match.is_told or sample[:, match.column].count()
        ]
        lacking = absent_fields(self._task, given, with_parts=True)
        for field in lacking:
            if key(field.name) in said or (
                field.mean_of and said.intersection(map(key, field.mean_of))
            ):
                said.update(map(key, [field.name, *field.mean_of]))
        return [field for field in lacking if key(field.name) not in said]

    def about(self, column: int, cells: pl.Series) -> Fault | None:
        """The question that an unread column raises, if it could be a field that is lacking."""
        heading, side = self._columns.side_words.split(self._names.headings[column])
        sides = [of for of in self._lacking if side is None or of in (None, side)]
        lacking = list({f.name: f for of in sides for f in self._lacking[of]}.values())
        if not lacking or usual_role(heading) or _is_added_by_scoring(heading):
            return None
        values = ColumnValues(heading, cells, self._reader)
        if not values.texts:
            return None
        # "Mean RNFL superior" has a false friend's words, but also all of another field's.
        if not any(words(f.name) <= words(heading) and not f.false_friends for f in lacking):
            for field in lacking:
                if reason := why_not(heading, field):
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
        if alike:
            both = [field for field in alike if field in sounding]
            return self._could_be(column, heading, both + [f for f in alike if f not in both])
        return self._only_sounds(column, sounding) if sounding else None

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

    def _could_be(self, column: int, heading: str, fields: list[Field]) -> Fault:
        # Other words may mean another measurement, so only a slip of the keyboard is spelt out.
        slips = [field for field in fields if is_slip_for(heading, field)]
        fields, target = (slips, slips[0].name) if len(slips) == 1 else (fields, "FIELD")
        names, labels = [field.name for field in fields], [f"“{field.label}”" for field in fields]
        told = [f for f in fields if f.help and (len(fields) == 1 or f.false_friends)]
        cause = f"Is not read, and its values look like those of {_either(names)}, which "
        cause += f"{'has' if len(fields) == 1 else 'have'} no column."
        return self._names.question(
            column,
            "unknown_field",
            cause + "".join(f" ({field.name}: {field.help})" for field in told),
            f"If it is that very measurement, use {self._names.option('map', column, target)}. "
            f"If not, use {self._ignore(column)}, or {self._absent(fields)}.",
            "map",
            fields=names,
            choices=names,
            display=f"Its values look like those of {_either(labels)}."
            + "".join(f" ({field.label}: {field.help})" for field in told),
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

    # Columns that are read

    def _about_absent_option(self) -> Iterator[Fault]:
        known = {key(name): name for name in self._task.input_names}
        for said in self._said_absent:
            name = known.get(key(said))
            matches = [self._matching.fields_of(side).get(name or "") for side in self._lacking]
            if name is None and key(said) != "all":
                choices = ("all", *known.values())
                message = f"--absent must name one of: {', '.join(choices)}."
                yield Fault(None, "bad_option", message, option="absent", choices=choices)
            elif (
                all(matches)
                and (match := matches[0])
                and self._columns.sample[:, match.column].count()
            ):
                cause = "Is read as a field that the file was said to lack."
                advice = f"Leave out --absent {name}, or add {self._ignore(match.column)}."
                yield self._doubt(match, "not_absent", cause, advice, "ignore")

    def _about_odd_values(self) -> Iterator[Fault]:
        """A heading can be the field's and the column something else: MD as yes or no."""
        matches = [
            m
            for m in self._matching.fields
            if not (m.is_told or self._task.field(m.name).categories)
        ]
        first_rows = as_numbers(self._columns.sample.head(500), [match.column for match in matches])
        for match, column in zip(matches, first_rows.T, strict=True):
            field, spread = self._task.field(match.name), self._spreads[match.name]
            numbers = column[np.isfinite(column)]
            if len(numbers) < 2 * _ENOUGH_ROWS:
                continue
            if spread.has_fractions and spread.high > 1 and set(numbers.tolist()) == {0, 1}:
                cause = "Has a measurement's heading, but holds only 0 and 1, as a yes or no does."
            elif spread.mean < 0 < np.median(numbers) and (numbers > field.limits[1]).sum() > 2:
                cause = f"Its values seem to have the other sign. {field.above_max}".strip()
            else:
                continue
            advice = (
                f"To go on without it, use {self._ignore(match.column)}. If the values are right "
                f"as they are, use {self._names.option('map', match.column, match.name)}."
            )
            yield self._doubt(match, "unlike_field", cause, advice, "ignore")

    def _about_shared_columns(self) -> Iterator[Fault]:
        """A visual field that names no eye must not be given to both."""
        task = self._task
        if len(self._matching.sides) < 2 or self._matching.role(SIDE):
            return
        of_patient = {None, task.field(task.age_field).group if task.age_field else "Patient"}
        for match in self._matching.fields:
            if not (match.side or match.is_told or task.field(match.name).group in of_patient):
                choices = [f"{match.name}:{side}" for side in ("right", "left", "both")]
                mapping = self._names.option("map", match.column, choices[0])
                cause = "Names no side, while other columns do."
                advice = f"Say whose it is, as with {mapping}, or with :left or :both."
                yield self._doubt(match, "no_side", cause, advice, "map", choices)

    def _about_twins(self, unread: list[int]) -> Iterator[Fault]:
        """Sides in a language that is not known: "IOP x" is read without "IOP y", and "MD y"
        without "MD x"."""
        told = [m for m in self._matching.fields if m.is_told and not m.side and not m.is_shared]
        unread_words = [words_in_order(self._names.headings[at]) for at in unread if told]
        swaps = {
            match: {
                _swap(words_in_order(self._names.headings[match.column]), w) for w in unread_words
            }
            for match in told[:100]
        }
        for first, second in combinations(swaps, 2):
            for read, other in filter(None, swaps[first]):
                if (other, read) in swaps[second]:
                    cause = (
                        f"Is for '{other}', and '{self._names.shown(first.column)}' for '{read}'. "
                        "If those are sides, they cannot be in one case."
                    )
                    advice = (
                        f"Say which is which, as with {as_typed('value', f'side:{read}=right')}. "
                        "If they are not sides, add :both to these columns' --map."
                    )
                    yield self._doubt(second, "mixed_sides", cause, advice, "map")
                    return

    def _doubt(
        self,
        match: Match,
        code: str,
        cause: str,
        advice: str,
        option: str,
        choices: Iterable[str] = (),
    ) -> Fault:
        return self._names.question(
            match.column, code, cause, advice, option, fields=[match.name], choices=choices
        )


def _swap(read: list[str], unread: list[str]) -> tuple[str, str] | None:
    """The one word in which two headings differ."""
    if len(read) != len(unread) or len(read) < 2:
        return None
    differing = [pair for pair in zip(read, unread, strict=True) if pair[0] != pair[1]]
    return differing[0] if len(differing) == 1 else None


def _either(names: list[str]) -> str:
    *first, last = names
    if len(first) > _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"
    return f"{', '.join(first)} or {last}" if first else last
