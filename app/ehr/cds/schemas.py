"""Outlines CDS Hooks' messages for OpenAPI, and makes up a request of each kind."""

from app.ehr.chart.dates import today
from app.ehr.fhir import examples
from app.ehr.fhir.schemas import EXAMPLE_ID, TEXT, list_of, object_of, one_of, text_like
from app.ehr.fhir.terms import Json

_TEMPLATES = {
    "type": "object",
    "examples": [{"patient": "Patient/{{context.patientId}}"}],
}
SERVICES = object_of(
    services=list_of(
        object_of(
            hook=one_of("patient-view"),
            id=text_like("glaucoma"),
            description=text_like("Does this eye have glaucoma?"),
            prefetch=_TEMPLATES,
        )
    )
)
HOOK = object_of(
    {"prefetch": {"type": ["object", "null"], "description": "By the keys that discovery gives."}},
    hook=one_of("patient-view"),
    hookInstance=TEXT,
    context=object_of(
        {"userId": TEXT | {"description": "The clinician, whose overrides are remembered."}},
        patientId=TEXT,
    ),
)
_CARD = object_of(
    {"uuid": text_like(EXAMPLE_ID) | {"description": "By this, feedback names the card."}},
    summary=text_like("Right eye: estimated probability of glaucoma is 86%") | {"maxLength": 139},
    indicator=one_of("warning", "info"),
    detail=text_like("**Values used**\n\n- Mean deviation (MD): -7.5 dB"),
    source=object_of(
        label=text_like("clinfer: Glaucoma"),
        topic=object_of(code=text_like("GlaucomaRight5c0e41d7a9b3f6281e7d")),
    ),
    overrideReasons=list_of(
        object_of(code=text_like("known"), display=text_like("Already known, or being managed"))
    ),
)
CARDS = object_of(cards=list_of(_CARD))
FEEDBACK = object_of(
    feedback=list_of(
        object_of(
            card=TEXT,
            outcome=one_of("accepted", "overridden"),
            outcomeTimestamp=TEXT | {"format": "date-time"},
        )
    )
)
RECEIPT = object_of(
    stored={"type": "integer", "examples": [1]},
    unmatched=list_of({"type": "integer"})
    | {"description": "The positions of those that name no card which this service gave you."},
)


def example_hook() -> Json:
    return {
        "hook": "patient-view",
        "hookInstance": "6c1f0a52-7d0e-4b8a-9a57-0d3c5e2f7b11",
        "context": {"userId": "Practitioner/made-up", "patientId": examples.PATIENT["id"]},
        "prefetch": {
            "patient": examples.PATIENT,
            "observations": examples.bundle("searchset"),
            "components": None,
        },
    }


def example_feedback() -> Json:
    item = {
        "card": EXAMPLE_ID,
        "outcome": "overridden",
        "overrideReason": {"userComment": "The field test was unreliable."},
        "outcomeTimestamp": f"{today()}T09:30:00Z",
    }
    return {"feedback": [item]}
