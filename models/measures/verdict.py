"""Judges a model by its answers to cases with known outcomes, in one of four plain verdicts."""

from dataclasses import dataclass

from models.measures.calibration import surplus
from models.measures.checks import FEWEST_TO_CHECK, Check, on_both_readings, run_checks
from models.measures.labelled import LabelledAnswers
from models.measures.quality import assess
from models.measures.rates import measure
from models.record import Floats
from models.store.card import Quality, Verdict
from models.store.model import Model
from models.tasks.task import Task

FEWEST_TO_HOLD = 30


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    """With what to do next."""
    local: Quality
    checks: list[Check]


def judge(
    model: Model,
    answers: LabelledAnswers,
    protocol: str,
    ages: Floats | None = None,
    already_seen: bool = False,
    presumed: LabelledAnswers | None = None,
) -> Judgement:
    """`protocol` says in words where the answers came from, and `ages` is by case.

    `presumed` is a second reading of the outcomes, in which no news of a patient means no event.
    A check then passes or fails only if it does so on both.
    """
    local = assess(model.task, answers, protocol, ages)
    checks = run_checks(model, answers, local.overall)
    if presumed:
        others = run_checks(model, presumed, measure(model.task, presumed))
        checks = on_both_readings(checks, others)
    patients = dict(zip(model.task.classes, answers.patients_by_class(), strict=True))
    verdict, reason = _decide(checks, patients, already_seen)
    if verdict == "too few cases to say" and not already_seen:
        reason = _too_little_follow_up(model.task, answers, presumed) or reason
    return Judgement(verdict, reason, local, checks)


def _too_little_follow_up(
    task: Task, answers: LabelledAnswers, presumed: LabelledAnswers | None
) -> str | None:
    event_free, everyone = answers.patients_by_class()[0], presumed or answers
    if event_free >= FEWEST_TO_HOLD or not (presumed or answers.censoring):
        return None
    reason = (
        f"There is too little follow-up. Patients known to be free of the event at "
        f"{task.horizon_in_words}: {event_free:,}. It takes at least {FEWEST_TO_HOLD}, and "
        "usually 100 or more."
    )
    # Longer follow-up can only add events.
    so_far, risk = everyone.truth.astype(float), everyone.probabilities[:, 1]
    if len(everyone) >= FEWEST_TO_HOLD and surplus(so_far, risk, everyone.patient).low > 0:
        reason += (
            f" Even so, the risks look too low: {so_far.mean():.0%} have had the event already, "
            f"where the model predicts {risk.mean():.0%} by then."
        )
    return reason


def classes_short_of(fewest: int, patients: dict[str, int]) -> str:
    """Such as "4 with mild, 9 with moderate"; empty when every class has enough patients."""
    return ", ".join(f"{count} with {name}" for name, count in patients.items() if count < fewest)


def _decide(
    checks: list[Check], patients: dict[str, int], already_seen: bool
) -> tuple[Verdict, str]:
    failed = [check for check in checks if check.result == "failed"]
    still_open = [check for check in checks if check.result == "open"]
    faults = " ".join(dict.fromkeys(check.fault for check in failed))
    gather = ""
    if lacking := classes_short_of(FEWEST_TO_CHECK, patients):
        gather = f" That takes patients of every class, and these cases have {lacking}."
    if any(check.remedy == "retraining" for check in failed):
        return "needs retraining", (
            f"{faults} Recalibrating is not enough. Check the labels and units; if they are "
            f"right, run `clinfer train --data`.{gather}"
        )
    if already_seen:
        return "too few cases to say", (
            "The model learnt from too many of these very cases for them to test it. "
            "Use other patients."
        )
    if failed:
        unproven = [check for check in still_open if check.remedy == "retraining"]
        doubt = f" It may need retraining too. Still open: {_names(unproven)}." if unproven else ""
        return "needs recalibrating", f"{faults} Run `clinfer recalibrate`.{gather}{doubt}"
    if scarce := classes_short_of(FEWEST_TO_HOLD, patients):
        return "too few cases to say", (
            f"Each class needs at least {FEWEST_TO_HOLD} patients, and usually 100 or more. "
            f"These cases have {scarce}."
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


def _names(checks: list[Check]) -> str:
    return "; ".join(check.name for check in checks)
