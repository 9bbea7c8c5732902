"""Answers as a Bundle of RiskAssessments."""

from datetime import UTC, datetime
from html import escape
from uuid import uuid4

from app.ehr.chart import units, wording
from app.ehr.chart.cases import SideCase
from app.ehr.fhir import terms
from app.ehr.fhir.outcome import outcome
from app.ehr.fhir.reading.record import Record
from app.ehr.fhir.terms import Json
from models.answers.documents import Answer
from models.notice import NOTICE
from models.tasks.field import Field
from models.tasks.task import Task

_EXTENSIONS = f"{terms.CANONICAL}/StructureDefinition"


def assessments(task: Task, record: Record, answered: list[tuple[SideCase, Answer]]) -> Json:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    resources = [_assessment(task, record, case, answer, now) for case, answer in answered]
    if record.notes:
        resources.append(outcome(record.notes) | {"id": str(uuid4())})
    return {
        "resourceType": "Bundle",
        "type": "collection",
        "timestamp": now,
        "entry": [{"fullUrl": f"urn:uuid:{it['id']}", "resource": it} for it in resources],
    }


def _assessment(task: Task, record: Record, case: SideCase, answer: Answer, now: str) -> Json:
    predictions = [
        _prediction(task, case, name, answer["probabilities"][name])
        for name in wording.classes_in_order(task, answer)
    ]
    flags = [f"Needs review ({it['code']}): {it['message']}" for it in wording.flags(case, answer)]
    verdict = wording.verdict(task, answer)
    predictions[0]["rationale"] = " ".join([*flags, verdict])
    remarks = [
        verdict,
        *(f"Not measured, so imputed. {text}" for text in wording.imputed(task, answer)),
        *(note.text() for note in record.notes_on(case)),
        NOTICE,
    ]
    model = {
        "system": f"{terms.CANONICAL}/model",
        "version": answer["model_version"],
        "code": answer["model"],
    }
    return {
        "resourceType": "RiskAssessment",
        "id": answer["id"],
        "text": _narrative([*flags, predictions[0]["outcome"]["text"], *remarks]),
        "extension": _extensions(task, case, answer),
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{answer['id']}"}],
        "status": "final",
        "method": {"coding": [model], "text": wording.model_name(answer)},
        "code": {"text": task.title or task.name},
        "subject": record.subject,
        "occurrenceDateTime": now,
        "basis": _basis(case),
        "prediction": predictions,
        "note": [{"text": text} for text in [*flags, *remarks]],
    }


def _prediction(task: Task, case: SideCase, name: str, probability: float) -> Json:
    what = ", ".join(filter(None, [wording.spaced(name), case.label]))
    return {
        "outcome": {
            "coding": [terms.own_coding(task.name, name)],
            # Also in words, since some receivers take probabilityDecimal for a fraction.
            "text": f"Estimated probability of {what}: {wording.percent(probability)}",
        },
        "probabilityDecimal": 100 * probability,
    }


def _basis(case: SideCase) -> list[Json]:
    sources = {source.name: source for used in case.used.values() for source in used.sources}
    return [
        {"reference": source.reference} if source.reference else {"display": source.name}
        for source in sources.values()
    ]


def _narrative(lines: list[str]) -> Json:
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
    div = f'<div xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</div>'
    return {"status": "extensions", "div": div}


def _extensions(task: Task, case: SideCase, answer: Answer) -> list[Json]:
    found: list[tuple[str, Json]] = [
        ("class", {"valueCoding": terms.own_coding(task.name, answer["class"])})
    ]
    if "threshold" in answer:
        found.append(("threshold-percent", {"valueDecimal": 100 * answer["threshold"]}))
    if case.side:
        side = {"system": terms.SNOMED, "code": terms.SIDE_CODES[case.side]}
        found.append(("side", {"valueCoding": side}))
    for flag in wording.flags(case, answer):
        code, message = {"valueCode": flag["code"]}, {"valueString": flag["message"]}
        found.append(("review", _parts(code=code, message=message)))
    for field in task.fields:
        if field.name in answer["imputed"]:
            value = _value(task, field, answer["imputed"][field.name])
            found.append(("imputed", _parts(field={"valueCode": field.name}, value=value)))
    return [{"url": f"{_EXTENSIONS}/{name}", **content} for name, content in found]


def _parts(**parts: Json) -> Json:
    return {"extension": [{"url": name, **value} for name, value in parts.items()]}


def _value(task: Task, field: Field, value: float | str) -> Json:
    if isinstance(value, str):
        return {"valueCoding": terms.own_coding(task.name, value)}
    if not field.unit:
        return {"valueDecimal": value}
    coded = {"system": terms.UCUM, "code": units.ucum(field)} if units.is_ucum(field) else {}
    return {"valueQuantity": {"value": value, "unit": field.unit, **coded}}
