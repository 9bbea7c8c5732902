"""The model card: what a model is for, what it learnt from, and how well it did when held out."""

from pydantic import ConfigDict

from models.record import Record


class Section(Record):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Estimate(Section):
    """A measure with its 95% interval, from resampling patients."""

    value: float
    low: float
    high: float


class Measures(Section):
    """A null was not assessed. With more than two classes, sensitivity to AUC are the means over
    classes of one class against the rest, and Brier is half the summed squared error."""

    rows: int
    accuracy: Estimate | None = None
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    ppv: Estimate | None = None
    npv: Estimate | None = None
    auc: Estimate | None = None
    brier: Estimate | None = None
    calibration_error: Estimate | None = None
    """The mean gap between predicted and observed risk, over ten bands of risk."""
    missed_unflagged: Estimate | None = None
    """The share of diseased cases that got the healthy class with no flag."""
    error_unflagged: Estimate | None = None
    """The share of unflagged answers that were wrong."""
    flag_rates: dict[str, float] = {}
    """The share of cases with each flag, and with `any`."""


class Subgroup(Section):
    name: str
    measures: Measures


class Curves(Section):
    """For one class against the rest."""

    of_class: str
    roc: list[tuple[float, float]]
    """(1 - specificity, sensitivity)."""
    calibration: list[tuple[float, float, int]]
    """(mean predicted, share observed, rows)."""
    decision: list[tuple[float, float, float]]
    """(risk threshold, net benefit of the model, net benefit of acting on everyone)."""


class Cohort(Section):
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


class Quality(Section):
    protocol: str
    overall: Measures
    baseline: Measures
    """Always answering the commonest class."""
    curves: list[Curves]
    by_age: list[Subgroup] | None
    """Null when the task has no age."""
    by_missing: list[Subgroup]
    """The same held-out rows with fields hidden."""


class Provenance(Section):
    data_sha256: str
    seed: int
    libraries: dict[str, str]
    settings: dict[str, str | int | float] = {}
    """What the method chose while it was fitted."""
    recalibrated_from: str | None = None
    """The version whose scores this model keeps."""


class Card(Section):
    method: str
    warnings: list[str]
    cohort: Cohort
    quality: Quality
    provenance: Provenance
