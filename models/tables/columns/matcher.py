"""Gives each column its field or role, by the user's options and then by its heading."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches

from models.errors import Fault
from models.identity import Side
from models.tables.columns.claims import claims_of
from models.tables.columns.headings import FieldHeadings
from models.tables.columns.matching import Match, Matching, TableColumns
from models.tables.columns.roles import (
    DATE,
    LABEL,
    MONTHS,
    PATIENT,
    REFERENCE,
    ROLES,
    SIDE,
    holds_names,
    is_sure_patient,
    numbers_hospitals,
    usual_roles,
)
from models.tables.options import ReadOptions, pairs
from models.tasks.field import Field
from models.tasks.spelling import key, shown
from models.tasks.task import Task

_NO_SUCH_COLUMN = "The file has no such column, or it was chosen twice."
_TOLD_SIDES: dict[str, Side | None] = {"right": "right", "left": "left", "both": None}


class Matcher:
    def __init__(self, task: Task, headings: FieldHeadings, columns: TableColumns) -> None:
        self._task, self._headings, self._columns = task, headings, columns
        self._names, self._header = columns.names, columns.names.headings
        # A site's task may have a field called `side` or `months`.
        self._roles = [role for role in ROLES if role not in task.input_names]

    def match(
        self,
        options: ReadOptions,
        needed_roles: Collection[str],
        with_fields: bool,
        published: Iterable[Match],
    ) -> Matching:
        """Two columns for a role are asked about only if it is among `needed_roles`.

        `published` has the columns of a public set. They rank below the options, above headings.
        """
        matching = Matching()
        self._as_told(matching, options, has_labels=LABEL in needed_roles)
        self._as_in_task_file(matching)
        taken, told = matching.taken, {m.name for m in (*matching.fields, *matching.roles)}
        for match in published:
            if match.column not in taken and match.name not in told:
                (matching.roles if match.name in self._roles else matching.fields).append(match)
        if with_fields:
            self._fields_by_heading(matching)
        else:
            matching.fields.clear()
        self._roles_by_heading(matching, needed_roles)
        self._share_what_has_no_side(matching)
        matching.questions += self._given_twice(matching.fields + matching.roles)
        if PATIENT in needed_roles and not matching.role(PATIENT):
            matching.questions += self._like_patient(matching)
        return matching

    def _free(self, matching: Matching) -> list[int]:
        taken = matching.taken
        return [column for column in range(len(self._header)) if column not in taken]

    def _as_told(self, matching: Matching, options: ReadOptions, has_labels: bool) -> None:
        targets = {key(name): name for name in (*self._task.input_names, *self._roles)}
        for name, told in [*pairs("map", options.map), *((name, "") for name in options.ignore)]:
            option, taken = "map" if told else "ignore", matching.taken
            columns = [at for at in self._names.columns(name) if at not in taken]
            target, _, side = told.partition(":")
            if not columns and key(target) in (LABEL, MONTHS) and not has_labels:
                continue  # A labelled file's profile also serves the files that are to be scored.
            if not columns:
                message = f"--{option} names no column, or one named before."
                matching.questions.append(
                    Fault(
                        shown(name),
                        "unknown_column",
                        message,
                        option=option,
                        display=_NO_SUCH_COLUMN,
                    )
                )
            elif not told:
                matching.ignored.update(columns)
            elif key(target) not in targets or (side and key(side) not in _TOLD_SIDES):
                message = (
                    f"--map must name one of: {', '.join(targets.values())}. "
                    "After it may come :right, :left or :both."
                )
                choices = tuple(targets.values())
                fault = Fault(shown(name), "unknown_field", message, option="map", choices=choices)
                matching.questions.append(fault)
            else:
                for column in columns:
                    self._tell(matching, column, targets[key(target)], key(side))

    def _tell(self, matching: Matching, column: int, name: str, told_side: str) -> None:
        # "Left" is no side where it is part of the field's own name.
        named = self._headings.field_of(self._header[column])
        side = None if named and named.has_same_unit else self._columns.side_of(column)
        match = Match(column, name, _TOLD_SIDES.get(told_side, side), True, told_side == "both")
        (matching.roles if name in self._roles else matching.fields).append(match)

    def _as_in_task_file(self, matching: Matching) -> None:
        declared = self._task.columns
        headings = {LABEL: declared.label, PATIENT: declared.patient, MONTHS: declared.months}
        for role, heading in headings.items():
            if heading and not matching.role(role):
                # As the file was headed when the task was drafted, even if that is a number.
                exact = [at for at, text in enumerate(self._header) if text == heading]
                columns = exact or self._names.columns(heading)
                free = set(self._free(matching)).intersection(columns)
                # `task init` may only have guessed the patient.
                matching.roles += [
                    Match(
                        at, role, is_told=True, is_guess=role == PATIENT and not self._is_sure(at)
                    )
                    for at in sorted(free)
                ]
        if declared.label and not matching.role(LABEL):  # There may be one for each side.
            for at in self._free(matching):
                rest, side = self._columns.side_words.split(self._header[at])
                if side and key(rest) == key(declared.label):
                    matching.roles.append(Match(at, LABEL, side, is_told=True))
        set_aside = set(map(key, declared.ignore))
        matching.ignored.update(
            at
            for at in self._free(matching)
            if key(self._header[at]) in set_aside and not self._headings.field_of(self._header[at])
        )

    def _fields_by_heading(self, matching: Matching) -> None:
        told = list(matching.fields)
        told_sides = {match.side for match in told if match.side}
        claims = claims_of(self._headings, self._columns, self._free(matching))
        # Beside a plain IOP, "IOP left" is something else, such as the fellow eye's.
        plain = {claim.field.name for claim in claims if not claim.side and claim.has_same_unit}
        plain -= {match.name for match in told if match.side}
        for claim in claims:
            name, side = claim.field.name, claim.side
            is_settled = any(m.name == name and (not side or m.side in (None, side)) for m in told)
            if is_settled or (side and name in plain):
                continue
            match = Match(claim.column, name, side)
            if side and len(told_sides) == 1 and side not in told_sides:
                matching.other_side.append(match)
                continue
            matching.fields.append(match)
            if not claim.has_same_unit:
                matching.questions.append(self._other_unit(claim.column, claim.field))

    def _roles_by_heading(self, matching: Matching, needed_roles: Collection[str]) -> None:
        columns, told = self._columns, {match.name for match in matching.roles}
        headings, sides = [], []
        for heading in self._header:
            rest, side = columns.side_words.split(heading)
            headings.append(rest if key(rest) else heading)
            sides.append(side)
        lowest = [tiers[-1] if len(tiers) > 1 else "" for tiers in columns.tiers]
        free = [
            at
            for at in self._free(matching)
            if not numbers_hospitals(headings[at], columns.sample[:, at])
        ]
        # One column can be both the reference and the patient.
        free += [m.column for m in matching.roles if key(headings[m.column]) == REFERENCE]
        filled = [at for at in free if columns.sample[:, at].count()]
        # An empty column has a role only if no other does. Its rows are then named as lacking it.
        usual = (
            usual_roles(headings, free)
            | usual_roles(lowest, filled)
            | usual_roles(headings, filled)
        )
        for role, places in usual.items():
            is_clear = len({sides[at] for at in places}) == len(places) or role in needed_roles
            if role in told or role not in self._roles or not is_clear:
                continue
            for at in places:
                if role != SIDE or self._has_sides(at):
                    side = None if role in (PATIENT, SIDE) else sides[at]
                    is_guess = role == PATIENT and not self._is_sure(at)
                    matching.roles.append(Match(at, role, side, is_guess=is_guess))

    def _is_sure(self, column: int) -> bool:
        lowest = self._columns.tiers[column][-1:]
        is_headed_so = any(map(is_sure_patient, [self._header[column], *lowest]))
        return is_headed_so and not holds_names(self._columns.sample[:, column])

    def _has_sides(self, column: int) -> bool:
        texts = self._columns.sample[:, column].drop_nulls().unique(maintain_order=True).head(20)
        return any(map(self._columns.side_words.of_cell, texts))

    def _share_what_has_no_side(self, matching: Matching) -> None:
        """An age or a date that is given once belongs to both sides, wherever it stands."""
        names = [match.name for match in (*matching.fields, *matching.roles)]
        once = {
            name
            for name in (self._task.age_field or "", PATIENT, SIDE, DATE)
            if names.count(name) == 1
        }
        for matches in (matching.fields, matching.roles):
            matches[:] = [replace(m, side=None) if m.name in once else m for m in matches]
        if matching.fields and matching.sides == [None]:
            sided = [match.name for match in matching.roles if match.side]
            matching.roles = [
                replace(match, side=None)
                for match in matching.roles
                if not match.side or match.is_told or sided.count(match.name) == 1
            ]

    def _given_twice(self, matches: list[Match]) -> Iterable[Fault]:
        for name in dict.fromkeys(match.name for match in matches):
            for side in ("right", "left"):
                columns = [m.column for m in matches if m.name == name and m.side in (None, side)]
                if len(columns) > 1:
                    yield self._twice(name, columns)
                    break

    def _twice(self, name: str, columns: list[int]) -> Fault:
        listed = " and ".join(f"'{self._names.shown(at)}' (column {at + 1})" for at in columns[:4])
        second, is_field = f"column {columns[1] + 1}", name not in self._roles
        advice = f"Keep one, as with --ignore '{second}'."
        if is_field:
            advice += f" If each is one side's, say which, as in --map '{second}={name}:left'."
        return Fault(
            name,
            "duplicate_column",
            f"Is given by {listed}.",
            fields=(name,) if is_field else None,
            column=columns[1] + 1,
            option="ignore",
        ).advising(advice)

    def _other_unit(self, column: int, field: Field) -> Fault:
        cause = f"is in {field.unit}" if field.unit else "has no unit"
        cause += ", and this heading says otherwise."
        return self._names.question(
            column,
            "wrong_unit",
            f"The field {field.name} {cause}",
            "Convert the values and mend the heading or, if they are already right, use "
            f"{self._names.option('map', column, field.name)}.",
            "map",
            fields=[field.name],
            choices=[field.name],
            display=f"{field.label} {cause} Match it only if its values need no converting.",
        )

    def _like_patient(self, matching: Matching) -> Iterable[Fault]:
        """If such a column were passed over, one patient could be on both sides of a fold."""
        for column in self._free(matching):
            if get_close_matches(key(self._header[column]), [PATIENT, "patientid"], 1, 0.85):
                advice = (
                    f"If it is, use {self._names.option('map', column, PATIENT)}; if not, "
                    f"{self._names.option('ignore', column)}."
                )
                cause = "Looks like the patient, who has no column."
                yield self._names.question(column, "unknown_field", cause, advice, "map")
