"""Asks about matched columns that may not be what they seem, or whose side is not known."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from models.errors import Fault
from models.record import Floats
from models.tables.cells.numbers import as_numbers, is_missing
from models.tables.columns.likeness import Spread
from models.tables.columns.matching import Match, Matching, TableColumns
from models.tables.columns.roles import LABEL, SIDE
from models.tables.options import as_typed
from models.tasks.field import Field
from models.tasks.spelling import key, words_in_order
from models.tasks.task import Task

_ENOUGH_ROWS = 20


class Doubts:
    def __init__(
        self, task: Task, columns: TableColumns, matching: Matching, spreads: dict[str, Spread]
    ) -> None:
        self._task, self._columns, self._matching = task, columns, matching
        self._spreads, self._names = spreads, columns.names

    def questions(self, said_absent: Iterable[str], unread: list[int]) -> list[Fault]:
        return [
            *self._about_absent_option(said_absent),
            *self._about_odd_values(),
            *self._about_shared_columns(unread),
            *self._about_twins(unread),
        ]

    def _about_absent_option(self, said_absent: Iterable[str]) -> Iterator[Fault]:
        by_side = list(map(self._matching.fields_of, self._matching.sides))
        known = {key(name): name for name in self._task.input_names}
        for said in said_absent:
            name = known.get(key(said))
            matches = [fields.get(name or "") for fields in by_side]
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
            is_flag = len(numbers) >= _ENOUGH_ROWS and set(numbers.tolist()) == {0, 1}
            # Under "Nodes", 0 and 1 may be a status, which is one of that count's false friends.
            if is_flag and (spread.has_fractions or field.false_friends) and spread.high > 1:
                cause = "Has a measurement's heading, but holds only 0 and 1, as a yes or no does."
            elif spread.mean < 0 and _have_other_sign(numbers, field):
                cause = f"Its values seem to have the other sign. {field.above_max}".strip()
            else:
                continue
            advice = (
                f"To go on without it, use {self._ignore(match.column)}. If the values are right "
                f"as they are, use {self._names.option('map', match.column, match.name)}."
            )
            yield self._doubt(match, "unlike_field", cause, advice, "ignore")

    def _about_shared_columns(self, unread: list[int]) -> Iterator[Fault]:
        """A visual field that names no eye must not be given to both, or to the wrong one."""
        task, sides = self._task, self._matching.sides
        if sides == [None] or self._matching.role(SIDE):
            return
        of_patient = {None, task.field(task.age_field).group if task.age_field else "Patient"}
        for match in self._matching.fields:
            if match.side or match.is_shared or task.field(match.name).group in of_patient:
                continue
            if len(sides) > 1 or (match.is_told and self._has_sided_twin(match, unread)):
                choices = [f"{match.name}:{side}" for side in ("right", "left", "both")]
                mapping = self._names.option("map", match.column, choices[0])
                cause = "Names no side, while other columns do."
                advice = f"Say whose it is, as with {mapping}, or with :left or :both."
                yield self._doubt(match, "no_side", cause, advice, "map", choices)

    def _has_sided_twin(self, match: Match, unread: list[int]) -> bool:
        """Beside "IOP OD", "IOP x" may be the other eye's."""
        headings, columns = self._names.headings, self._columns
        heading_words = words_in_order(headings[match.column])
        twins = [at for at in unread if _swap(heading_words, words_in_order(headings[at]))]
        return any(columns.side_of(at) for at in twins)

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
            # "IOP x" also differs by one word from "MD x", and a field's name is no side.
            for read, other in sorted(filter(None, swaps[first]), key=self._unlike_sides):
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

    def _unlike_sides(self, pair: tuple[str, str]) -> tuple[bool, int, tuple[str, str]]:
        return any(word in self._task.input_names for word in pair), len("".join(pair)), pair

    def about_shared_label(self, unread: list[int]) -> Iterator[Fault]:
        """Beside "Affected eye", one label for the row may be that eye's alone."""
        matching, sample = self._matching, self._columns.sample
        label = matching.role(LABEL)
        if len(matching.sides) < 2 or matching.role(SIDE) or not label:
            return
        if label.side or label.is_shared:
            return
        for column in unread:
            texts = [text for text in sample[:, column].head(500) if not is_missing(text)]
            if sum(map(bool, map(self._columns.side_words.of_cell, texts))) * 3 > len(texts):
                cause = "Names a side in each row, whose one label would be given to both sides."
                advice = (
                    f"If the label is that side's, use {self._names.option('map', column, SIDE)}. "
                    f"If it holds for both, use {self._ignore(column)}."
                )
                yield self._names.question(column, "no_side", cause, advice, "map", choices=[SIDE])

    def _ignore(self, column: int) -> str:
        return self._names.option("ignore", column)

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


def _have_other_sign(numbers: Floats, field: Field) -> bool:
    """The large losses would fail their rows, but the small ones would be scored as gains."""
    low, high = field.limits
    too_high = int(((high < numbers) & (numbers <= -low)).sum())
    would_be_scored = bool(((numbers > 0) & (numbers <= high)).any())
    is_suspect = too_high > 2 or too_high * 5 >= len(numbers)
    is_at_stake = would_be_scored or len(numbers) >= _ENOUGH_ROWS
    return is_at_stake and is_suspect and bool(np.median(numbers) > 0)


def _swap(read: list[str], unread: list[str]) -> tuple[str, str] | None:
    """The one word in which two headings differ."""
    if len(read) != len(unread) or len(read) < 2:
        return None
    differing = [pair for pair in zip(read, unread, strict=True) if pair[0] != pair[1]]
    return differing[0] if len(differing) == 1 else None
