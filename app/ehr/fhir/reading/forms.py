"""Reads a QuestionnaireResponse's answers as findings, matched by linkId."""

from collections.abc import Iterator
from typing import NamedTuple

from app.ehr.chart import units
from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import When, read_when
from app.ehr.chart.findings import NO_SIDE, Finding, why_not_current
from app.ehr.chart.notes import ReadFrom, Reason, Skip
from app.ehr.chart.places import Lesion, coded_place, worded_place
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, Held, limit_depth
from app.ehr.fhir.reading.values import (
    MODIFIED,
    NO_SUBJECT,
    WITHDRAWN,
    codes_of,
    concept_of,
    reported_value,
    texts_of,
)
from models.errors import Fault, InputError
from models.tasks.field import Field
from models.tasks.names import KnownNames
from models.tasks.task import Task

_UNFINISHED = Reason("status", "Skipped: its status is not completed or amended.")
_OTHER_FORM = Reason("other_form", "Skipped: it does not answer this task's Questionnaire.", True)
_NOT_A_FIELD = Reason("not_a_field", "Skipped: an answer with questions under it is not a field.")
_OLD_FORM = Reason("old_form", "It is older than the age limit, so the answer may be out of date.")

Form = Held[shapes.QuestionnaireResponse]


class Given(NamedTuple):
    link_id: str
    answer: shapes.FormAnswer
    origin: ReadFrom
    skipped: Reason | None


def task_answered(form: shapes.QuestionnaireResponse) -> str | None:
    """The task whose Questionnaire it names, if that is one of ours."""
    before, ours, task = form.get("questionnaire", "").partition(terms.questionnaire(""))
    return task.partition("|")[0] if ours and not before else None


def read_lone_form(form: Form, contents: Contents, task: Task, codes: CodeMap) -> list[Finding]:
    """A form that is sent to be scored needs no patient, date or side, as /predict needs none."""
    if task_answered(form.resource) not in (None, task.name):
        raise InputError([form.origin.fault("wrong_task", "It answers another task's form.")])
    if skipped := _why_not_plain(form.resource):
        message = skipped.message.replace("Skipped", "It cannot be scored")
        raise InputError([form.origin.fault(skipped.code, message)])
    when = read_when(form.resource.get("authored", contents.window.day.isoformat()))
    if when is None:
        raise InputError([form.origin.fault("not_a_date", "Its `authored` is not a FHIR date.")])
    if when.first < contents.window.earliest:
        contents.notes.add(_OLD_FORM, form.origin)
    return list(_findings(form, when, None, contents, task, codes, needs_side=False))


def read_forms(contents: Contents, task: Task, codes: CodeMap) -> Iterator[Finding]:
    """Forms that are part of a record are held to the same rules as its Observations."""
    for form in contents.forms:
        sent, when = form.resource, read_when(form.resource.get("authored"))
        if "questionnaire" in sent and task_answered(sent) != task.name:
            contents.notes.add(_OTHER_FORM, form.origin)
        else:
            skipped = _why_not_plain(sent) or (None if form.of_the_patient else NO_SUBJECT)
            skipped = skipped or why_not_current(when, contents.window)
            yield from _findings(form, when, skipped, contents, task, codes, needs_side=True)


def _why_not_plain(form: shapes.QuestionnaireResponse) -> Reason | None:
    if form.get("status") not in ("completed", "amended"):
        return _UNFINISHED
    return MODIFIED if shapes.is_modified(form) else None


