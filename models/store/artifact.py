"""A model is one JSON file: {"format", "sha256", "model"}. Loading it runs none of its content."""

import hashlib
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from models.answers import answer_cases, same_answer
from models.errors import DefinitionError
from models.record import describe
from models.store.model import Check, Model, ModelFile
from models.tasks.validation import Features

FORMAT = 1
_CHECKED = ("class", "probabilities", "threshold", "scores", "imputed")


def dump_model(file: ModelFile, made_up_cases: list[dict[str, Any]]) -> bytes:
    """The file's bytes, with the answers to `made_up_cases` as its checks."""
    answers = _outcomes(Model(file, b""), list(made_up_cases))
    checks = [Check(features=f, answer=a) for f, a in zip(made_up_cases, answers, strict=True)]
    body = file.model_copy(update={"checks": checks}).model_dump_json().encode()
    return _header(body) + body + b"}"


def _header(body: bytes) -> bytes:
    checksum = hashlib.sha256(body).hexdigest()
    return f'{{"format":{FORMAT},"sha256":"{checksum}","model":'.encode()


def load_model(content: bytes, source: str) -> Model:
    """Parse, check and replay a model file. `source` names it in errors."""
    try:
        model = Model(ModelFile.model_validate(_body(content)), content)
        _replay(model)
    except ValidationError as error:
        raise DefinitionError(f"{source} is not a valid model file: {describe(error)}") from None
    except (ValueError, IndexError) as error:
        raise DefinitionError(f"{source} cannot be loaded: {error}") from None
    return model


def read_model(path: Path) -> Model:
    try:
        return load_model(path.read_bytes(), str(path))
    except OSError as error:
        raise DefinitionError(f"{path} cannot be read: {error.strerror}.") from None


def _body(content: bytes) -> object:
    try:
        document = orjson.loads(content)
    except orjson.JSONDecodeError:
        raise ValueError("it is damaged or cut short. Copy it again, or retrain.") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ValueError("it is not a clinfer model. Move it out of the models folder.")
    if document["format"] != FORMAT:
        raise ValueError(
            f"it has format {document['format']}, and this release reads format {FORMAT}. "
            "Upgrade clinfer."
        )
    if not content.startswith(_header(content.rstrip()[len(_header(b"")) : -1])):
        raise ValueError("it was changed after training. Copy it again, or retrain.")
    return document["model"]


def _outcomes(model: Model, cases: list[Features]) -> list[dict[str, Any]]:
    """The parts of the answers that a later release must reproduce: not the flags' wording."""
    outcomes = []
    for answer in answer_cases(model, cases):
        if isinstance(answer, list):
            raise ValueError(f"a case that it checks itself with is refused: {answer[0]}")
        codes = [flag["code"] for flag in answer["review"]]
        outcomes.append({key: answer[key] for key in _CHECKED if key in answer} | {"review": codes})
    return outcomes


def _replay(model: Model) -> None:
    checks = model.file.checks
    found = _outcomes(model, [check.features for check in checks])
    if not checks or not same_answer([check.answer for check in checks], found, tolerance=1e-6):
        raise ValueError("it does not give the answers that it gave when it was trained.")
