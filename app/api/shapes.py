"""The keys of each JSON request. Parsing checks them, and the OpenAPI document describes them."""

from dataclasses import dataclass
from typing import Any

from app import limits
from models.errors import Fault
from models.tasks.names import KnownNames

_JSON_TYPES = {str: "string", bool: "boolean", dict: "object", list: "array"}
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

    def schema(self) -> dict[str, Any]:
        kind = _JSON_TYPES[self.kind]
        schema = {"type": kind if self.required else [kind, "null"]}
        limit = {"maxLength": self.max_length} if self.max_length else {}
        return schema | {"description": self.description} | limit


class RequestShape:
    """A JSON object that has these keys and no others."""

    def __init__(self, *keys: RequestKey) -> None:
        self.keys = keys
        self.names = dict.fromkeys(key.name for key in keys).keys()

    def faults(self, sent: Any, known_names: KnownNames | None = None) -> list[Fault]:
        """Pass one `known_names` for all of a batch, so that it suggests each name once."""
        if type(sent) is not dict:
            return [_NOT_AN_OBJECT]
        faults = []
        if not sent.keys() <= self.names:
            faults += (known_names or KnownNames(self.names)).faults(sent)
        for key in self.keys:
            value: Any = sent.get(key.name)
            if type(value) is key.kind:
                if key.max_length and len(value) > key.max_length:
                    message = f"Send at most {key.max_length} characters."
                    faults.append(Fault(key.name, "too_long", message))
            elif key.required or value is not None:
                code = "wrong_type" if key.name in sent else "missing"
                faults.append(Fault(key.name, code, f"Send {key.wanted}."))
        return faults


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
)
PREDICTION = RequestShape(_TASK, _MODEL, *CASE.keys, _EXPLAIN)
BATCH = RequestShape(_TASK, _MODEL, _CASES)
