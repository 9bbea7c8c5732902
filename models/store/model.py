"""A model as it is stored, and as it is served."""

import hashlib
from pathlib import Path
from typing import Any

from models.inference.explanation import AverageCase
from models.inference.predictor import Predictor
from models.record import Record
from models.store.card import Card
from models.tasks.task import Slug
from models.tasks.validation import Validator

VERSION_LENGTH = 12


class SelfTest(Record):
    """A made-up case with the answer that it got when the model was trained."""

    features: dict[str, int | float | str]
    answer: dict[str, Any]


class ModelFile(Record):
    name: Slug
    """What callers ask for. Several models of a task can share a method."""
    method: Slug
    predictor: Predictor
    average_case: AverageCase
    card: Card
    self_tests: list[SelfTest]


class Model:
    def __init__(self, file: ModelFile, content: bytes, path: Path | None = None) -> None:
        self.file = file
        self.content = content
        self.path = path
        """Where its file is or was, and so where its other files lie."""
        self.version = hashlib.sha256(content).hexdigest()[:VERSION_LENGTH]
        self.name = file.name
        self.method = file.method
        self.predictor = file.predictor
        self.task = file.predictor.task
        self.card = file.card
        self.validator = Validator(self.task)
