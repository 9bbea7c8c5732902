"""Made-up requests, for the API docs. They are dated today, so that they are within the limit."""

from app.ehr.chart.dates import today
from app.ehr.fhir import terms
from app.ehr.fhir.terms import Json

_PATIENT = {"resourceType": "Patient", "id": "made-up", "birthDate": "1958-04-12"}
_SUBJECT = {"reference": "Patient/made-up"}
_RIGHT_EYE = {
    "iop": ("79892-6", 24, "mm[Hg]"),
    "md": ("111632-6", -7.5, "dB"),
    "psd": ("111636-7", 8.2, "dB"),
    "cct": ("79825-6", 531, "um"),
}


def _bundle(kind: str, resources: list[Json]) -> Json:
    return {"resourceType": "Bundle", "type": kind, "entry": [{"resource": r} for r in resources]}


def _observations() -> list[Json]:
    return [
        {
            "resourceType": "Observation",
            "id": f"{name}-right",
            "status": "final",
            "code": {"coding": [{"system": "http://loinc.org", "code": code}]},
            "subject": _SUBJECT,
            "effectiveDateTime": today().isoformat(),
            "valueQuantity": {"value": value, "system": terms.UCUM, "code": unit},
        }
        for name, (code, value, unit) in _RIGHT_EYE.items()
    ]


def bundle() -> Json:
    return _bundle("collection", [_PATIENT, *_observations()])


def form() -> Json:
    answers: dict[str, Json] = {
        terms.SIDE_LINK_ID: {"valueString": "right"},
        "md": {"valueDecimal": -7.5},
        "ght": {"valueCoding": terms.own_coding("glaucoma", "outside-limits")},
        "rnfl_sit_mean": {"valueDecimal": 68},
    }
    return {
        "resourceType": "QuestionnaireResponse",
        "questionnaire": terms.questionnaire("glaucoma"),
        "status": "completed",
        "subject": _SUBJECT,
        "item": [{"linkId": name, "answer": [answer]} for name, answer in answers.items()],
    }


def hook() -> Json:
    return {
        "hook": "patient-view",
        "hookInstance": "6c1f0a52-7d0e-4b8a-9a57-0d3c5e2f7b11",
        "context": {"userId": "Practitioner/made-up", "patientId": _PATIENT["id"]},
        "prefetch": {"patient": _PATIENT, "observations": _bundle("searchset", _observations())},
    }


def feedback() -> Json:
    item = {
        "card": "0194f3c2-6b1e-7c55-9d0a-3e1f5b7a8c42",
        "outcome": "overridden",
        "overrideReason": {"userComment": "The field test was unreliable."},
        "outcomeTimestamp": f"{today()}T09:30:00Z",
    }
    return {"feedback": [item]}
