"""Request bodies to cases. Features are left to the task's own validation."""

from typing import Any

from app import limits
from app.core.service import Call, Case
from app.http.json_body import parse_json
from models.errors import Fault, InputError, TooLargeError
from models.store.catalog import Catalog
from models.store.model import Model
from models.tasks.names import KnownNames

_NONE = type(None)
_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "task": ((str,), "the name of a task"),
    "model": ((str, _NONE), "the name of a model, or leave it out"),
    "reference": ((str, _NONE), "your own id as a string, or leave it out"),
    "explain": ((bool, _NONE), "true or false"),
    "features": ((dict,), "an object with a value for each field"),
    "cases": ((list,), "a list of objects, each with features"),
}
_PREDICT, _BATCH, _CASE = (
    {key: _KINDS[key][0] for key in keys}
    for keys in (
        ("task", "model", "reference", "explain", "features"),
        ("task", "model", "cases"),
        ("reference", "features"),
    )
)
_NOT_AN_OBJECT = Fault(None, "wrong_type", "Send a JSON object.")


def read_prediction(catalog: Catalog, call: Call) -> tuple[Model, Case]:
    sent = parse_json(call.body)
    faults = _envelope_faults(sent, _PREDICT)
    model = _model(catalog, sent, faults)
    if faults or model is None:
        raise InputError(faults + (_feature_faults(model, [sent])[0] if model else []))
    return model, Case(call, sent["features"], sent.get("reference"), sent.get("explain") is True)


def read_batch(catalog: Catalog, call: Call) -> tuple[Model, list[Case], dict[int, list[Fault]]]:
    """The model, a case for each one sent, and the faults of those that are misshapen."""
    sent = parse_json(call.body)
    faults = _envelope_faults(sent, _BATCH)
    model = _model(catalog, sent, faults)
    if faults or model is None:
        raise InputError(faults)
    if len(sent["cases"]) > limits.MAX_BATCH_CASES:
        message = f"Send at most {limits.MAX_BATCH_CASES:,} cases, or use /predict/file."
        raise TooLargeError([Fault("cases", "too_many_cases", message)])
    cases, misshapen, names = [], {}, KnownNames(_CASE)
    for position, case in enumerate(sent["cases"]):
        if found := _envelope_faults(case, _CASE, names):
            misshapen[position] = found
            usable = all(fault.field not in (None, "reference") for fault in found)
            # With no features, it holds its place and is never answered.
            cases.append(Case(call, {}, case.get("reference") if usable else None))
        else:
            cases.append(Case(call, case["features"], case.get("reference")))
    if misshapen:
        more = _feature_faults(model, [sent["cases"][position] for position in misshapen])
        for found, in_features in zip(misshapen.values(), more, strict=True):
            found += in_features
    return model, cases, misshapen


def _envelope_faults(
    sent: Any, kinds: dict[str, tuple[type, ...]], names: KnownNames | None = None
) -> list[Fault]:
    if type(sent) is not dict:
        return [_NOT_AN_OBJECT]
    faults = [] if sent.keys() <= kinds.keys() else (names or KnownNames(kinds)).faults(sent)
    for key, allowed in kinds.items():
        if type(sent.get(key)) not in allowed:
            code = "wrong_type" if key in sent else "missing"
            faults.append(Fault(key, code, f"Send {_KINDS[key][1]}."))
    reference = sent.get("reference")
    if type(reference) is str and len(reference) > limits.MAX_REFERENCE_LENGTH:
        message = f"Send at most {limits.MAX_REFERENCE_LENGTH} characters."
        faults.append(Fault("reference", "too_long", message))
    return faults


def _model(catalog: Catalog, sent: Any, faults: list[Fault]) -> Model | None:
    """The model asked for; failing that, one of the same task to check the features with."""
    if type(sent) is not dict or type(task := sent.get("task")) is not str:
        return None
    name = sent.get("model")
    try:
        return catalog.model(task, name if type(name) is str else None)
    except InputError as error:
        faults += error.faults
        return catalog.model(task) if catalog.models.get(task) else None


def _feature_faults(model: Model, cases: list[Any]) -> list[list[Fault]]:
    """For cases that are refused already, so that every fault is named at once."""
    sent = [case.get("features") if type(case) is dict else None for case in cases]
    faults = model.validator.read([own if type(own) is dict else {} for own in sent]).faults
    return [faults.get(at, []) if type(own) is dict else [] for at, own in enumerate(sent)]
