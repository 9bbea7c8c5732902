"""A patient's record, read for one task: a case for each side, and notes on what was left out."""

from dataclasses import dataclass

from app import limits
from app.core.service import Call, Case, Service
from app.ehr.chart.cases import Birth, CaseBuilder, SideCase
from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import read_when
from app.ehr.chart.findings import Finding
from app.ehr.chart.notes import Note, Notes, Reason, Source
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents
from app.ehr.fhir.reading.forms import read_forms, read_lone_form
from app.ehr.fhir.reading.observations import ObservationReader
from app.ehr.fhir.reading.subjects import UNIDENTIFIED, Subject, names_a_patient
from models.answers.documents import Answer, Refused
from models.errors import Fault, InputError
from models.store.model import Model

_NO_BIRTH = Reason("no_birth_date", "Its birth date is missing, unreadable or modified.")
_ROUGH_BIRTH = Reason("rough_birth_date", "Its birth date has no day, so age may be a year out.")
_NOT_THE_SUBJECT = Reason("no_subject", "Skipped: the form does not name it as its subject.")
_DIFFERENT_DAYS = Reason(
    "different_days", "The values are from different days. Check that they belong together."
)


@dataclass(slots=True)
class Record:
    subject: terms.Json
    cases: list[SideCase]
    notes: list[Note]
    lacks_a_structure: bool

    def notes_on(self, case: SideCase) -> list[Note]:
        """Those that a clinician who reads this side's answer should see."""
        flagged = {(skip.reason, skip.field) for skip in case.skipped}
        return [
            note
            for note in self.notes
            if note.side in (None, case.side)
            and (not note.reason.routine or (note.reason, note.field) in flagged)
        ]


def read_record(
    contents: Contents, model: Model, codes: CodeMap, patient: str | None = None
) -> Record:
    """`patient` is the reference of the one whom the record must be about."""
    task, notes = model.task, contents.notes
    subject = Subject(contents, patient)
    reference, held_patient, lacks_a_structure = subject.as_reference(), subject.patient, False
    lone_form = len(contents.forms) == 1 and not contents.observations and patient is None
    if lone_form:
        findings = read_lone_form(contents.forms[0], contents, task, codes)
        if held_patient and not names_a_patient(contents.forms[0].resource):
            notes.add(_NOT_THE_SUBJECT, held_patient.source)
            reference, held_patient = UNIDENTIFIED, None
    else:
        findings = list(read_forms(contents, task, codes))
        if contents.observations:
            _require_coded(task.name, codes)
            reader = ObservationReader(contents, task, codes)
            findings += reader.findings()
            lacks_a_structure = reader.sites.lacks_a_structure
    birth = None
    if held_patient and task.age_field:
        birth = _birth(held_patient.resource, held_patient.source, notes)
    skips = [skip for skip in notes.skips if skip.field != task.age_field]
    offered = {finding.side for finding in findings} | {skip.side for skip in skips}
    sides: list[str | None] = [side for side in terms.SIDE_CODES if side in offered]
    if not sides and (lone_form or skips):
        sides = [None]
    cases = [_case(side, findings, birth, model, codes, notes) for side in sides]
    return Record(reference, cases, notes.listed(), lacks_a_structure)


def _require_coded(task: str, codes: CodeMap) -> None:
    if task not in codes.organs:
        message = (
            f"Observations are read only for {', '.join(codes.organs)}. For this task, send a "
            f"QuestionnaireResponse to the form at /fhir/Questionnaire/{task}."
        )
        raise InputError([Fault("task", "task_not_coded", message)])


def _birth(patient: shapes.Patient, source: Source, notes: Notes) -> Birth | None:
    when = None if shapes.is_modified(patient) else read_when(patient.get("birthDate"))
    if when is None or when.first != when.last:
        notes.add(_ROUGH_BIRTH if when else _NO_BIRTH, source)
    return when and Birth(when, source)


def _case(
    side: str | None,
    findings: list[Finding],
    birth: Birth | None,
    model: Model,
    codes: CodeMap,
    notes: Notes,
) -> SideCase:
    label = f"{side} {codes.organs.get(model.task.name, 'side')}" if side else ""
    own = [finding for finding in findings if finding.side in (side, None)]
    case = CaseBuilder(SideCase(side, label), model, codes, notes).build(own, birth)
    if case.too_few and side:
        notes.add(Reason(case.too_few.code, f"The {label} is not scored. {case.too_few.message}"))
    elif len({used.when.first for used in case.used.values()}) > 1:
        notes.add(_DIFFERENT_DAYS, side=side)
    return case


async def score(
    service: Service, call: Call, model: Model, record: Record, explain: bool = False
) -> list[tuple[SideCase, Answer]]:
    """The answer for each side that can be scored, once it is in the audit trail."""
    sound = [case for case in record.cases if case.sound]
    results = await service.predict(
        model, [Case(call, case.features, _reference(record, case), explain) for case in sound]
    )
    answered = []
    for case, result in zip(sound, results, strict=True):
        if isinstance(result, Refused):
            raise InputError(result.faults)
        answered.append((case, result.answer))
    return answered


def _reference(record: Record, case: SideCase) -> str | None:
    """What the audit trail is searched by: "Patient/123 left eye"."""
    patient = record.subject.get("reference") or record.subject.get("identifier", {}).get("value")
    return f"{patient or ''} {case.label}".strip()[-limits.MAX_REFERENCE_LENGTH :] or None
