"""Finds the panels and reports that list results which were not sent with them."""

from collections.abc import Iterator

from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import When
from app.ehr.chart.findings import why_not_current
from app.ehr.chart.lookalikes import FieldGuesser
from app.ehr.chart.notes import ReadFrom, Reason, Skip
from app.ehr.chart.places import Place, coded_place, worded_place
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, split_reference
from app.ehr.fhir.reading.values import WITHDRAWN, codes_of, effective, texts_of
from models.tasks.task import Task

_NOT_SENT = Reason("members_not_sent", "It lists results that were not sent with it.")


def note_unsent_members(contents: Contents, task: Task, codes: CodeMap) -> None:
    """A member could be any field, so it casts doubt on each that has no value of its day."""
    guesser = FieldGuesser(task, codes)
    fields = [name for name in task.field_names if name != task.age_field]
    for origin, when, place, is_described in _incomplete_panels(contents, codes):
        if is_described and not guesser.is_of_the_organ(place):
            continue
        side = place.one_side(place.coded_sides)
        contents.notes.add(_NOT_SENT, origin, side=side)
        contents.notes.skips += [
            Skip(_NOT_SENT, origin, name, side, when, bears_on=name) for name in fields
        ]


def _incomplete_panels(
    contents: Contents, codes: CodeMap
) -> Iterator[tuple[ReadFrom, When | None, Place, bool]]:
    """Each with whether a word or a site says what it examined. A bare code does not."""
    panels = [held for held in contents.observations if "hasMember" in held.resource]
    if not (panels := [*panels, *contents.reports]):
        return
    sent = {held.origin.name for held in contents.observations}
    sent |= {split_reference(held.url)[1] for held in contents.observations if held.url}
    for held in panels:
        panel, when = held.resource, effective(held.resource)
        inside = {f"#{part.get('id')}" for part in panel.get("contained", [])}
        unsent = [
            member
            for member in panel.get("hasMember", [])
            if (name := split_reference(member.get("reference", ""))[1]) not in sent
            and name not in inside
        ]
        may_be_current = when is None or not why_not_current(when, contents.window)
        if unsent and may_be_current and panel.get("status") not in WITHDRAWN:
            name_of_panel, site = panel.get("code", {}), panel.get("bodySite", {})
            words = [*_words(name_of_panel), *(member.get("display", "") for member in unsent)]
            place = coded_place(codes_of(site), codes).joined(
                worded_place(*words, *texts_of(name_of_panel), *texts_of(site))
            )
            yield held.origin, when, place, bool(site) or any(words)


def _words(concept: shapes.PlainConcept) -> list[str]:
    return [concept.get("text", ""), *(it.get("display", "") for it in concept.get("coding", []))]
