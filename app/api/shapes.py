"""The keys of each JSON request. Parsing checks them, and the OpenAPI document describes them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from app import limits
from app.http.json_body import parse_json
from models.errors import Fault, InputError
from models.identity import MAX_GROUPS, MAX_LABEL_LENGTH, MAX_PATIENT_LENGTH
from models.tasks.names import KnownNames

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    dict: "object",
    list: "array",
    int: "integer",
    float: "number",
}
_NOT_AN_OBJECT = Fault(None, "wrong_type", "Send a JSON object.")


@dataclass(frozen=True)
class RequestKey:
    name: str
    kind: type[Any]
    wanted: str
    """Finishes the sentence "Send ..."."""
    description: str
    required: bool = False
    """Otherwise it may be left out, or null."""
    max_length: int | None = None
    """Of a string."""
    more_schema: dict[str, Any] = field(default_factory=dict)
    """What else OpenAPI should say of it. Whoever reads the value checks this."""

    def schema(self) -> dict[str, Any]:
        kind = _JSON_TYPES[self.kind]
        schema = {"type": kind if self.required else [kind, "null"]}
        limit = {"maxLength": self.max_length} if self.max_length else {}
        return schema | {"description": self.description} | limit | self.more_schema


class RequestShape:
    """A JSON object that has these keys and no others."""

    def __init__(self, *keys: RequestKey) -> None:
        self.keys = keys
        self._by_name = {key.name: key for key in keys}
        self.names = self._by_name.keys()
        self._kinds = {key.name: key.kind for key in keys if not key.max_length}
        self._required = dict.fromkeys(key.name for key in keys if key.required).keys()

    def schema(self, **added: dict[str, Any]) -> dict[str, Any]:
        """`added` has more for a key's schema, or a $ref to take its place."""
        properties = {}
        for key in self.keys:
            more = added.get(key.name, {})
            properties[key.name] = more if "$ref" in more else key.schema() | more
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": list(self._required)} if self._required else {})

    def as_request_body(self, **added: dict[str, Any]) -> dict[str, Any]:
        """A route's `openapi_extra`."""
        content = {"application/json": {"schema": self.schema(**added)}}
        return {"requestBody": {"required": True, "content": content}}

    def parse(self, body: bytes) -> dict[str, Any]:
        """Refuses a body of any other shape."""
        sent: dict[str, Any] = parse_json(body)
        if faults := self.faults(sent):
            raise InputError(faults)
        return sent

    def faults(self, sent: Any, known_names: KnownNames | None = None) -> list[Fault]:
        """Pass one `known_names` for all of a batch, so that it suggests each name once."""
        if type(sent) is not dict:
            return [_NOT_AN_OBJECT]
        faults: list[Fault] = []
        unsettled = []  # Most values are settled by their type alone.
        for name, given in sent.items():
            if type(given) is not self._kinds.get(name):
                unsettled.append(name)
        if not unsettled and sent.keys() >= self._required:
            return faults
        if sent.keys() <= self.names and sent.keys() >= self._required:
            keys: Iterable[RequestKey] = map(self._by_name.__getitem__, unsettled)
        else:
            faults += (known_names or KnownNames(self.names)).faults(sent)
            keys = self.keys
        for key in keys:
            value: Any = sent.get(key.name)
            if type(value) is key.kind:
                if key.max_length and len(value) > key.max_length:
                    message = f"Send at most {key.max_length} characters."
                    faults.append(Fault(key.name, "too_long", message))
            elif key.kind is float and type(value) is int:
                continue
            elif key.required or value is not None:
                code = "wrong_type" if key.name in sent else "missing"
                faults.append(Fault(key.name, code, f"Send {key.wanted}."))
        return faults


def _optional_text(name: str, description: str, **more_schema: Any) -> RequestKey:
    return RequestKey(name, str, "a string, or leave it out", description, more_schema=more_schema)


