"""Made-up FHIR resources, and calls that send them."""

from datetime import timedelta

from app.ehr.chart.dates import today

LOINC, SNOMED, UCUM = "http://loinc.org", "http://snomed.info/sct", "http://unitsofmeasure.org"
DCM, LOCAL = "http://dicom.nema.org/resources/ontology/DCM", "urn:x:local"
OWN = "http://clinfer.invalid/fhir"
PREDICT = "/fhir/RiskAssessment/$predict"
BODY_SITE = "http://hl7.org/fhir/StructureDefinition/bodySite"
SITES = {
    "right eye": "1290043002",
    "left eye": "1290041000",
    "right breast": "73056007",
    "left breast": "80248007",
    "right": "24028007",
    "left": "7771000",
}
# By field: the unit, and the LOINC codes for the right eye and the left.
EYE_CODES = {
    "iop": ("mm[Hg]", "79892-6", "79893-4"),
    "md": ("dB", "111632-6", "111631-8"),
    "psd": ("dB", "111636-7", "111635-9"),
    "cct": ("um", "79825-6", "79826-4"),
    "rnfl_average": ("um", "86301-9", "86290-4"),
    "rnfl_superior": ("um", "86276-3", "86277-1"),
    "rnfl_inferior": ("um", "86283-9", "86288-8"),
    "rnfl_temporal": ("um", "86273-0", "86278-9"),
}
AGE = 66


def days_ago(days):
    return (today() - timedelta(days)).isoformat()


def concept(system, code):
    return {"coding": [{"system": system, "code": code}]}


def site(name):
    return concept(SNOMED, SITES[name])


def quantity(value, code, **more):
    return {"value": value, "system": UCUM, "code": code, **more}


def without_nones(**keys):
    return {key: value for key, value in keys.items() if value is not None}


def patient(**changes):
    usual = {"resourceType": "Patient", "id": "p1", "birthDate": days_ago(int(AGE * 365.25) + 200)}
    return without_nones(**usual | changes)


def observation(code, **changes):
    usual = {
        "resourceType": "Observation",
        "status": "final",
        "code": code,
        "subject": {"reference": "Patient/p1"},
        "effectiveDateTime": days_ago(10),
    }
    return without_nones(**usual | changes)


def eye(field, value, side="right", **changes):
    unit, *codes = EYE_CODES[field]
    usual = {"id": f"{field}-{side}".replace("_", "-"), "valueQuantity": quantity(value, unit)}
    return observation(concept(LOINC, codes[side == "left"]), **usual | changes)


def own(task, field, where, **changes):
    code = concept(f"{OWN}/CodeSystem/{task}", field)
    return observation(code, **{"id": field.replace("_", "-"), "bodySite": site(where)} | changes)


def mass(field, code, side="left", **changes):
    coded = {"valueCodeableConcept": concept(SNOMED, code)}
    return own("mammographic-mass", field, f"{side} breast", **coded | changes)


def field_test(side="right"):
    """Enough to score one eye."""
    return [eye("md", -7.5, side), eye("psd", 8.2, side)]


def normal_eye(side="right", **changes):
    quadrants = {"rnfl_superior": 125, "rnfl_inferior": 130, "rnfl_temporal": 75}
    values = {"iop": 14, "md": -0.5, "psd": 1.5} | quadrants
    return [eye(field, value, side, **changes) for field, value in values.items()]


def warning(code, **changes):
    issue = {"severity": "warning", "code": code} | changes
    return {"resourceType": "OperationOutcome", "issue": [issue]}


def bundle(*resources, **changes):
    entries = [it if "resource" in it else {"resource": it} for it in resources]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries} | changes


def form(answers, **changes):
    def answer(value):
        if isinstance(value, dict):
            return value
        return {"valueString" if isinstance(value, str) else "valueDecimal": value}

    usual = {
        "resourceType": "QuestionnaireResponse",
        "status": "completed",
        "subject": {"reference": "Patient/p1"},
        "item": [{"linkId": name, "answer": [answer(value)]} for name, value in answers.items()],
    }
    return without_nones(**usual | changes)


def hook(*observations, **prefetch):
    found = bundle(*observations, type="searchset")
    return {
        "hook": "patient-view",
        "hookInstance": "0b0c3d1e-52a4-4c0e-8d55-7a1f9e6b2c33",
        "context": {"userId": "Practitioner/u1", "patientId": "p1"},
        "prefetch": {"patient": patient(), "observations": found} | prefetch,
    }


def pointing_to(reference):
    return {"extension": [{"url": BODY_SITE, "valueReference": {"reference": reference}}]}


def structure(side, **changes):
    qualified = {"locationQualifier": [site(side)], "patient": {"reference": "Patient/p1"}}
    return {"resourceType": "BodyStructure", "id": "s"} | qualified | changes


def cards(server, request, service="/cds-services/glaucoma"):
    response = server.client.post(service, json=request)
    assert response.status_code == 200, response.text
    for card in response.json()["cards"]:
        assert all(card.values())
        assert len(card["summary"]) < 140
        assert not card["summary"].endswith("…")
    return response.json()["cards"]


class Reply:
    """What $predict said."""

    def __init__(self, client, sent, task="glaucoma", **query):
        self.client = client
        self.response = client.post(PREDICT, json=sent, params=without_nones(task=task, **query))
        assert self.response.headers["content-type"] == "application/fhir+json"
        self.status, self.body = self.response.status_code, self.response.json()
        resources = [e["resource"] for e in self.body.get("entry", [])] or [self.body]
        self.assessments = [r for r in resources if r["resourceType"] == "RiskAssessment"]
        self.issues = [issue for resource in resources for issue in resource.get("issue", [])]

    def codes(self, *severities):
        return [
            issue["details"]["coding"][0]["code"]
            for issue in self.issues
            if not severities or issue["severity"] in severities
        ]

    @property
    def refusal(self):
        assert self.status == 422, self.body
        return self.codes("error")

    @property
    def records(self):
        assert self.status == 200, self.body
        return [self.client.get(f"/predictions/{a['id']}").json() for a in self.assessments]

    @property
    def inputs(self):
        """By side, what the model was given, as the audit trail has it."""
        records = self.records
        return {
            next((s for s in ("left", "right") if s in (r["reference"] or "")), None): r["input"]
            for r in records
        }
