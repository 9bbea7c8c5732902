"""Turns the checks into one of four plain verdicts."""

from typing import Literal

from training.data.dataset import Dataset
from training.measures.checks import Check

FEWEST_TO_CHECK = 10
FEWEST_TO_HOLD = 30

Verdict = Literal["holds", "needs recalibrating", "needs retraining", "too few cases to say"]


def decide(checks: list[Check], data: Dataset, already_seen: bool) -> tuple[Verdict, str]:
    """The verdict, and its reason with what to do next."""
    failed = [check for check in checks if check.result == "failed"]
    still_open = [check for check in checks if check.result == "open"]
    faults = " ".join(dict.fromkeys(check.fault for check in failed))
    if any(check.remedy == "retraining" for check in failed):
        return "needs retraining", (
            f"{faults} Recalibrating is not enough. Check the file's labels and units; if they "
            "are right, run `clinfer train --data`."
        )
    if already_seen:
        return "too few cases to say", (
            "The model learnt from these very cases, so none of them tests it. Use other patients."
        )
    if failed:
        unproven = [check for check in still_open if check.remedy == "retraining"]
        doubt = f" It may need retraining too. Still open: {_names(unproven)}." if unproven else ""
        return "needs recalibrating", f"{faults} Run `clinfer recalibrate`.{doubt}"
    if scarce := classes_short_of(FEWEST_TO_HOLD, data):
        return "too few cases to say", (
            f"Each class needs at least {FEWEST_TO_HOLD} patients, and usually 100 or more. "
            f"The file has {scarce}."
        )
    if still_open:
        return "too few cases to say", (
            "No check failed, but it takes more patients to rule out a serious fault. "
            f"Still open: {_names(still_open)}."
        )
    return "holds", (
        "Every check passed: on these patients the model does about as well as its card says. "
        "The card's limits still apply."
    )


def classes_short_of(patients: int, data: Dataset) -> str:
    """Such as "4 with mild, 9 with moderate"; empty when every class has enough."""
    counts = zip(data.task.classes, data.patients_by_class(), strict=True)
    return ", ".join(f"{count} with {name}" for name, count in counts if count < patients)


def _names(checks: list[Check]) -> str:
    return "; ".join(check.name for check in checks)
