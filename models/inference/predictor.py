"""A fitted model's arithmetic, on a batch of valid cases. One case is a batch of one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.inference.calibration import Calibration, conformal_rank, softmax
from models.inference.encoding import Legend
from models.inference.imputation import Filling
from models.inference.pipeline import Pipeline
from models.inference.typicality import Typicality
from models.record import Floats, Ints, Mask, Record
from models.scorers.centroid import CentroidScorer
from models.tasks.task import Task

# Filling takes memory by rows × gaps², and runs fastest when that stays in the cache.
CHUNK_ROWS = 2048


@dataclass(slots=True)
class Predictions:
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
    """(cases, fields), and then the parts if they were given."""
    odd: Mask
    ambiguous: Mask
    atypical: Mask
    not_ruled_out: Mask


class Predictor(Record):
    task: Task
    pipeline: Pipeline
    centroids: CentroidScorer
    """Gives every model its distance and similarity scores."""
    calibration: Calibration
    typicality: Typicality

    @cached_property
    def legend(self) -> Legend:
        layout = self.pipeline.imputer.layout
        return Legend(self.task.classes, self.task.fields, layout, self.pipeline.scaler)

    @cached_property
    def scarce_classes(self) -> list[int]:
        """Classes with too few patients to hold their miss rate. Any makes every case ambiguous."""
        pairs = zip(self.task.miss_rates, self.calibration.patients, strict=True)
        return [index for index, (rate, n) in enumerate(pairs) if not conformal_rank(rate, n, n)]

    @cached_property
    def _only(self) -> Mask:
        return np.eye(len(self.task.classes), dtype=bool)

    @cached_property
    def _examinations(self) -> Mask:
        """(fields, examinations that ruling out needs)."""
        needs = self.task.review.ruling_out_needs.values()
        return np.array(
            [[name in names for names in needs] for name in self.task.field_names], bool
        )

    @cached_property
    def _signs(self) -> Floats:
        """(3, fields): at most, at least and category, with NaN where there is no such sign."""
        signs = np.full((3, len(self.task.fields)), np.nan)
        for name, sign in self.task.review.warning_signs.items():
            column = self.task.field_names.index(name)
            category = sign.category and self.task.fields[column].parse(sign.category)
            signs[:, column] = sign.at_most, sign.at_least, category
        return signs

    @cached_property
    def _usual_parts(self) -> Floats:
        return np.array([part.usual or part.limits for part in self.task.parts]).T

    def predict(self, values: Floats, parts: Floats | None = None) -> Predictions:
        """Takes what `Validator` gives, CHUNK_ROWS cases at a time at most."""
        calibration = self.calibration
        filling = self.pipeline.imputer.fill(values)
        x = self.pipeline.standardise(filling.values)
        stratum = calibration.strata.of(filling)
        probabilities = softmax(calibration.logits(self.pipeline.scorer.scores(x), stratum))
        if calibration.threshold is None:
            threshold, answer = None, probabilities.argmax(axis=1)
        else:
            threshold = calibration.threshold.take(stratum)
            answer = (probabilities[:, 1] >= threshold).astype(np.intp)
        plausible = probabilities >= calibration.floors.take(stratum, axis=0)
        ambiguous = (plausible != self._only.take(answer, axis=0)).any(axis=1)
        if self.scarce_classes:
            ambiguous[:] = True
        outside, odd = self.typicality.outside(filling), self.typicality.odd(filling)
        if parts is not None and parts.size:
            low, high = self._usual_parts
            outside = np.concatenate([outside, (parts < low) | (parts > high)], axis=1)
        return Predictions(
            filling=filling,
            x=x,
            stratum=stratum,
            probabilities=probabilities,
            threshold=threshold,
            answer=answer,
            plausible=plausible,
            outside=outside,
            odd=odd,
            ambiguous=ambiguous,
            atypical=outside.any(axis=1) | odd,
            not_ruled_out=self._not_ruled_out(answer, values, filling.missing),
        )

    def lacking_examinations(self, missing: Mask) -> Mask:
        """(cases, examinations): those that ruling out needs and the case has no field of."""
        return ~(~missing @ self._examinations)

    def warning_signs(self, values: Floats) -> Mask:
        """(cases, fields): measured values that argue against a healthy answer."""
        at_most, at_least, category = self._signs
        signs: Mask = (values <= at_most) | (values >= at_least) | (values == category)
        return signs

    def _not_ruled_out(self, answer: Ints, values: Floats, missing: Mask) -> Mask:
        rules = self.task.review
        if not rules.limit_ruling_out:
            return np.zeros(len(answer), dtype=bool)
        healthy: Mask = answer == self.task.healthy_index
        if not rules.never_ruled_out:
            lacking = self.lacking_examinations(missing).any(axis=1)
            healthy &= lacking | self.warning_signs(values).any(axis=1)
        return healthy
