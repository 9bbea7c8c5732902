"""A model is one JSON file: {"format", "sha256", "model"}. Loading it runs none of its content."""

import hashlib
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from models.answers.comparing import flag_codes, same_answer
from models.answers.documents import Refused, answer_cases
from models.errors import DefinitionError
from models.migration import Document, Steps, migrated
from models.record import describe
from models.store.model import Model, ModelFile, SelfTest
from models.tasks.validation import Features

_TESTED = ("class", "probabilities", "threshold", "scores", "imputed")


def _to_format_2(model: Document) -> Document:
    """A model's name was its method, and every model could rule disease out."""
    renamed = {"reference": "average_case", "checks": "self_tests"}
    predictor = model["predictor"]
    calibration = predictor["calibration"] | {"aims_at_sensitivity": model["name"] == "additive"}
    return {renamed.get(key, key): value for key, value in model.items()} | {
        "method": model["name"],
        "predictor": predictor | {"calibration": calibration, "rules_out": True},
    }


MIGRATIONS: Steps = {2: _to_format_2}
FORMAT = max(MIGRATIONS)


def dump_model(file: ModelFile, made_up_cases: list[dict[str, Any]]) -> bytes:
    """The file's bytes, with the answers to `made_up_cases` as its self-tests."""
    answers = _outcomes(Model(file, b""), list(made_up_cases))
    tests = [SelfTest(features=f, answer=a) for f, a in zip(made_up_cases, answers, strict=True)]
    body = file.model_copy(update={"self_tests": tests}).model_dump_json().encode()
    return _header(FORMAT, body) + body + b"}"


def _header(stored_format: int, body: bytes) -> bytes:
    checksum = hashlib.sha256(body).hexdigest()
    return f'{{"format":{stored_format},"sha256":"{checksum}","model":'.encode()


def load_model(content: bytes, source: str, path: Path | None = None) -> Model:
    """Parse, check and replay a model file. `source` names it in errors."""
    try:
        model = Model(ModelFile.model_validate(_body(content)), content, path)
        _replay(model)
    except ValidationError as error:
        raise DefinitionError(f"{source} is not a valid model file: {describe(error)}") from None
    except (ValueError, LookupError, TypeError) as error:
        raise DefinitionError(f"{source} cannot be loaded: {error}") from None
    return model


def read_model(path: Path) -> Model:
    try:
        return load_model(path.read_bytes(), str(path), path)
    except OSError as error:
        raise DefinitionError(f"{path} cannot be read: {error.strerror}.") from None


def _body(content: bytes) -> object:
    try:
        document = orjson.loads(content)
    except orjson.JSONDecodeError:
        raise ValueError("it is damaged or cut short. Copy it again, or retrain.") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ValueError("it is not a clinfer model. Move it out of the models folder.")
    stored_format = document["format"]
    body = content.rstrip()[len(_header(stored_format, b"")) : -1]
    if stored_format <= FORMAT and not content.startswith(_header(stored_format, body)):
        raise ValueError("it was changed after training. Copy it again, or retrain.")
    return migrated(document.get("model", {}), stored_format, MIGRATIONS)


def _outcomes(model: Model, cases: list[Features]) -> list[dict[str, Any]]:
    """The parts of the answers that a later release must reproduce: not the flags' wording."""
    outcomes = []
    for answer in answer_cases(model, cases):
        if isinstance(answer, Refused):
            raise ValueError(f"a case that it checks itself with is refused: {answer.faults[0]}")
        tested = {key: value for key, value in answer.items() if key in _TESTED}
        outcomes.append(tested | {"review": flag_codes(answer["review"])})
    return outcomes


def _replay(model: Model) -> None:
    tests = model.file.self_tests
    answers = _outcomes(model, [test.features for test in tests])
    if not tests or not same_answer([test.answer for test in tests], answers, tolerance=1e-6):
        raise ValueError("it does not give the answers that it gave when it was trained.")
