"""Writes what the service publishes of itself: each task's form and codes, and its abilities."""

from importlib.metadata import version

from app.ehr.chart import units
from app.ehr.chart.codemap import CANONICAL, own_system
from app.ehr.chart.dates import today
from app.ehr.fhir import terms
from app.ehr.fhir.terms import Json
from models.notice import NOTICE
from models.tasks.field import Field
from models.tasks.task import Task

_OPERATION = f"{CANONICAL}/OperationDefinition/predict"
_PREDICT = (
    "Scores each eye or breast in a Bundle of one patient's Observations, or a "
    "QuestionnaireResponse. probabilityDecimal is a percentage."
)


def task_name(resource_id: str) -> str:
    return resource_id.replace(".", "_")


def _head(kind: str, url: str, task: Task) -> Json:
    return {
        "resourceType": kind,
        "id": task.name.replace("_", "."),  # An id has no underscore, and a task's name no point.
        "url": url,
        "name": f"Clinfer_{task.name.replace('-', '_')}",
        "title": task.title or task.name,
        "status": "active",
    }


def questionnaire(task: Task, of_a_lesion: bool = False) -> Json:
    groups: dict[str, list[Json]] = {}
    for field in task.inputs:
        items = groups.setdefault(field.group or "Fields", [])
        items += [_question(task, field), *_subcategory(task, field)]
    sides = [
        {"valueCoding": {"system": terms.SNOMED, "code": code, "display": side.title()}}
        for side, code in terms.SIDE_CODES.items()
    ]
    lesion = {"linkId": terms.LESION_LINK_ID, "text": "Which lesion, if the side has several"}
    return _head("Questionnaire", terms.questionnaire(task.name), task) | {
        "subjectType": ["Patient"],
        "description": f"{task.description} {NOTICE}".strip(),
        "item": [
            {"linkId": terms.SIDE_LINK_ID, "text": "Side", "type": "choice", "answerOption": sides},
            *([lesion | {"type": "string"}] if of_a_lesion else []),
            *(
                {"linkId": f"group-{number}", "text": name, "type": "group", "item": items}
                for number, (name, items) in enumerate(groups.items(), 1)
            ),
        ],
    }


def _question(task: Task, field: Field) -> Json:
    unit = f" ({field.unit})" if field.unit else ""
    item = {
        "linkId": field.name,
        "code": [terms.own_coding(task.name, field.name)],
        "text": f"{field.label or field.name}{unit}. {field.help}".strip(),
    }
    if field.categories:
        return item | _choice(task, field)
    whole = field.whole and all(abs(limit) < 2**31 for limit in field.limits)
    extensions: list[Json] = [
        {"url": f"{terms.HL7_EXTENSIONS}/{name}"}
        | ({"valueInteger": int(limit)} if whole else {"valueDecimal": limit})
        for name, limit in zip(("minValue", "maxValue"), field.limits, strict=True)
    ]
    if units.is_ucum(field):
        coding = {"system": terms.UCUM, "code": units.ucum(field)}
        url = f"{terms.HL7_EXTENSIONS}/questionnaire-unit"
        extensions.append({"url": url, "valueCoding": coding})
    return {"extension": extensions, **item, "type": "integer" if whole else "decimal"}


def _subcategory(task: Task, field: Field) -> list[Json]:
    if field.categories or not field.qualified:
        return []
    link_id, text = terms.subcategory_link_id(field.name), f"{field.label}: subcategory, if any"
    return [{"linkId": link_id, "text": text, **_choice(task, field)}]


def _choice(task: Task, field: Field) -> Json:
    codings = [terms.own_coding(task.name, name) for name in (*field.categories, *field.qualified)]
    options = [{"valueCoding": coding | {"display": coding["code"]}} for coding in codings]
    return {"type": "choice", "answerOption": options}


def code_system(task: Task) -> Json:
    meanings: dict[str, list[str]] = {}
    for field in task.inputs:
        unit = f", in {field.unit}" if field.unit else ""
        meanings.setdefault(field.name, []).append(f"Field: {field.label}{unit}. {field.help}")
        for category in (*field.categories, *field.qualified):
            meanings.setdefault(terms.as_code(category), []).append(f"A value of {field.name}.")
    for name in task.classes:
        meanings.setdefault(terms.as_code(name), []).append("A class that can be predicted.")
    return _head("CodeSystem", own_system(task.name), task) | {
        "description": "The task's fields, for Observation.code, with their values and classes.",
        "caseSensitive": True,
        "content": "complete",
        "concept": [
            {"code": code, "definition": " ".join(texts).strip()}
            for code, texts in meanings.items()
        ],
    }


def operation_definition() -> Json:
    parameters = [
        ("input", "in", 1, "Resource", "A Bundle or a QuestionnaireResponse."),
        ("task", "in", 0, "code", "Needed unless a QuestionnaireResponse names its form."),
        ("model", "in", 0, "code", "By default, the task's own."),
        ("as_of", "in", 0, "date", "The day to assess. By default, today."),
        ("return", "out", 1, "Bundle", "A RiskAssessment for each side, then what was skipped."),
    ]
    return {
        "resourceType": "OperationDefinition",
        "id": "predict",
        "url": _OPERATION,
        "name": "Predict",
        "status": "active",
        "kind": "operation",
        "description": _PREDICT,
        "affectsState": True,  # It writes to the audit trail, so it is never a GET.
        "code": "predict",
        "resource": ["RiskAssessment"],
        "system": False,
        "type": True,
        "instance": False,
        "parameter": [
            {"name": name, "use": use, "min": least, "max": "1", "documentation": text, "type": of}
            for name, use, least, of, text in parameters
        ],
    }


def capability_statement(public_url: str | None) -> Json:
    readable = ("Questionnaire", "CodeSystem", "OperationDefinition")
    predict = {"name": "predict", "definition": _OPERATION, "documentation": _PREDICT}
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": today().isoformat(),
        "kind": "instance",
        "software": {"name": "clinfer", "version": version("clinfer")},
        "implementation": {"description": NOTICE}
        | ({"url": f"{public_url}/fhir"} if public_url else {}),
        "fhirVersion": "4.0.1",
        "format": ["json", terms.MEDIA_TYPE],
        "rest": [
            {
                "mode": "server",
                "security": {"description": "An API key, as `Authorization: Bearer KEY`."},
                "resource": [
                    {"type": "RiskAssessment", "operation": [predict]},
                    *({"type": kind, "interaction": [{"code": "read"}]} for kind in readable),
                ],
            }
        ],
    }
