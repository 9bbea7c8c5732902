"""Keeps what clinicians did with cards in the audit trail, and finds their overrides there."""

from typing import Annotated, Any, Literal

import orjson
from pydantic import Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from app import limits
from app.audit.entry import Entry, follow_up
from app.audit.records import Filter
from app.audit.trail import Trail
from app.core.service import Call, Service
from app.ehr.cds.topics import topic_of_record
from app.ehr.chart.chart import Chart
from app.ehr.chart.dates import read_when
from app.ehr.fhir.reading.shapes import Many, checked
from app.ehr.fhir.terms import Json
from app.http.problems import Refusal
from models.errors import Fault, InputError, TooLargeError
from models.identity import read_identity

UNSCORED_CARD = "unscored_card"
"""The kind of record that a "Not scored" card leaves. Any other card leaves a prediction."""

_MOST_REMEMBERED = 1000  # Of one patient and task.


class FeedbackItem(TypedDict):
    card: Annotated[str, Field(min_length=1, max_length=limits.MAX_REFERENCE_LENGTH)]
    outcome: Literal["accepted", "overridden"]
    outcomeTimestamp: str


class Feedback(TypedDict):
    feedback: Many[FeedbackItem]


async def store_feedback(service: Service, call: Call, sent: Any) -> Json:
    """Every item is stored as it was sent, and is tied only to a card that is the sender's own."""
    if not service.trail.enabled:
        message = "The audit trail is off, so feedback cannot be kept."
        raise Refusal.because(409, "audit_off", message)
    items = _items(sent)
    route = call.route.removesuffix("/feedback")
    cards: dict[str, Json] = {}
    for card in {item["card"] for item in items}:
        record = await _card_record(service.trail, card, call.caller)
        cards[card] = record if record and record["route"] == route else {}
    entries = [_entry(call, whole, cards[whole["card"]]) for whole in sent["feedback"]]
    await service.record(entries, {})
    unmatched = [at for at, item in enumerate(items) if not cards[item["card"]]]
    return {"stored": len(entries), "unmatched": unmatched}


async def overridden_topics(trail: Trail, call: Call, task: str, chart: Chart) -> set[str]:
    """Those that this clinician overrode for this patient, through any worker or replica."""
    patient = read_identity({"patient": chart.person.id})[0].patient
    if not (patient and call.user):
        return set()
    wanted = Filter(kind="feedback", patient=patient, task=task, caller=call.caller)
    return {
        record["result"].get("topic")
        for record in await trail.search(wanted, _MOST_REMEMBERED) or []
        if record["user"] == call.user and record["result"]["outcome"] == "overridden"
    }


async def _card_record(trail: Trail, uuid: str, caller: str) -> Json | None:
    return await trail.get(uuid, caller) or await trail.get(uuid, caller, kind=UNSCORED_CARD)


def _items(sent: object) -> list[FeedbackItem]:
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


def _entry(call: Call, item: Json, card: Json) -> Entry:
    """The feedback is the clinician's to whom the card was shown: an item names nobody."""
    prediction = card["id"] if card.get("kind") == "prediction" else None
    topic = topic_of_record(card) if card else None
    return follow_up(
        "feedback",
        call.caller,
        call.route,
        card | {"id": prediction},
        input=to_json(item, inf_nan_mode="strings"),  # orjson refuses very long integers.
        result=orjson.dumps({"prediction": prediction, "outcome": item["outcome"], "topic": topic}),
        user=card.get("user"),
    )
