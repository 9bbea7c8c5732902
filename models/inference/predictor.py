"""A fitted model's arithmetic, on a batch of valid cases. One case is a batch of one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.inference.calibration import Calibration, scarce_classes, softmax
from models.inference.encoding import Legend
from models.inference.imputation import Filling
from models.inference.pipeline import Pipeline
from models.inference.typicality import Typicality
from models.record import Floats, Ints, Mask, Record
from models.review.checklist import Checklist, Concerns
from models.review.flags import KINDS, Flag, any_raised
from models.scorers.centroid import CentroidScorer
from models.tasks.task import Task

_AMBIGUOUS, _SCARCE, _ATYPICAL, _NOT_RULED_OUT, _NEVER_RULED_OUT = range(len(KINDS))


@dataclass(slots=True)
class Predictions:
    """The answers to a batch, with the working that flags and explanations draw on."""

    filling: Filling
    x: Floats
    """(cases, columns): what the scorer saw."""
    stratum: Ints
    probabilities: Floats
    """(cases, classes)."""
    threshold: Floats | None
    answer: Ints
    """(cases,): the position of the class."""
    plausible: Mask
    """(cases, classes)."""
    outside: Mask
    """(cases, fields and parts)."""
    odd: Mask
    concerns: Concerns
    disagrees: Mask | None
    """(cases,): the risk is far below the specialist's."""
    raised: Mask
    """(cases, KINDS)."""

    def flagged(self, code: str) -> Mask:
        """(cases,): whether the flag is raised, about the case or the model."""
        return any_raised(self.raised, code)


class Predictor(Record):
    task: Task
    pipeline: Pipeline
    centroids: CentroidScorer
    """Gives every model its distance and similarity scores."""
    calibration: Calibration
    typicality: Typicality
    rules_out: bool
    """It has earned healthy answers with no flag, on enough of a site's own patients."""

    @cached_property
    def legend(self) -> Legend:
        layout = self.pipeline.imputer.layout
        return Legend(self.task.classes, self.task.fields, layout, self.pipeline.scaler)

    @cached_property
    def checklist(self) -> Checklist:
        return Checklist(self.task)

    @cached_property
    def flags_in_words(self) -> dict[object, Flag]:
        """What `review.wording` remembers of this model."""
        return {}

    @cached_property
    def scarce_classes(self) -> list[int]:
        """Classes with too few patients to hold their miss rate. Any flags every answer."""
        return scarce_classes(self.task.miss_rates, self.calibration.patients)

    @cached_property
    def flags_every_healthy_answer(self) -> bool:
        has_healthy_class = self.task.healthy_index is not None
        return has_healthy_class and bool(self.task.review.never_ruled_out or not self.rules_out)

    @cached_property
    def _only(self) -> Mask:
        return np.eye(len(self.task.classes), dtype=bool)

    @cached_property
    def _usual_parts(self) -> Floats:
        return np.array([part.usual or part.limits for part in self.task.parts]).T

    def predict(self, values: Floats, given: Floats | None = None) -> Predictions:
        """Takes the matrices of `Checked`, the imputer's `rows_at_once` at most."""
        task, calibration = self.task, self.calibration
        given = task.as_given(values) if given is None else given
        filling = self.pipeline.imputer.fill(values)
        concerns = self.checklist.concerns(values, given, filling.missing)
        x = self.pipeline.standardise(filling.values)
        stratum = calibration.strata.of(filling)
        probabilities = softmax(calibration.logits(self.pipeline.scorer.scores(x), stratum))
        threshold = self._threshold(stratum, concerns)
        if threshold is None:
            answer = probabilities.argmax(axis=1)
        else:
            answer = (probabilities[:, 1] >= threshold).astype(np.intp)
        doubted = concerns.disagrees_below
        predictions = Predictions(
            filling=filling,
            x=x,
            stratum=stratum,
            probabilities=probabilities,
            threshold=threshold,
            answer=answer,
            plausible=probabilities >= calibration.floors.take(stratum, axis=0),
            outside=self._outside(filling, given),
            odd=self.typicality.odd(filling),
            concerns=concerns,
            disagrees=None if doubted is None else probabilities[:, 1] < doubted,
            raised=np.zeros((len(values), len(KINDS)), dtype=bool),
        )
        self._flag_doubts(predictions)
        if task.review.limit_ruling_out or self.flags_every_healthy_answer:
            self._flag_healthy_answers(predictions)
        return predictions

    def _threshold(self, stratum: Ints, concerns: Concerns) -> Floats | None:
        if self.calibration.threshold is None:
            return None
        threshold = self.calibration.threshold.take(stratum)
        if concerns.threshold_at_most is not None and self.calibration.aims_at_sensitivity:
            np.minimum(threshold, concerns.threshold_at_most, out=threshold)
        return threshold

    def _outside(self, filling: Filling, given: Floats) -> Mask:
        outside = self.typicality.outside(filling)
        if not self.task.parts:
            return outside
        first, (low, high) = len(self.task.fields), self._usual_parts
        parts = given[:, first : first + len(low)]
        return np.concatenate([outside, (parts < low) | (parts > high)], axis=1)

    def _flag_doubts(self, predictions: Predictions) -> None:
        raised, concerns = predictions.raised, predictions.concerns
        unsettled = predictions.plausible != self._only.take(predictions.answer, axis=0)
        if self.scarce_classes:
            # A scarce class is plausible in every case, which says nothing about this one.
            unsettled[:, self.scarce_classes] = False
            raised[:, _SCARCE] = True
        raised[:, _AMBIGUOUS] = unsettled.any(axis=1)
        atypical = predictions.outside.any(axis=1) | predictions.odd
        for reasons in (concerns.cautions, concerns.notes, concerns.untried):
            if reasons is not None:
                atypical |= reasons.any(axis=1)
        if predictions.disagrees is not None:
            atypical |= predictions.disagrees
        raised[:, _ATYPICAL] = atypical

    def _flag_healthy_answers(self, predictions: Predictions) -> None:
        raised, concerns = predictions.raised, predictions.concerns
        healthy = predictions.answer == self.task.healthy_index
        if concerns.signs is not None or concerns.lacking is not None:
            raised[:, _NOT_RULED_OUT] = healthy & concerns.forbid_ruling_out(len(healthy))
        if self.flags_every_healthy_answer:
            raised[:, _NEVER_RULED_OUT] = healthy
