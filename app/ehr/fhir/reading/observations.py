"""Observations and their components as findings, or as notes that say why not."""

from collections.abc import Iterator
from typing import NamedTuple

from app.ehr.chart.codemap import CodeMap, Meaning, look_up
from app.ehr.chart.findings import MODIFIED, NO_SIDE, Finding, why_no_value, why_not_current
from app.ehr.chart.notes import Reason, Skip, Source
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, Held, effective
from app.ehr.fhir.reading.sites import Place, Sites, in_words
from models.tasks.task import Task

_FINISHED = ("final", "amended", "corrected")
_UNMAPPED = Reason("unmapped_code", "Skipped: its code is not in the code map.", True)
_NEAR_MISS = Reason(
    "near_miss", "Skipped: its code is like one in the code map, but its system or spacing differs."
)
_OTHER_FIELD = Reason("other_field", "Skipped: this task has no such field.", True)
_TURNED_OFF = Reason("turned_off", "Skipped: the site's code map turns its code off.", True)
_UNFINISHED = Reason("status", "Skipped: its status is not final, amended or corrected.")
_FOCUS = Reason("focus", "Skipped: it has a focus, so it may not be about the patient.")
_UNSIGNED = Reason(
    "sign_unknown",
    "Skipped: devices differ on whether loss is negative or positive. It is used once the "
    "site's code map states `loss` for its code.",
)


class Coded(NamedTuple):
    part: shapes.Component
    source: Source
    meanings: list[Meaning]
    skipped: Reason | None = None


class ObservationReader:
    def __init__(self, contents: Contents, task: Task, codes: CodeMap) -> None:
        self.sites = Sites(contents, codes)
        self._contents, self._notes = contents, contents.notes
        self._task, self._codes = task, codes
        self._fields = {field.name: field for field in task.inputs}
        own = {name: Meaning(field=name, loss="negative") for name in self._fields}
        self._meanings = codes.codes | {terms.code_system(task.name): own}
        self._bearing = codes.bearing_on(task)
        self._wanted = {
            code: meaning
            for meanings in self._meanings.values()
            for code, meaning in meanings.items()
            if meaning.field in self._fields
        }

    def findings(self) -> Iterator[Finding]:
        for held in self._contents.observations:
            if parts := list(self._wanted_parts(held)):
                yield from self._read(held, parts)

    def _wanted_parts(self, held: Held[shapes.Observation]) -> Iterator[Coded]:
        components = held.resource.get("component", [])
        parts: list[tuple[shapes.Component, Source]] = [(held.resource, held.source)]
        parts += [(it, held.source.part(f"component[{at}]")) for at, it in enumerate(components)]
        if components and not any(key.startswith(("value", "data")) for key in held.resource):
            del parts[0]  # A panel's own code only names the panel.
        for part, source in parts:
            codings = part.get("code", {}).get("coding", [])
            known = look_up(self._meanings, codings)
            meanings = [meaning for meaning in known if meaning.use]
            if any(meaning.field in self._fields for meaning in meanings):
                yield Coded(part, source, meanings)
            elif related := [meaning for meaning in meanings if meaning.field in self._bearing]:
                yield Coded(part, source, related, _OTHER_FIELD)
            elif known:
                reason = _OTHER_FIELD if meanings else _TURNED_OFF
                self._notes.add(reason, source, field=known[0].field)
            elif near := self._wanted.keys() & {it.get("code", "").strip() for it in codings}:
                yield Coded(part, source, [self._wanted[code] for code in sorted(near)], _NEAR_MISS)
            else:
                self._notes.add(_UNMAPPED, source)

    def _read(self, held: Held[shapes.Observation], parts: list[Coded]) -> Iterator[Finding]:
        observation, sites = held.resource, self.sites
        body_site = observation.get("bodySite", {})
        contained = sites.contained_in(observation, held.source.path)
        shared = sites.named(body_site).joined(sites.linked(body_site, contained))
        shared = shared.joined(sites.linked(observation, contained))
        if parts[0].part is not observation:  # A panel's name speaks for all of its components.
            shared = shared.joined(in_words(observation.get("code", {})))
        for coded in parts:
            place = shared.joined(sites.linked(coded.part, contained))
            place = place.joined(in_words(coded.part.get("code", {})))
            yield from self._findings(observation, coded, place)

    def _findings(
        self, observation: shapes.Observation, coded: Coded, place: Place
    ) -> Iterator[Finding]:
        part, source, meanings, skipped = coded
        when, window = effective(observation), self._contents.window
        name = next((m.field for m in meanings if m.field in self._fields), meanings[0].field)
        sides = {site.side for site in place.sites} | {m.side for m in meanings if m.side}
        one_side = len(sides) == 1 and place.worded <= sides
        signed = name in self._codes.signed_fields
        losses = {meaning.loss for meaning in meanings if meaning.loss and signed}
        bare_units = {meaning.unit for meaning in meanings if meaning.unit}
        is_age = name == self._task.age_field
        if skipped := (
            skipped
            or _why_not_plain(observation)
            or why_not_current(observation, when, window)
            or why_no_value(part)
            or (_UNSIGNED if signed and not losses else None)
            or (None if sides or is_age else NO_SIDE)
        ):
            side = next(iter(sides)) if one_side and not is_age else None
            old = window.starts_after(when)
            skip = Skip(skipped, source, name, side, when, old, place.structures)
            self._notes.skip(skip, observation.get("status"))
            return
        assert when
        fault = None
        organ = self._codes.organs[self._task.name]
        if max(len({m.field for m in meanings}), len(losses), len(bare_units)) > 1:
            fault = source.fault("conflicting_codes", "Its codes mean different measurements.")
        elif not is_age and (
            not one_side or any(site.organ not in (None, organ) for site in place.sites)
        ):
            message = f"Its codes, body site and text do not agree on which {organ} {name} is of."
            fault, sides = source.fault("conflicting_sides", message), {"right", "left"}
        field, negate = self._fields[name], "positive" in losses
        unit = next(iter(bare_units), None)
        for side in [None] if is_age else sides:
            yield Finding(field, side, when, source, part, unit, negate, fault, place.structures)


def _why_not_plain(observation: shapes.Observation) -> Reason | None:
    if observation.get("status") not in _FINISHED:
        return _UNFINISHED
    if shapes.is_modified(observation):
        return MODIFIED
    return _FOCUS if "focus" in observation else None
