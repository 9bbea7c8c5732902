"""Observations and their components as findings, or as notes that say why not."""

from collections.abc import Iterator

from app.ehr import shapes, terms
from app.ehr.codemap import CodeMap, Meaning, Site, look_up
from app.ehr.contents import Contents, Held, effective
from app.ehr.dates import When
from app.ehr.findings import MODIFIED, NO_SIDE, Finding, why_no_value, why_not_current
from app.ehr.notes import Reason, Source
from app.ehr.sites import Sites, sides_in_words
from models.task import Task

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

Coded = tuple[shapes.Component, Source, list[Meaning]]


class ObservationReader:
    def __init__(self, contents: Contents, task: Task, codes: CodeMap) -> None:
        self.sites = Sites(contents, codes)
        self._contents, self._notes = contents, contents.notes
        self._task, self._codes = task, codes
        self._fields = {field.name: field for field in task.inputs}
        own = {name: Meaning(field=name, loss="negative") for name in self._fields}
        self._meanings = codes.codes | {terms.code_system(task.name): own}
        self._wanted = {
            code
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
                yield part, source, meanings
            elif known:
                reason = _OTHER_FIELD if meanings else _TURNED_OFF
                self._notes.add(reason, source, field=known[0].field)
            else:
                near = any(coding.get("code", "").strip() in self._wanted for coding in codings)
                self._notes.add(_NEAR_MISS if near else _UNMAPPED, source)

    def _read(self, held: Held[shapes.Observation], parts: list[Coded]) -> Iterator[Finding]:
        observation, when = held.resource, effective(held.resource)
        skipped = _why_not_plain(observation) or why_not_current(
            observation, when, self._contents.window
        )
        if skipped:
            for _, source, meanings in parts:
                self._notes.add(skipped, source, field=meanings[0].field, side=meanings[0].side)
            return
        assert when
        body_site = observation.get("bodySite", {})
        contained = self.sites.contained_in(observation, held.source.path)
        sites = self.sites.coded(body_site) | self.sites.linked(body_site, contained)
        sites |= self.sites.linked(observation, contained)
        worded = sides_in_words(body_site)
        for coded in parts:
            own = sites if coded[0] is observation else self.sites.linked(coded[0], contained)
            yield from self._findings(coded, when, sites | own, worded)

    def _findings(
        self, coded: Coded, when: When, sites: set[Site], worded: set[str]
    ) -> Iterator[Finding]:
        part, source, meanings = coded
        field = next(self._fields[m.field] for m in meanings if m.field in self._fields)
        sides = {site.side for site in sites} | {m.side for m in meanings if m.side}
        signed = field.name in self._codes.signed_fields
        losses = {meaning.loss for meaning in meanings if meaning.loss and signed}
        bare_units = {meaning.unit for meaning in meanings if meaning.unit}
        is_age = field.name == self._task.age_field
        if skipped := (
            why_no_value(part)
            or (_UNSIGNED if signed and not losses else None)
            or (None if sides or is_age else NO_SIDE)
        ):
            side = next(iter(sides)) if len(sides) == 1 else None
            self._notes.add(skipped, source, field=field.name, side=side)
            return
        fault = None
        organ = self._codes.organs[self._task.name]
        if max(len({m.field for m in meanings}), len(losses), len(bare_units)) > 1:
            fault = source.fault("conflicting_codes", "Its codes mean different measurements.")
        elif not is_age and (
            len(sides) > 1
            or (worded and not sides <= worded)
            or any(site.organ not in (None, organ) for site in sites)
        ):
            message = f"Its code and body site do not agree on which {organ} {field.name} is of."
            fault, sides = source.fault("conflicting_sides", message), {"right", "left"}
        bare_unit, negate = next(iter(bare_units), None), "positive" in losses
        for side in [None] if is_age else sides:
            yield Finding(field, side, when, source, part, bare_unit, negate, fault)


def _why_not_plain(observation: shapes.Observation) -> Reason | None:
    if observation.get("status") not in _FINISHED:
        return _UNFINISHED
    if shapes.is_modified(observation):
        return MODIFIED
    return _FOCUS if "focus" in observation else None