def _findings(
    form: Form,
    when: When | None,
    skipped: Reason | None,
    contents: Contents,
    task: Task,
    codes: CodeMap,
    needs_side: bool,
) -> Iterator[Finding]:
    notes, fields = contents.notes, {field.name: field for field in task.inputs}
    subcategories = {terms.subcategory_link_id(f.name): f for f in task.inputs if f.qualified}
    known = (*fields, *subcategories, terms.SIDE_LINK_ID, terms.LESION_LINK_ID)
    answers = list(_answers(form.resource.get("item", []), form.origin, known, skipped))
    # As in /predict: a misspelt field that was passed over would be imputed.
    if unknown := KnownNames(known).faults({it.link_id: it for it in answers if not it.skipped}):
        raise InputError(form.origin.fault(fault.code, f"linkId {fault}") for fault in unknown)
    for link_id, field in subcategories.items():
        answers = _with_subcategory(answers, link_id, field, codes)
    side = _side([it for it in answers if it.link_id == terms.SIDE_LINK_ID], skipped, codes)
    lesions = _lesions([it for it in answers if it.link_id == terms.LESION_LINK_ID])
    withdrawn = form.resource.get("status") in WITHDRAWN
    old = contents.window.starts_after(when)
    for name, answer, origin, why in answers:
        if name not in fields:
            if why and why != skipped:
                notes.add(why, origin)
            continue
        is_age = name == task.age_field
        its_side = None if is_age else side
        value = reported_value(answer, codes)
        sideless = NO_SIDE if needs_side and not (side or is_age) else None
        if reason := why or value.unusable or sideless:
            notes.skip(Skip(reason, origin, name, its_side, when, old, lesions), withdrawn)
        else:
            assert when
            unit = units.ucum(fields[name])
            yield Finding(fields[name], its_side, when, origin, value, unit, lesions=lesions)
    if skipped and not any(it.link_id in fields for it in answers):
        notes.add(skipped, form.origin)


def _answers(
    items: list[shapes.FormItem], parent: ReadFrom, known: tuple[str, ...], skipped: Reason | None
) -> Iterator[Given]:
    """What is skipped is still read, to learn which fields it has newer results for."""
    limit_depth(parent.path, ".item[")
    for at, item in enumerate(items):
        origin, link_id = parent.part(f"item[{at}]"), item.get("linkId", "")
        of_item = skipped or (MODIFIED if shapes.is_modified(item) else None)
        yield from _answers(item.get("item", []), origin, known, of_item)
        for position, answer in enumerate(item.get("answer", [])):
            place = origin.part(f"answer[{position}]")
            why = of_item or (MODIFIED if shapes.is_modified(answer) else None)
            yield from _answers(answer.get("item", []), place, known, why)
            if link_id not in known and "item" in answer:
                why = why or _NOT_A_FIELD
            yield Given(link_id, answer, place, why)


def _with_subcategory(
    answers: list[Given], link_id: str, field: Field, codes: CodeMap
) -> list[Given]:
    """A 4B stands in for the 4 that it refines. Beside any other number, the two conflict."""
    finer = [it._replace(link_id=field.name) for it in answers if it.link_id == link_id]
    refined = set()
    for given in finer:
        plain, coded, _, unusable = reported_value(given.answer, codes)
        names = {code for _, code in coded} or {str(plain)}
        if not (given.skipped or unusable):
            refined |= {field.qualified[name].scored_as for name in names & field.qualified.keys()}
    return finer + [
        it
        for it in answers
        if it.link_id != link_id
        and not (it.link_id == field.name and reported_value(it.answer, codes).plain in refined)
    ]


def _side(answers: list[Given], form_skipped: Reason | None, codes: CodeMap) -> str | None:
    """A form that is skipped is never refused: if its side is unclear, it may be of either."""
    sides: set[str] = set()
    for _, answer, origin, why in answers:
        if why != form_skipped:
            continue
        concept = concept_of(answer)
        coded = coded_place(codes_of(concept), codes).coded_sides
        sides |= coded or {concept.get("text", "").strip().lower()}
        sides |= worded_place(*texts_of(concept)).worded_sides
        if len(sides) > 1 or not sides <= terms.SIDE_CODES.keys():
            if form_skipped:
                return None
            raise InputError([_one_side(origin)])
    return next(iter(sides), None)


def _lesions(answers: list[Given]) -> frozenset[Lesion]:
    sent = (it.answer.get("valueString", it.answer.get("valueInteger", "")) for it in answers)
    labels = (f"{label:.15g}" if isinstance(label, float) else str(label).strip() for label in sent)
    return frozenset(Lesion(label, label) for label in labels if label)


def _one_side(origin: ReadFrom) -> Fault:
    message = f"Answer {terms.SIDE_LINK_ID} with either left or right. Send a form for each side."
    return origin.fault("conflicting_sides", message)
