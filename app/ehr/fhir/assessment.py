"""Writes answers as a Bundle of RiskAssessments."""

from datetime import UTC, datetime, timedelta
from html import escape
from uuid import uuid4

from app.ehr.chart import units
from app.ehr.chart.answers import SideAnswer, in_words, percent
from app.ehr.chart.cases import SideCase
from app.ehr.chart.chart import Chart
from app.ehr.chart.codemap import CANONICAL
from app.ehr.fhir import terms
from app.ehr.fhir.outcome import outcome
from app.ehr.fhir.terms import Json
from models.notice import NOTICE
from models.tasks.field import Field
from models.tasks.task import MONTHS_IN_A_DAY, Task

_EXTENSIONS = f"{CANONICAL}/StructureDefinition"


def assessments(chart: Chart, subject: Json, answers: list[SideAnswer]) -> Json:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    resources = [_assessment(chart, subject, side, now) for side in answers]
    if chart.notes:
        resources.append(outcome(chart.notes) | {"id": str(uuid4())})
    return {
        "resourceType": "Bundle",
        "type": "collection",
        "timestamp": now,
        "entry": [{"fullUrl": f"urn:uuid:{it['id']}", "resource": it} for it in resources],
    }


def _assessment(chart: Chart, subject: Json, side: SideAnswer, now: str) -> Json:
    task, case, answer = side.task, side.case, side.answer
    predictions = [_prediction(side, name) for name in side.classes]
    warnings = [f"Needs review ({flag['code']}): {in_words(flag)}" for flag in side.flags("case")]
    standing = [f"About this model ({f['code']}): {in_words(f)}" for f in side.flags("model")]
    standing += side.caveats
    predictions[0]["rationale"] = " ".join([*warnings, side.verdict, *standing])
    remarks = [
        side.verdict,
        *standing,
        *(f"Not measured, so imputed. {text}" for text in side.imputed),
        *(note.text() for note in chart.notes_on(case)),
        NOTICE,
    ]
    model = {
        "system": f"{CANONICAL}/model",
        "version": answer["model_version"],
        "code": answer["model"],
    }
    return {
        "resourceType": "RiskAssessment",
        "id": answer["id"],
        "text": _narrative([*warnings, predictions[0]["outcome"]["text"], *remarks]),
        "extension": _extensions(side),
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{answer['id']}"}],
        "status": "final",
        "method": {"coding": [model], "text": side.model_name},
        "code": {"text": task.title or task.name},
        "subject": subject,
        "occurrenceDateTime": now,
        "basis": _basis(case),
        "prediction": predictions,
        "note": [{"text": text} for text in [*warnings, *remarks]],
    }


def _prediction(side: SideAnswer, name: str) -> Json:
    task, probability = side.task, side.answer["probabilities"][name]
    what = ", ".join(filter(None, [side.estimated(name), side.case.label]))
    return {
        "outcome": {
            "coding": [terms.own_coding(task.name, name)],
            # Also in words, since some receivers take probabilityDecimal for a fraction.
            "text": f"Estimated {what}: {percent(probability)}",
        },
        "probabilityDecimal": 100 * probability,
        **_period(task, side.case),
    }


def _period(task: Task, case: SideCase) -> Json:
    """From the day of the case to the horizon. `whenRange` would be read as the patient's age."""
    if not (task.horizon_months and case.examined):
        return {}
    end = case.examined + timedelta(days=round(task.horizon_months / MONTHS_IN_A_DAY))
    return {"whenPeriod": {"start": case.examined.isoformat(), "end": end.isoformat()}}


def _basis(case: SideCase) -> list[Json]:
    origins = {origin.name: origin for used in case.used.values() for origin in used.origins}
    return [
        {"reference": origin.reference} if origin.reference else {"display": origin.name}
        for origin in origins.values()
    ]


def _narrative(lines: list[str]) -> Json:
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
    div = f'<div xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</div>'
    return {"status": "extensions", "div": div}


def _extensions(side: SideAnswer) -> list[Json]:
    task, case, answer = side.task, side.case, side.answer
    by_name: list[tuple[str, Json]] = [
        ("class", {"valueCoding": terms.own_coding(task.name, answer["class"])})
    ]
    if "threshold" in answer:
        by_name.append(("threshold-percent", {"valueDecimal": 100 * answer["threshold"]}))
    if case.side:
        coding = {"system": terms.SNOMED, "code": terms.SIDE_CODES[case.side]}
        by_name.append(("side", {"valueCoding": coding}))
    for flag in answer["review"]:
        code, message = {"valueCode": flag["code"]}, {"valueString": flag["message"]}
        about = {"valueCode": flag["about"]}
        by_name.append(("review", _parts(code=code, message=message, about=about)))
    for field in task.fields:
        if field.name in answer["imputed"]:
            value = _value(task, field, answer["imputed"][field.name])
            by_name.append(("imputed", _parts(field={"valueCode": field.name}, value=value)))
    return [{"url": f"{_EXTENSIONS}/{name}", **content} for name, content in by_name]


def _parts(**parts: Json) -> Json:
    return {"extension": [{"url": name, **value} for name, value in parts.items()]}


def _value(task: Task, field: Field, value: float | str) -> Json:
    if isinstance(value, str):
        return {"valueCoding": terms.own_coding(task.name, value)}
    if not field.unit:
        return {"valueDecimal": value}
    coded = {"system": terms.UCUM, "code": units.ucum(field)} if units.is_ucum(field) else {}
    return {"valueQuantity": {"value": value, "unit": field.unit, **coded}}
