"""The model card: what a model is for, what it learnt from, and how well it did when held out."""

from typing import Literal

from pydantic import ConfigDict

from models.record import Record

Verdict = Literal["holds", "needs recalibrating", "needs retraining", "too few cases to say"]


class CardPart(Record):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Estimate(CardPart):
    """A measure with its 95% interval, which counts patients and not rows."""

    value: float
    low: float
    high: float


class Measures(CardPart):
    """A null was not assessed. With more than two classes, sensitivity to AUC are the means over
    classes of one class against the rest, and Brier is half the summed squared error.

    For a task with a horizon, the class is that at the horizon, and censoring is allowed for."""

    rows: int
    censored: int | None = None
    """Of those, the ones with no event that were followed for less than the horizon. This, and
    `harrell_c` to `calibration_intercept`, are null for a task with no horizon."""
    accuracy: Estimate | None = None
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    ppv: Estimate | None = None
    npv: Estimate | None = None
    auc: Estimate | None = None
    brier: Estimate | None = None
    calibration_error: Estimate | None = None
    """The mean gap between predicted and observed risk, over ten bands of risk."""
    harrell_c: Estimate | None = None
    """How well risk ranks the times to the event, up to the horizon."""
    observed_risk: Estimate | None = None
    """Kaplan and Meier's, by the horizon."""
    observed_over_expected: Estimate | None = None
    """That, over the mean risk that was predicted."""
    calibration_slope: Estimate | None = None
    """Of a logistic regression of the class on the predicted log odds. 1 is right."""
    calibration_intercept: Estimate | None = None
    """What to add to every log odds, to predict the observed risk. 0 is right."""
    missed_unflagged: Estimate | None = None
    """The share of diseased cases that got the healthy class with no flag about the case."""
    missed_among_examined: Estimate | None = None
    """The same, among the cases that had every examination which ruling out needs. Null where the
    task needs none."""
    error_unflagged: Estimate | None = None
    """The share of answers with no flag about the case that were wrong."""
    flag_rates: dict[str, float] = {}
    """The share of cases with each flag, with any about the `case`, and with `any` at all. A
    card without `case` is from before flags had a subject, and its measures count every flag."""


class Subgroup(CardPart):
    name: str
    measures: Measures


class Curves(CardPart):
    """For one class against the rest."""

    of_class: str
    roc: list[tuple[float, float]]
    """(1 - specificity, sensitivity)."""
    calibration: list[tuple[float, float, int]]
    """(mean predicted, share observed, rows)."""
    decision: list[tuple[float, float, float]]
    """(risk threshold, net benefit of the model, net benefit of acting on everyone)."""


class Cohort(CardPart):
    name: str
    source: str
    credit: str
    licence: str
    faults: list[str]
    """What is known to be wrong or weak in the data."""
    set_aside: list[str]
    """Rows and values that training left out."""
    rows: int
    patients: int
    classes: dict[str, int]
    """Rows in each class."""
    censored: int = 0
    """Rows in no class: they had no event, and were followed for less than the task's horizon."""


class PredictiveValues(CardPart):
    """For any disease against none, if sensitivity and specificity stayed as measured."""

    prevalence: float
    ppv: Estimate
    npv: Estimate


class Quality(CardPart):
    protocol: str
    overall: Measures
    baseline: Measures
    """Always answering the commonest class."""
    curves: list[Curves]
    by_age: list[Subgroup] | None
    """Null when the task has no age."""
    by_missing: list[Subgroup]
    """The same held-out rows with fields hidden."""
    at_lower_prevalence: list[PredictiveValues] = []
    grouped_by: str | None = None
    """The column or label that `by_group` goes by, if one was asked for."""
    by_group: list[Subgroup] = []


class OutsideResult(CardPart):
    """What `clinfer evaluate` finds on a public cohort on which nothing was fitted or tuned."""

    cohort: Cohort
    data_sha256: str
    measures: Measures
    verdict: Verdict
    faults: list[str]
    """What the checks that failed mean."""
    beside: Subgroup | None = None
    """What clinicians have without the model, on the same cases."""


class Choice(CardPart):
    """How `train` chose between `additive` and `boosted`, by trying both on the same patients."""

    chosen: str
    """The method that answers when no model is named."""
    patients: int
    """How many were held out before the result was plain."""
    brier: dict[str, float]
    """By method, on those patients."""
    gain: Estimate
    """The Brier score of `additive` less that of `boosted`. Above 0, `boosted` is better."""


class Provenance(CardPart):
    data_sha256: str
    seed: int
    libraries: dict[str, str]
    settings: dict[str, str | int | float] = {}
    """What the method chose while it was fitted."""
    recalibrated_from: str | None = None
    """The version whose scores this model keeps."""
    choice: Choice | None = None
    """Null when the method was named."""


class Card(CardPart):
    method: str
    warnings: list[str]
    cohort: Cohort
    quality: Quality
    provenance: Provenance
    other_hospitals: list[OutsideResult] = []
    """Measured for this very model. Empty when it has been tried at no other hospital."""
