"""Takes checked cases to answers. JSON, scored files, FHIR and the measures are views of these."""

from dataclasses import dataclass, fields
from itertools import chain
from typing import Any, Self

import numpy as np

from models.inference.predictor import Predictor
from models.record import Floats, Ints, Mask
from models.review.flags import Flag
from models.review.wording import worded_flags
from models.tasks.validation import Checked


@dataclass(slots=True)
class Answers:
    """A row for each case that has no fault, in order. It is plain data, so it can be pickled."""

    answer: Ints
    """(answers,): the position of the class."""
    probabilities: Floats
    plausible: Mask
    """(answers, classes)."""
    threshold: Floats | None
    """(answers,), with two classes."""
    raised: Mask
    """(answers, flags.KINDS)."""
    values: Floats
    """(answers, fields): what was scored, with the gaps filled."""
    missing: Mask
    """(answers, fields): where the gaps were."""
    flags: list[list[Flag]] | None
    """The raised flags in words. Only worded answers have this and the next two."""
    distance: Floats | None
    similarity: Floats | None
    """(answers, classes): from the case to each class's centroid."""

    @classmethod
    def joined(cls, batches: list[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        return cls(*(_joined([getattr(b, column.name) for b in batches]) for column in fields(cls)))


def _joined(columns: list[Any]) -> Any:
    if columns[0] is None:
        return None
    return [*chain(*columns)] if isinstance(columns[0], list) else np.concatenate(columns)


def answer(predictor: Predictor, checked: Checked, worded: bool = False) -> Answers:
    """Takes any number of cases."""
    batches, centroids = [], predictor.centroids
    for values, given in checked.valid_chunks(predictor.pipeline.imputer.rows_at_once):
        predictions = predictor.predict(values, given)
        batches.append(
            Answers(
                answer=predictions.answer,
                probabilities=predictions.probabilities,
                plausible=predictions.plausible,
                threshold=predictions.threshold,
                raised=predictions.raised,
                values=predictions.filling.values,
                missing=predictions.filling.missing,
                flags=worded_flags(predictor, predictions) if worded else None,
                distance=centroids.distance(predictions.x) if worded else None,
                similarity=centroids.similarity(predictions.x) if worded else None,
            )
        )
    return Answers.joined(batches)
