"""How measures are named and written, on a page and in a terminal."""

from dataclasses import dataclass

from models.store.card import Estimate
from training.measures.checks import Check
from training.measures.shift import FieldShift

NOT_ASSESSED = "not assessed"
CHECK_HEADINGS = ("Found", "95% interval", "Tolerated", "Limits", "Result")
SHIFT_HEADINGS = ("Training mean", "Local mean", "Shift in SD", "Out of range", "Missing")
_SCALES = {"number": "{:.3f}", "share": "{:.1%}", "difference": "{:+.1%}", "factor": "×{:.2f}"}


@dataclass(frozen=True)
class Term:
    label: str
    meaning: str
    style: str = ".1%"

    def value(self, estimate: Estimate | None) -> str:
        return format(estimate.value, self.style) if estimate else NOT_ASSESSED

    def interval(self, estimate: Estimate | None) -> str:
        return f"{estimate.low:{self.style}} to {estimate.high:{self.style}}" if estimate else ""

    def in_full(self, estimate: Estimate | None) -> str:
        return f"{self.value(estimate)} ({self.interval(estimate)})" if estimate else NOT_ASSESSED


TERMS = {
    "sensitivity": Term("Sensitivity", "Of cases with the condition, those given its class."),
    "specificity": Term("Specificity", "Of cases without it, those not given its class."),
    "ppv": Term("Positive predictive value", "Of cases given its class, those that have it."),
    "npv": Term("Negative predictive value", "Of the other cases, those that do not have it."),
    "accuracy": Term("Accuracy", "Of all cases, those given the right class."),
    "auc": Term("AUC", "How well risk ranks the cases: 0.5 is chance, 1 is perfect.", ".3f"),
    "brier": Term("Brier score", "Mean squared error of the risk. Lower is better.", ".3f"),
    "calibration_error": Term(
        "Calibration error", "Mean gap between predicted and observed risk. Lower is better.", ".3f"
    ),
    "missed_unflagged": Term(
        "Missed with no flag", "Of diseased cases, those called healthy with no review flag."
    ),
    "error_unflagged": Term(
        "Wrong when unflagged", "Of answers with no flag, those that are wrong."
    ),
}
"""By the name of the measure in `models.store.card.Measures`."""

FLAGS = {
    "ambiguous": "The evidence does not single out the class that was answered.",
    "atypical": "A value, or a combination of values, is unlike the training cases.",
    "not_ruled_out": "A healthy answer that the evidence cannot support.",
    "any": "At least one of these. A clinician should not rely on the class.",
}


def check_cells(check: Check) -> list[str]:
    """Under CHECK_HEADINGS."""
    found, written = check.estimate, _SCALES[check.scale].format
    ranges = [(found.low, found.high), check.tolerated, check.limits]
    spans = [f"{written(low)} to {written(high)}" for low, high in ranges]
    return [written(found.value), *spans, check.result]


def shift_cells(shift: FieldShift) -> list[str]:
    """Under SHIFT_HEADINGS."""
    style = ".0%" if shift.category else ".4g"
    figures = [
        (shift.expected, style),
        (shift.local, style),
        (shift.deviations, "+.2f"),
        (shift.outside, ".1%"),
        (shift.missing, ".1%"),
    ]
    return [NOT_ASSESSED if figure is None else format(figure, own) for figure, own in figures]


def shift_name(shift: FieldShift) -> str:
    return f"{shift.field}: {shift.category}" if shift.category else shift.field
