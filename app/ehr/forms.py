"""A QuestionnaireResponse's answers as findings, matched by linkId."""

from collections.abc import Iterator

from app.ehr import shapes, terms, units
from app.ehr.codemap import CodeMap, look_up
from app.ehr.contents import Contents, Held, limit_depth
from app.ehr.dates import When, read_when
from app.ehr.findings import MODIFIED, NO_SIDE, Finding, concept_of, why_no_value, why_not_current
from app.ehr.notes import Notes, Reason, Source
from models.errors import Fault, InputError
from models.task import Task
from models.validation import unknown_names

_UNFINISHED = Reason("status", "Skipped: its status is not completed or amended.")
_OTHER_FORM = Reason("other_form", "Skipped: it does not answer this task's Questionnaire.", True)
_NOT_A_FIELD = Reason("not_a_field", "Skipped: an answer with questions under it is not a field.")
_OLD_FORM = Reason("old_form", "It is older than the age limit, so the answer may be out of date.")

Form = Held[shapes.QuestionnaireResponse]
Answers = dict[str, list[tuple[shapes.Answer, Source]]]


def task_answered(form: shapes.QuestionnaireResponse) -> str | None:
    """The task whose Questionnaire it names, if that is one of ours."""
    before, ours, task = form.get("questionnaire", "").partition(terms.questionnaire(""))
    return task.partition("|")[0] if ours and not before else None


def read_lone_form(form: Form, contents: Contents, task: Task, codes: CodeMap) -> list[Finding]:
    """A form that is sent to be scored needs no patient, date or side, as /predict needs none."""
    if task_answered(form.resource) not in (None, task.name):
        raise InputError([form.source.fault("wrong_task", "It answers another task's form.")])
    if skipped := _why_not_plain(form.resource):
        message = skipped.message.replace("Skipped", "It cannot be scored")
        raise InputError([form.source.fault(skipped.code, message)])
    when = read_when(form.resource.get("authored", contents.window.day.isoformat()))
    if when is None:
        raise InputError([form.source.fault("not_a_date", "Its `authored` is not a FHIR date.")])
    if when.first < contents.window.earliest:
        contents.notes.add(_OLD_FORM, form.source)
    return _findings(form, when, task, codes, contents.notes)


def read_forms(contents: Contents, task: Task, codes: CodeMap) -> Iterator[Finding]:
    """Forms that are part of a record are held to the same rules as its Observations."""
    notes = contents.notes
    for form in contents.forms:
        when = read_when(form.resource.get("authored"))
        other = "questionnaire" in form.resource and task_answered(form.resource) != task.name
        if skipped := (
            (_OTHER_FORM if other else None)
            or _why_not_plain(form.resource)
            or why_not_current(form.resource, when, contents.window)
        ):
            notes.add(skipped, form.source)
            continue
        assert when
        for finding in _findings(form, when, task, codes, notes):
            if finding.side or finding.field.name == task.age_field:
                yield finding
            else:
                notes.add(NO_SIDE, finding.source, field=finding.field.name)


def _why_not_plain(form: shapes.QuestionnaireResponse) -> Reason | None:
    if form.get("status") not in ("completed", "amended"):
        return _UNFINISHED
    return MODIFIED if shapes.is_modified(form) else None


def _findings(form: Form, when: When, task: Task, codes: CodeMap, notes: Notes) -> list[Finding]:
    fields = {field.name: field for field in task.inputs}
    known = (*fields, terms.SIDE_LINK_ID)
    answers: Answers = {}
    _collect(form.resource.get("item", []), form.source, known, answers, notes)
    # As in /predict: a misspelt field that was passed over would be imputed.
    if unknown := unknown_names(answers, known):
        raise InputError(form.source.fault(fault.code, f"linkId {fault}") for fault in unknown)
    side = _side(answers.pop(terms.SIDE_LINK_ID, []), codes)
    findings = []
    for name, given in answers.items():
        field = fields[name]
        for answer, source in given:
            if skipped := why_no_value(answer):
                notes.add(skipped, source, field=name, side=side)
            else:
                own_side = None if name == task.age_field else side
                findings.append(Finding(field, own_side, when, source, answer, units.ucum(field)))
    return findings


def _collect(
    items: list[shapes.Item], parent: Source, known: tuple[str, ...], into: Answers, notes: Notes
) -> None:
    limit_depth(parent.path, ".item[")
    for at, item in enumerate(items):
        source, link_id = parent.part(f"item[{at}]"), item.get("linkId", "")
        if shapes.is_modified(item):
            notes.add(MODIFIED, source)
            continue
        _collect(item.get("item", []), source, known, into, notes)
        for position, answer in enumerate(item.get("answer", [])):
            place = source.part(f"answer[{position}]")
            if shapes.is_modified(answer):
                notes.add(MODIFIED, place)
                continue
            _collect(answer.get("item", []), place, known, into, notes)
            if link_id in known or "item" not in answer:
                into.setdefault(link_id, []).append((answer, place))
            else:
                notes.add(_NOT_A_FIELD, place)


def _side(answers: list[tuple[shapes.Answer, Source]], codes: CodeMap) -> str | None:
    sides: set[str] = set()
    for answer, source in answers:
        concept = concept_of(answer)
        coded = {site.side for site in look_up(codes.sites, concept.get("coding", []))}
        sides |= coded or {concept.get("text", "").strip().lower()}
        if len(sides) > 1 or not sides <= terms.SIDE_CODES.keys():
            raise InputError([_one_side(source)])
    return next(iter(sides), None)


def _one_side(source: Source) -> Fault:
    message = f"Answer {terms.SIDE_LINK_ID} with either left or right. Send a form for each side."
    return source.fault("conflicting_sides", message)
