"""Judges a model by its answers to cases with known outcomes, in one of four plain verdicts."""

from dataclasses import dataclass, replace

import numpy as np

from models.measures.calibration import surplus
from models.measures.censoring import dealt_out
from models.measures.checks import FEWEST_TO_CHECK, Check, on_both_readings, run_checks
from models.measures.labelled import LabelledAnswers
from models.measures.quality import assess
from models.measures.ranking import harrell_c
from models.measures.rates import measure
from models.record import Floats
from models.store.card import Quality, Verdict
from models.store.model import Model
from models.tasks.task import Task

FEWEST_TO_HOLD = 30
_UNRELATED = 0.02
"""How far from 0.5 Harrell's C for the end of follow-up may be, if risk has no bearing on it."""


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
    completed = _completed_by_risk(answers) if _follow_up_depends_on_risk(answers) else None
    for reading in filter(None, (presumed, completed)):
        others = run_checks(model, reading, measure(model.task, reading))
        checks = on_both_readings(checks, others)
    patients = dict(zip(model.task.classes, answers.patients_by_class(), strict=True))
    verdict, reason = _decide(checks, patients, already_seen)
    if verdict == "too few cases to say" and not already_seen:
        reason = _too_little_follow_up(model.task, answers, presumed) or reason
    if verdict == "holds" and _fewer_events_get_the_class(model, local):
        reason += (
            " But these patients' risks are lower than its cohort's, so the sensitivity is lower "
            "too. If you use the class, and not only the risk, `clinfer recalibrate` moves its "
            "threshold."
        )
    if completed:
        reason += (
            " How long patients were followed depends on their risk, which biases the measures. "
            f"Allowing for it, the observed risk is about {completed.truth.mean():.0%}, and each "
            "check's interval takes that in too."
        )
    return Judgement(verdict, reason, local, checks)


def _fewer_events_get_the_class(model: Model, local: Quality) -> bool:
    here, stated = local.overall.sensitivity, model.card.quality.overall.sensitivity
    return bool(model.task.horizon_months and here and stated and here.high < stated.low)


def _follow_up_depends_on_risk(answers: LabelledAnswers) -> bool:
    """Whether risk clearly ranks the times at which patients were censored."""
    if not answers.censoring or min(answers.patients_by_class()) < FEWEST_TO_CHECK:
        return False
    ranking = harrell_c(replace(answers, truth=(answers.weights == 0).astype(np.intp)))
    return bool(ranking and max(ranking.low - 0.5, 0.5 - ranking.high) > _UNRELATED)


def _completed_by_risk(answers: LabelledAnswers) -> LabelledAnswers:
    """Gives each censored case a class, by the events among cases of a like risk."""
    censoring, risk = answers.censoring, answers.probabilities[:, 1]
    assert censoring
    so_far, order = censoring.hazard_so_far(risk), risk.argsort(kind="stable")
    chance = censoring.chance_of_event(risk, so_far.max() - so_far)
    return replace(answers, truth=dealt_out(chance, order), months=None)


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
