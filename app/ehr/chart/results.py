"""Sorts a chart's coded results into findings, and notes that say why the others are not used."""

from dataclasses import dataclass

from app.ehr.chart.codemap import Code, CodeMap, Meaning, look_up
from app.ehr.chart.dates import When, Window
from app.ehr.chart.findings import NO_SIDE, Finding, Reported, why_not_current
from app.ehr.chart.lookalikes import FieldGuesser
from app.ehr.chart.notes import Lookalike, Notes, ReadFrom, Reason, Skip
from app.ehr.chart.places import SIDES, Place
from models.tasks.task import Task

_UNMAPPED = Reason("unmapped_code", "Skipped: its code is not in the code map.", True)
_NEAR_MISS = Reason(
    "near_miss", "Skipped: its code is like one in the code map, but its system or spacing differs."
)
_OTHER_FIELD = Reason("other_field", "Skipped: this task has no such field.", True)
_TURNED_OFF = Reason("turned_off", "Skipped: the site's code map turns its code off.", True)
_UNKNOWN_SITE = Reason(
    "unknown_site",
    "Skipped: its body site is not in the code map, or was not sent, so its side is not certain.",
)
NO_ORGAN = Reason(
    "no_organ", "Skipped: its code is used for any organ, and no known body site names this one."
)
_UNSIGNED = Reason(
    "sign_unknown",
    "Skipped: devices differ on whether loss is negative or positive. It is used once the "
    "site's code map states `loss` for its code.",
)


@dataclass(slots=True)
class CodedResult:
    """One measurement, before anything is known of what its codes mean."""

    origin: ReadFrom
    codes: tuple[Code, ...]
    place: Place
    """Its texts include the result's own name, which often holds a side."""
    when: When | None
    reported: Reported
    unfit: Reason | None = None
    """Why it cannot be taken as a settled fact about this patient."""
    withdrawn: bool = False


class ResultSorter:
    def __init__(self, task: Task, codes: CodeMap, window: Window, notes: Notes) -> None:
        self.findings: list[Finding] = []
        self.lacks_a_site = False
        """A result that the task reads points to a description of its site that was not sent."""
        self._task, self._codes, self._window, self._notes = task, codes, window, notes
        self._organ = codes.organs[task.name]
        self._fields = {field.name: field for field in task.inputs}
        self._meanings = codes.meanings_for(task)
        self._bearing = codes.bearing_on(task)
        self._guesser = FieldGuesser(task, codes)
        self._in_any_system = {
            code: meaning
            for meanings in self._meanings.values()
            for code, meaning in meanings.items()
            if meaning.field in self._fields
        }

    def add(self, result: CodedResult) -> None:
        known = look_up(self._meanings, result.codes)
        meanings = [meaning for meaning in known if meaning.use]
        if any(meaning.field in self._fields for meaning in meanings):
            self._take(result, meanings)
        elif related := [meaning for meaning in meanings if meaning.field in self._bearing]:
            self._take(result, related, _OTHER_FIELD)
        elif known:
            reason = _OTHER_FIELD if meanings else _TURNED_OFF
            self._notes.add(reason, result.origin, field=known[0].field)
        elif near := self._in_any_system.keys() & {code.strip() for _, code in result.codes}:
            self._take(result, [self._in_any_system[code] for code in sorted(near)], _NEAR_MISS)
        else:
            self._notes.add(_UNMAPPED, result.origin)
            self._note_if_lookalike(result)

    def _take(
        self, result: CodedResult, meanings: list[Meaning], skipped: Reason | None = None
    ) -> None:
        place, when, reported = result.place, result.when, result.reported
        self.lacks_a_site |= place.unseen_site
        name = next((m.field for m in meanings if m.field in self._fields), meanings[0].field)
        is_age = name == self._task.age_field
        sides = place.coded_sides | {meaning.side for meaning in meanings if meaning.side}
        side = None if is_age else place.one_side(sides)
        contradicted = not is_age and bool(side is None or place.organs - {self._organ})
        unsure = place.unknown_site or (place.unseen_site and not place.coded_sides)
        signed = name in self._codes.signed_fields
        losses = {meaning.loss for meaning in meanings if meaning.loss and signed}
        is_elsewhere = all(m.any_organ for m in meanings) and self._organ not in place.organs
        skipped = (
            skipped
            or (NO_ORGAN if is_elsewhere else None)
            or result.unfit
            or why_not_current(when, self._window)
            or reported.unusable
            or (_UNSIGNED if signed and not losses else None)
            or (None if sides or is_age else NO_SIDE)
            or (_UNKNOWN_SITE if unsure and side and not contradicted else None)
        )
        if skipped:
            old = self._window.starts_after(when)
            side = None if unsure else side
            bears_on = None if name in self._fields else self._codes.related_fields[name]
            skip = Skip(skipped, result.origin, name, side, when, old, place.lesions, bears_on)
            self._notes.skip(skip, result.withdrawn)
            return
        assert when
        bare_units = {meaning.unit for meaning in meanings if meaning.unit}
        fault = None
        if max(len({meaning.field for meaning in meanings}), len(losses), len(bare_units)) > 1:
            message = "Its codes mean different measurements."
            fault = result.origin.fault("conflicting_codes", message)
        elif contradicted:
            message = (
                f"Its codes, body site and text do not agree on which {self._organ} {name} is of."
            )
            fault = result.origin.fault("conflicting_sides", message)
        self.findings += (
            Finding(
                self._fields[name],
                each_side,
                when,
                result.origin,
                reported,
                bare_unit=next(iter(bare_units), None),
                negate="positive" in losses,
                fault=fault,
                lesions=place.lesions,
            )
            for each_side in (SIDES if contradicted else [side])
        )

    def _note_if_lookalike(self, result: CodedResult) -> None:
        if result.withdrawn or self._window.starts_after(result.when):
            return
        if fields := self._guesser.fields_it_may_be(result.reported, result.place):
            side = result.place.one_side(result.place.coded_sides)
            self._notes.lookalikes.append(Lookalike(result.origin, fields, side, result.when))
