"""Reads a request's resources as one patient's chart, for one task."""

from dataclasses import dataclass

from app.ehr.chart.cases import Birth
from app.ehr.chart.chart import Chart, ChartPatient, build_chart
from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import read_when
from app.ehr.chart.notes import Notes, Reason
from app.ehr.chart.results import ResultSorter
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, Held
from app.ehr.fhir.reading.forms import read_forms, read_lone_form
from app.ehr.fhir.reading.observations import read_observations
from app.ehr.fhir.reading.panels import note_unsent_members
from app.ehr.fhir.reading.searches import doubtful_gaps, refuse_gaps
from app.ehr.fhir.reading.subjects import UNIDENTIFIED, Subject
from models.errors import Fault, InputError
from models.store.model import Model

_SEXES = ("female", "male", "other")
_NO_BIRTH = Reason("no_birth_date", "Its birth date is missing, unreadable or modified.")
_ROUGH_BIRTH = Reason("rough_birth_date", "Its birth date has no day, so age may be a year out.")
_NOT_THE_SUBJECT = Reason("no_subject", "Skipped: the form does not name it as its subject.")
_NO_RECORD_NUMBER = Reason(
    "no_record_number",
    "The patient has no single identifier in the site's system, so this answer cannot be found "
    "by their record number.",
)


@dataclass(frozen=True)
class SiteRules:
    """What a site has set about reading its records."""

    codes: CodeMap
    max_age_months: int
    patient_system: str | None


@dataclass(slots=True)
class FhirChart:
    chart: Chart
    subject: terms.Json
    """The patient, as a reference."""
    lacks_a_structure: bool


def read_chart(
    contents: Contents, model: Model, rules: SiteRules, expected: str | None = None
) -> FhirChart:
    """`expected` is the reference of the patient whom the resources must be about."""
    task, codes, notes = model.task, rules.codes, contents.notes
    refuse_gaps(contents.gaps, task, codes, contents.window)
    notes.withheld += doubtful_gaps(contents.gaps, task, codes, contents.window)
    subject: Subject | None = Subject(contents, expected)
    lone_form = len(contents.forms) == 1 and not contents.observations and expected is None
    lacks_a_structure = False
    if lone_form:
        findings = read_lone_form(contents.forms[0], contents, task, codes)
        if subject and subject.patient and not contents.forms[0].of_the_patient:
            notes.add(_NOT_THE_SUBJECT, subject.patient.origin)
            subject = None
    else:
        findings = list(read_forms(contents, task, codes))
    if contents.observations:
        _require_coded(task.name, codes)
        sorter = ResultSorter(task, codes, contents.window, notes)
        for result in read_observations(contents, codes):
            sorter.add(result)
        findings += sorter.findings
        lacks_a_structure = sorter.lacks_a_site
    if task.name in codes.organs and not lone_form:
        note_unsent_members(contents, task, codes)
    reference = subject.as_reference() if subject else UNIDENTIFIED
    patient = subject.patient if subject else None
    sex = patient.resource.get("gender") if patient else None
    person = ChartPatient(
        name=reference.get("reference") or reference.get("identifier", {}).get("value"),
        id=_patient_id(subject, rules.patient_system, notes) if subject else None,
        birth=_birth(patient, notes) if patient and task.age_field else None,
        sex=sex if sex in _SEXES else None,
        made_up=_is_made_up(contents),
    )
    chart = build_chart(person, findings, notes, model, codes, needs_side=not lone_form)
    return FhirChart(chart, reference, lacks_a_structure)


def _require_coded(task: str, codes: CodeMap) -> None:
    if task not in codes.organs:
        message = (
            f"Observations are read only for {', '.join(codes.organs)}. For this task, send a "
            f"QuestionnaireResponse to the form at /fhir/Questionnaire/{task}."
        )
        raise InputError([Fault("task", "task_not_coded", message)])


def _is_made_up(contents: Contents) -> bool:
    metas = [held.resource.get("meta", {}) for held in contents.patients]
    metas += [held.resource.get("meta", {}) for held in contents.forms]
    return any(terms.MADE_UP in meta.get("tag", []) for meta in metas)


def _patient_id(subject: Subject, system: str | None, notes: Notes) -> str | None:
    """With no record number, the trail still needs a name by which to find and erase them."""
    if system and (number := subject.record_number(system)):
        return number
    if system:
        notes.add(_NO_RECORD_NUMBER)
    return subject.qualified_id()


def _birth(patient: Held[shapes.Patient], notes: Notes) -> Birth | None:
    modified = shapes.is_modified(patient.resource)
    when = None if modified else read_when(patient.resource.get("birthDate"))
    if when is None or when.first != when.last:
        notes.add(_ROUGH_BIRTH if when else _NO_BIRTH, patient.origin)
    return when and Birth(when, patient.origin)
