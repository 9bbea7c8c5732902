"""What clinicians did with cards, kept in the audit trail."""

from typing import Annotated, Any, Literal

import orjson
from pydantic import Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from app import limits
from app.audit.entry import Entry, follow_up
from app.core.service import Call, Service
from app.ehr.chart.dates import read_when
from app.ehr.fhir.reading.shapes import Many, checked
from app.ehr.fhir.terms import Json
from app.http.problems import Refusal
from models.errors import Fault, InputError, TooLargeError


class Item(TypedDict):
    card: Annotated[str, Field(min_length=1, max_length=limits.MAX_REFERENCE_LENGTH)]
    outcome: Literal["accepted", "overridden"]
    outcomeTimestamp: str


class Feedback(TypedDict):
    feedback: Many[Item]


async def store_feedback(service: Service, call: Call, sent: Any) -> Json:
    """Every item is stored as it was sent, and is tied only to a card that is the sender's own."""
    if not service.trail.enabled:
        message = "The audit trail is off, so feedback cannot be kept."
        raise Refusal.because(409, "audit_off", message)
    items = _items(sent)
    route = call.route.removesuffix("/feedback")
    cards: dict[str, Json] = {}
    for card in {item["card"] for item in items}:
        record = await service.trail.get(card, call.caller)
        cards[card] = record if record and record["route"] == route else {}
    entries = [_entry(call, whole, cards[whole["card"]]) for whole in sent["feedback"]]
    await service.record(entries, {})
    unmatched = [at for at, item in enumerate(items) if not cards[item["card"]]]
    return {"stored": len(entries), "unmatched": unmatched}


def _items(sent: object) -> list[Item]:
    items = checked(Feedback, sent, "")["feedback"]
    if len(items) > limits.MAX_FEEDBACK_ITEMS:
        message = f"Send at most {limits.MAX_FEEDBACK_ITEMS:,} at once."
        raise TooLargeError([Fault("feedback", "too_many_items", message)])
    faults = [
        Fault(f"feedback[{at}].outcomeTimestamp", "not_a_date", "Send an ISO 8601 time.")
        for at, item in enumerate(items)
        if read_when(item["outcomeTimestamp"]) is None
    ]
    if faults:
        raise InputError(faults)
    return items


def _entry(call: Call, item: Json, prediction: Json) -> Entry:
    result = orjson.dumps({"prediction": prediction.get("id"), "outcome": item["outcome"]})
    as_sent = to_json(item, inf_nan_mode="strings")  # orjson refuses very long integers.
    return follow_up(
        "feedback",
        call.caller,
        call.route,
        prediction,
        input=as_sent,
        result=result,
        user=call.user,
    )
