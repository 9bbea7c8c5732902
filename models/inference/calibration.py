"""Probabilities, the class and the plausible classes, for the fields that a case really has.

A score means less when fields were filled in, so each stratum of gaps has its own calibration,
threshold and conformal floors, fitted on held-out rows with those very gaps.
"""

import math
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.inference.gaussian import Directions
from models.inference.imputation import Filling
from models.record import Floats, Ints, Record, StoredFloats, StoredInts, as_rows

# Log-odds past this would round a probability to exactly 1.
[_LEAST_LOG_ODDS] = as_rows(-36)


class PatternStrata(Record):
    """For a task with few fields: a stratum for every pattern of gaps."""

    kind: Literal["pattern"] = "pattern"
    bits: StoredInts
    """(fields,): powers of two."""

    def of(self, filling: Filling) -> Ints:
        stratum: Ints = filling.missing.dot(self.bits)
        return stratum


class LossStrata(Record):
    """For many fields: strata by the share of the score's variance that the gaps leave unknown.

    Stratum 0 has no gaps. The last, past every edge, has worse gaps than any that was measured.
    """

    kind: Literal["loss"] = "loss"
    directions: StoredFloats
    """(columns, classes): a linear stand-in for the scores, scaled to a total variance of 1."""
    edges: StoredFloats

    @cached_property
    def _directions(self) -> Directions:
        return Directions(self.directions)

    def loss(self, filling: Filling) -> Floats:
        return filling.gaps.variance(self._directions)

    def of(self, filling: Filling) -> Ints:
        return self.edges.searchsorted(self.loss(filling))


def softmax(logits: Floats) -> Floats:
    greatest = np.maximum.reduce(logits, axis=-1, keepdims=True)
    odds = np.exp(np.maximum(logits - greatest, _LEAST_LOG_ODDS))
    probabilities: Floats = odds / np.add.reduce(odds, axis=-1, keepdims=True)
    return probabilities


class Calibration(Record):
    """probabilities = softmax(slope × scores + shift)"""

    strata: Annotated[PatternStrata | LossStrata, Field(discriminator="kind")]
    slope: StoredFloats
    """(strata, 1), above 0."""
    shift: StoredFloats
    """(strata, classes). All 0 with more than two classes, which keeps the scores' order."""
    threshold: StoredFloats | None
    """(strata,), for two classes: the probability at which the class turns positive."""
    floors: StoredFloats
    """(strata, classes): a class is plausible when its probability reaches its floor."""
    patients: list[int]
    """By class: how many patients the floors rest on."""
    aims_at_sensitivity: bool
    """The threshold is set for the task's target sensitivity, not at the method's own point."""

    def logits(self, scores: Floats, stratum: Ints) -> Floats:
        return scores * self.slope.take(stratum, axis=0) + self.shift.take(stratum, axis=0)


def patients_needed(miss_rates: list[float]) -> list[int]:
    """By class, the fewest patients on which a floor can hold its rate."""
    return [math.ceil((1 - 1e-9) / rate) - 1 for rate in miss_rates]


def scarce_classes(miss_rates: list[float], patients: list[int]) -> list[int]:
    """Those that have fewer."""
    return [at for at, needed in enumerate(patients_needed(miss_rates)) if patients[at] < needed]


def conformal_rank(rate: float, patients: int, rows: int) -> int:
    """Which of a class's held-out probabilities, from the least, is its floor; 0 if none will do.

    This is floor(rate × (n + 1)) when each patient has one row. A patient's rows are alike, so
    the small-sample correction counts patients.
    """
    spare = rate * (patients + 1) - 1 + 1e-9
    return int(spare / patients * rows) + 1 if spare >= 0 else 0
