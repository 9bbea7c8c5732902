"""What each measure and flag is called and what it means, for pages, the console and terminals."""

from dataclasses import dataclass

from models.store.card import Estimate

NOT_ASSESSED = "not assessed"


@dataclass(frozen=True)
class Term:
    label: str
    meaning: str
    style: str = ".1%"

    def value(self, estimate: Estimate | None) -> str:
        return format(estimate.value, self.style) if estimate else NOT_ASSESSED

    def interval(self, estimate: Estimate | None) -> str:
        return f"{estimate.low:{self.style}} to {estimate.high:{self.style}}" if estimate else ""


AT_HORIZON = {
    "harrell_c": Term(
        "Harrell's C",
        "Of two cases, how often the one whose event came first had the higher risk.",
        ".3f",
    ),
    "observed_risk": Term(
        "Observed risk", "The share with an event by the horizon, by Kaplan and Meier's method."
    ),
    "observed_over_expected": Term(
        "Observed over expected", "Above 1, the risks are too low; below 1, too high.", ".2f"
    ),
    "calibration_slope": Term(
        "Calibration slope", "Below 1, the risks are too extreme; above 1, too cautious.", ".2f"
    ),
    "calibration_intercept": Term(
        "Calibration intercept", "Above 0, the risks are too low; below 0, too high.", ".2f"
    ),
}
"""The measures that only a task with a horizon has."""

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
    **AT_HORIZON,
    "missed_unflagged": Term(
        "Missed with no flag",
        "Of diseased cases, those called healthy with no flag about the case.",
    ),
    "missed_among_examined": Term(
        "Missed with no flag, if fully examined",
        "The same, of the cases that had every examination which ruling out needs.",
    ),
    "error_unflagged": Term(
        "Wrong when unflagged", "Of answers with no flag about the case, those that are wrong."
    ),
}
"""By the name of the measure in `models.store.card.Measures`."""

FLAGS = {
    "ambiguous": Term("Ambiguous", "The evidence does not single out the class that was answered."),
    "atypical": Term(
        "Unusual case", "A value, or a combination of values, is unlike the training cases."
    ),
    "not_ruled_out": Term("Not ruled out", "A healthy answer that the evidence cannot support."),
    "case": Term("Any flag about the case", "A warning: do not rely on this case's class."),
    "any": Term("Any flag", "Also those about the model, which come with every such answer."),
}
"""By the key in `Measures.flag_rates`."""
