"""Says who has an outcome, and what that does to the measures and the verdict."""

import numpy as np

from models.measures.labelled import LabelledAnswers
from models.measures.quality import FEWEST_IN_SUBGROUP
from models.measures.verdict import Judgement
from models.monitoring.cases import Cases
from models.monitoring.document import ClassFollowUp, FollowUp, HorizonFollowUp
from models.monitoring.outcomes import well_followed
from models.store.card import Verdict
from models.tasks.task import Task

_RECALIBRATE_ON = "The file for that comes from `clinfer outcomes export`."
_BOTH_READINGS = (
    "Follow-up is not up to date, so each check's interval takes in both the outcomes as reported "
    "and no event for those who have not been heard of. Newer follow-up would narrow it."
)


def follow_up_of(task: Task, cases: Cases, withheld: int = 0) -> FollowUp:
    answered, known = cases.follow_up(task)
    shares = known / answered.clip(1)
    by_answer = [
        ClassFollowUp(answered=name, cases=n, cases_with_outcome=k, share=share if n else None)
        for name, n, k, share in zip(task.classes, answered, known, shares, strict=True)
    ]
    if not known.any():
        return FollowUp(state="none", by_answer=by_answer)
    horizon = _by_horizon(task, cases, withheld) if task.horizon_months else None
    if (known == answered).all():
        return FollowUp(state="complete", by_answer=by_answer, withheld=withheld, horizon=horizon)
    is_even = well_followed(shares)[answered > 0].all()
    at_worst, if_alike = (None, None) if horizon else _sensitivities(task, cases)
    return FollowUp(
        state="partial" if is_even else "uneven",
        by_answer=by_answer,
        withheld=withheld,
        sensitivity_at_worst=at_worst,
        sensitivity_if_alike=if_alike,
        horizon=horizon,
    )


def _sensitivities(task: Task, cases: Cases) -> tuple[float | None, float | None]:
    """At worst, and by Begg and Greenes' correction."""
    if (healthy := task.healthy_index) is None:
        return None, None
    is_known = cases.counted & cases.has_outcome
    answered, known, ill = (
        np.bincount(cases.answer[which], minlength=len(task.classes))
        for which in (cases.counted, is_known, is_known & (cases.truth != healthy))
    )
    if not ill.any():
        return None, None
    at_worst = (ill.sum() - ill[healthy]) / (ill.sum() + answered[healthy] - known[healthy])
    scaled = ill * answered / known.clip(1)
    if_alike = 1 - scaled[healthy] / scaled.sum()
    return _rounded(at_worst), _rounded(if_alike) if known[answered > 0].all() else None


def _by_horizon(task: Task, cases: Cases, withheld: int) -> HorizonFollowUp:
    reported, presumed = cases.labelled(task), cases.presumed(task)
    is_reached = reported.patients_by_class()[0] > 0
    return HorizonFollowUp(
        months=task.horizon_months,
        too_recent=np.count_nonzero(cases.has_outcome & ~cases.counted) - withheld,
        awaiting_news=cases.awaits_news(task),
        predicted_risk=_rounded(presumed.probabilities[:, 1].mean()) if is_reached else None,
        risk_as_reported=_risk(reported) if is_reached else None,
        risk_if_no_news_is_good=_risk(presumed) if is_reached else None,
    )


def _risk(answers: LabelledAnswers) -> float:
    return _rounded(np.average(answers.truth, weights=answers.weights))


def _rounded(share: float) -> float:
    return round(float(share), 5)


def what_is_unknown(task: Task, follow_up: FollowUp) -> list[str]:
    """The sentences that must stand beside the measures, or beside a file of these cases."""
    sentences = _of_horizon(task, follow_up.horizon) if follow_up.horizon else _of_shares(follow_up)
    if follow_up.withheld:
        sentences.append(
            f"Outcomes that are left out, so that nobody's can be singled out: "
            f"{follow_up.withheld:,}. Without the `records` right, measures are of whole months "
            f"that have the outcomes of {FEWEST_IN_SUBGROUP} patients between them."
        )
    return sentences


def _of_horizon(task: Task, horizon: HorizonFollowUp) -> list[str]:
    sentences = []
    if horizon.risk_as_reported is None:
        sentences.append(
            f"The risk within {task.horizon_in_words} cannot be measured: no case that counts is "
            "known to be free of the event by then. Events come to light first, and say little "
            "alone. Send the follow-up of patients without one too, with its months."
        )
    elif horizon.awaiting_news:
        sentences.append(
            "Some patients have no outcome, or have not been heard of since others' events were "
            f"reported. The risk within {task.horizon_in_words} is {horizon.risk_as_reported:.1%} "
            "by the outcomes as reported, which the measures use, and "
            f"{horizon.risk_if_no_news_is_good:.1%} if no news means no event. Nothing here can "
            "tell which is nearer the truth. Bring every patient's follow-up up to date."
        )
    if horizon.too_recent:
        sentences.append(
            f"Outcomes that are left out for now: {horizon.too_recent:,}. Their cases are under "
            f"{task.horizon_in_words} old, and few of that age have one. Events are reported "
            "first, so they would overstate the risk. Alarms use them."
        )
    return sentences


def _of_shares(follow_up: FollowUp) -> list[str]:
    if follow_up.state in ("none", "complete"):
        return []
    shares = " and ".join(
        f"{row.cases_with_outcome:,} of {row.cases:,} “{row.answered}” answers"
        for row in follow_up.by_answer
        if row.cases
    )
    return [
        f"Follow-up is incomplete: there is an outcome for {shares}. The measures are of those "
        "cases alone. A missed case with no outcome is in none of them, so the true sensitivity "
        "may be much lower."
    ]


def qualified_verdict(judgement: Judgement, follow_up: FollowUp) -> tuple[Verdict, str]:
    """A model cannot be said to hold where its answers decided who was followed up."""
    verdict, reason = judgement.verdict, judgement.reason
    if verdict.startswith("needs"):
        reason += f" {_RECALIBRATE_ON}"
    if horizon := follow_up.horizon:
        has_two = horizon.awaiting_news and horizon.risk_as_reported is not None
        return verdict, f"{reason} {_BOTH_READINGS}" if has_two else reason
    if verdict == "holds" and follow_up.state == "uneven":
        return "too few cases to say", (
            "No check failed, but some answers were followed up far less often than others, which "
            "can hide missed cases. Gather outcomes for all of those, or for a random sample."
        )
    if follow_up.state == "uneven":
        reason += (
            " Some answers were followed up far less often than others, which can itself fail a "
            "check, and would mislead a model fitted on these cases. Gather those outcomes first."
        )
    elif follow_up.state == "partial":
        reason += " This is of the cases with an outcome, which may differ from the others."
    return verdict, reason
