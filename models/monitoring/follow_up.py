"""Says who has an outcome, and what that does to the measures and the verdict."""

import numpy as np

from models.measures.verdict import Judgement
from models.monitoring.cases import Cases
from models.monitoring.document import ClassFollowUp, FollowUp
from models.monitoring.outcomes import well_followed
from models.store.card import Verdict
from models.tasks.task import Task

_RECALIBRATE_ON = "The file for that comes from `clinfer outcomes export`."


def follow_up_of(task: Task, cases: Cases) -> FollowUp:
    answered, known = cases.follow_up(task)
    shares = known / answered.clip(1)
    by_answer = [
        ClassFollowUp(answered=name, cases=n, cases_with_outcome=k, share=share if n else None)
        for name, n, k, share in zip(task.classes, answered, known, shares, strict=True)
    ]
    if not known.any():
        return FollowUp(state="none", by_answer=by_answer)
    if (known == answered).all():
        return FollowUp(state="complete", by_answer=by_answer)
    is_even = well_followed(shares)[answered > 0].all()
    follow_up = FollowUp(state="partial" if is_even else "uneven", by_answer=by_answer)
    if (healthy := task.healthy_index) is None:
        return follow_up
    is_ill = cases.has_outcome & (cases.truth != healthy)
    ill = np.bincount(cases.answer[is_ill], minlength=len(answered))
    if not ill.any():
        return follow_up
    unknown_healthy = answered[healthy] - known[healthy]
    figures = {"sensitivity_at_worst": (ill.sum() - ill[healthy]) / (ill.sum() + unknown_healthy)}
    if known[answered > 0].all():  # Begg and Greenes' correction.
        scaled = ill * answered / known.clip(1)
        figures["sensitivity_if_alike"] = 1 - scaled[healthy] / scaled.sum()
    return follow_up.model_copy(update={k: round(float(v), 5) for k, v in figures.items()})


def incompleteness(follow_up: FollowUp) -> str | None:
    """The sentence that must stand beside any sensitivity."""
    if follow_up.state in ("none", "complete"):
        return None
    shares = " and ".join(
        f"{row.cases_with_outcome:,} of {row.cases:,} “{row.answered}” answers"
        for row in follow_up.by_answer
        if row.cases
    )
    return (
        f"Follow-up is incomplete: there is an outcome for {shares}. The measures are of those "
        "cases alone. A missed case with no outcome is in none of them, so the true sensitivity "
        "may be much lower."
    )


def qualified_verdict(judgement: Judgement, follow_up: FollowUp) -> tuple[Verdict, str]:
    """A model cannot be said to hold where its answers decided who was followed up."""
    verdict, reason = judgement.verdict, judgement.reason
    if verdict == "holds" and follow_up.state == "uneven":
        return "too few cases to say", (
            "No check failed, but some answers were followed up far less often than others, which "
            "can hide missed cases. Gather outcomes for all of those, or for a random sample."
        )
    if verdict.startswith("needs"):
        reason += f" {_RECALIBRATE_ON}"
    if follow_up.state == "uneven":
        reason += (
            " Some answers were followed up far less often than others, which can itself fail a "
            "check, and would mislead a model fitted on these cases. Gather those outcomes first."
        )
    elif follow_up.state == "partial":
        reason += " This is of the cases with an outcome, which may differ from the others."
    return verdict, reason
