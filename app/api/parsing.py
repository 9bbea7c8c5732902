"""Reads a request into a model, cases or a time. Features are left to the task's validation."""

from typing import Any

from app import limits
from app.api import shapes
from app.audit.records import TIME_FORMAT, parse_time
from app.core.service import Call, Case
from app.http.json_body import parse_json, parse_json_in_turns
from models.errors import Fault, InputError, TooLargeError
from models.identity import read_identity
from models.store.catalog import Catalog
from models.store.model import Model
from models.tasks.names import KnownNames
from models.tasks.validation import FaultsByRow


def read_prediction(catalog: Catalog, call: Call) -> tuple[Model, Case]:
    sent = parse_json(call.body)
    faults = shapes.PREDICTION.faults(sent)
    model = _model(catalog, sent, faults)
    case = _case(call, sent, faults)
    if case is None or model is None:
        raise InputError(faults + (_feature_faults(model, [sent])[0] if model else []))
    return model, case


async def read_batch(catalog: Catalog, call: Call) -> tuple[Model, list[Any]]:
    """The model, and the cases as they were sent. Whatever refuses a whole batch is raised here."""
    sent = await parse_json_in_turns(call.body, "cases")
    faults = shapes.BATCH.faults(sent)
    model = _model(catalog, sent, faults)
    if faults or model is None:
        raise InputError(faults)
    if len(sent["cases"]) > limits.MAX_BATCH_CASES:
        message = f"Send at most {limits.MAX_BATCH_CASES:,} cases, or use /predict/file."
        raise TooLargeError([Fault("cases", "too_many_cases", message)])
    return model, sent["cases"]


def read_cases(
    model: Model, call: Call, sent: list[Any], names: KnownNames
) -> tuple[list[Case], FaultsByRow]:
    """A case for each of a batch's that was sent, and the faults of those that are misshapen."""
    cases, misshapen = [], {}
    for position, case in enumerate(sent):
        case_faults = shapes.CASE.faults(case, names)
        if sound := _case(call, case, case_faults):
            cases.append(sound)
        else:
            misshapen[position] = case_faults
            usable = all(fault.field not in (None, "reference") for fault in case_faults)
            # With no features, it holds its place and is never answered.
            cases.append(Case(call, {}, case.get("reference") if usable else None))
    if misshapen:
        feature_faults = _feature_faults(model, [sent[position] for position in misshapen])
        for case_faults, in_features in zip(misshapen.values(), feature_faults, strict=True):
            case_faults += in_features
    return cases, misshapen


def read_time(name: str, text: str | None, faults: list[Fault]) -> int | None:
    """In microseconds. Text that is no time adds to `faults`."""
    try:
        return None if text is None else parse_time(text)
    except ValueError:
        faults.append(Fault(name, "not_a_date", f"Give a time as {TIME_FORMAT}."))
        return None


def _case(call: Call, sent: Any, faults: list[Fault]) -> Case | None:
    """The case, unless it has faults: those so far, or those that this adds."""
    if type(sent) is not dict:
        return None
    identity, identity_faults = read_identity(sent)
    if identity_faults:
        named = {fault.field for fault in faults}
        faults += [fault for fault in identity_faults if fault.field not in named]
    example = sent.get("example") is True
    if example and identity.patient:
        message = "A made-up example is no patient's. Leave out patient, or example."
        faults.append(Fault("example", "conflicting_fields", message))
    if faults:
        return None
    explain = sent.get("explain") is True
    return Case(call, sent["features"], sent.get("reference"), explain, (), identity, example)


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
    readable = [features if type(features) is dict else {} for features in sent]
    faults = model.validator.read(readable).faults
    return [faults.get(at, []) if type(it) is dict else [] for at, it in enumerate(sent)]