_TASK = RequestKey("task", str, "the name of a task", "What to diagnose.", required=True)
_MODEL = RequestKey(
    "model", str, "the name of a model, or leave it out", "By default, the task's default model."
)
_EXPLAIN = RequestKey("explain", bool, "true or false", "True adds `explanation` to the answer.")
_CASES = RequestKey(
    "cases",
    list,
    "a list of objects, each with features",
    "Answered in this order.",
    required=True,
)

CASE = RequestShape(
    RequestKey(
        "reference",
        str,
        "your own id as a string, or leave it out",
        "Your own id for the case. It is returned, and kept in the audit trail.",
        max_length=limits.MAX_REFERENCE_LENGTH,
    ),
    RequestKey(
        "features",
        dict,
        "an object with a value for each field",
        "A value for each field that was measured.",
        required=True,
    ),
    _optional_text(
        "patient",
        "The site's id for the person, such as a record number. Records are searched, given "
        "outcomes and erased by it.",
        maxLength=MAX_PATIENT_LENGTH,
    ),
    _optional_text("side", "The eye or breast.", enum=["left", "right", None]),
    _optional_text("lesion", "Tells two masses of one side apart.", maxLength=MAX_LABEL_LENGTH),
    _optional_text("date", "The day of the examination. By default, today.", format="date"),
    RequestKey(
        "groups",
        dict,
        'labels by name, as in {"sex": "female"}',
        "A few labels for reports, such as sex or clinic. Stored, never scored.",
        more_schema={
            "additionalProperties": {"type": "string", "maxLength": MAX_LABEL_LENGTH},
            "maxProperties": MAX_GROUPS,
        },
    ),
    RequestKey(
        "example", bool, "true or false", "True marks a made-up case, which no report counts."
    ),
)
PREDICTION = RequestShape(_TASK, _MODEL, *CASE.keys, _EXPLAIN)
BATCH = RequestShape(_TASK, _MODEL, _CASES)
SEARCH = RequestShape(
    _optional_text("patient", "Only this patient's.", maxLength=MAX_PATIENT_LENGTH),
    _optional_text("reference", "Only those with exactly this reference."),
    _optional_text("task", "Only this task's."),
    _optional_text("since", "Answered from this time on: ISO 8601, in UTC if it has no offset."),
    _optional_text("until", "Answered up to, and not including, this time."),
    RequestKey(
        "limit",
        int,
        "a whole number, or leave it out",
        f"The most results on a page. By default, {limits.SEARCH_PAGE}.",
        more_schema={"minimum": 1, "maximum": limits.MAX_SEARCH_PAGE},
    ),
    _optional_text("cursor", "The `next` of the page before."),
)
OUTCOME = RequestShape(
    _optional_text("label", "The class that the case turned out to have."),
    _optional_text("prediction", "The id of any answer to the case. Or else give `patient`."),
    _optional_text(
        "patient",
        "The outcome goes to this patient's latest case on or before its date.",
        maxLength=MAX_PATIENT_LENGTH,
    ),
    _optional_text("side", "As the case had it.", enum=["left", "right", None]),
    _optional_text("lesion", "As the case had it.", maxLength=MAX_LABEL_LENGTH),
    _optional_text("date", "The day of the outcome. By default, today.", format="date"),
    RequestKey(
        "months",
        float,
        "a number, or leave it out",
        "To the first event, or to the last follow-up without one. A task with a horizon needs it.",
    ),
    RequestKey("withdraw", bool, "true or false", "True, with no label, takes an outcome back."),
)
OUTCOMES = RequestShape(
    RequestKey("task", str, "the name of a task", "Whose cases they are about.", required=True),
    RequestKey(
        "outcomes",
        list,
        "a list of objects, each with a label",
        "Of several for one case, the last counts.",
        required=True,
    ),
)
ACKNOWLEDGEMENT = RequestShape(
    RequestKey("alarm", str, "an alarm's id", "Its `id` in the report.", required=True)
)
