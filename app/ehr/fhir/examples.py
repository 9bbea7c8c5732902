"""Makes up requests for the API docs. They are dated today, so that they are within the limit."""

from app.ehr.chart.dates import today
from app.ehr.fhir import terms
from app.ehr.fhir.terms import Json

_DICOM = "http://dicom.nema.org/resources/ontology/DCM"
_MADE_UP = {"tag": [terms.MADE_UP]}
_SUBJECT = {"reference": "Patient/made-up"}
_RIGHT_EYE = {
    "iop": ("79892-6", 24, "mm[Hg]"),
    "md": ("111632-6", -7.5, "dB"),
    "psd": ("111636-7", 8.2, "dB"),
    "cct": ("79825-6", 531, "um"),
}
_LEFT_BREAST = "80248007"
_SPICULATED_MASS = {"birads": ("111005", "397145000"), "margin": ("111037", "129742005")}
_POSITIVE = "10828004"

PATIENT: Json = {
    "resourceType": "Patient",
    "id": "made-up",
    "meta": _MADE_UP,
    "gender": "female",
    "birthDate": "1958-04-12",
}


def _concept(system: str, code: str) -> Json:
    return {"coding": [{"system": system, "code": code}]}


def _observation(id_: str, code: Json, **content: Json) -> Json:
    return {
        "resourceType": "Observation",
        "id": id_,
        "status": "final",
        "code": code,
        "subject": _SUBJECT,
        "effectiveDateTime": today().isoformat(),
        **content,
    }


def bundle(kind: str = "collection") -> Json:
    """An eye and a breast, so that one example suits whichever task or service is chosen."""
    resources = [PATIENT] if kind == "collection" else []
    for name, (code, value, unit) in _RIGHT_EYE.items():
        quantity = {"value": value, "system": terms.UCUM, "code": unit}
        resources.append(
            _observation(f"{name}-right", _concept(terms.LOINC, code), valueQuantity=quantity)
        )
    for name, (code, meaning) in _SPICULATED_MASS.items():
        resources.append(
            _observation(
                f"{name}-left",
                _concept(_DICOM, code),
                bodySite=_concept(terms.SNOMED, _LEFT_BREAST),
                valueCodeableConcept=_concept(terms.SNOMED, meaning),
            )
        )
    pathology: dict[str, tuple[str, Json]] = {
        "size": ("21889-1", {"valueQuantity": {"value": 24, "system": terms.UCUM, "code": "mm"}}),
        "nodes": ("21893-3", {"valueInteger": 2}),
        "er": ("85337-4", {"valueCodeableConcept": _concept(terms.SNOMED, _POSITIVE)}),
    }
    for name, (code, result) in pathology.items():
        site = _concept(terms.SNOMED, _LEFT_BREAST)
        resources.append(
            _observation(f"{name}-left", _concept(terms.LOINC, code), bodySite=site, **result)
        )
    return {"resourceType": "Bundle", "type": kind, "entry": [{"resource": r} for r in resources]}


def form() -> Json:
    answers: dict[str, Json] = {
        terms.SIDE_LINK_ID: {"valueString": "right"},
        "md": {"valueDecimal": -7.5},
        "ght": {"valueCoding": terms.own_coding("glaucoma", "outside-limits")},
        "rnfl_sit_mean": {"valueDecimal": 68},
    }
    return {
        "resourceType": "QuestionnaireResponse",
        "meta": _MADE_UP,
        "questionnaire": terms.questionnaire("glaucoma"),
        "status": "completed",
        "subject": _SUBJECT,
        "item": [{"linkId": name, "answer": [answer]} for name, answer in answers.items()],
    }
