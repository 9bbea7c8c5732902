"""Replays stored inputs through a candidate model, and sets it beside what was answered."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.audit.store import Store
from app.monitoring.stored import checked_inputs, reading_records, stored_inputs
from models.answers.route import answer
from models.errors import ClinferError
from models.measures.checks import FEWEST_TO_CHECK
from models.measures.intervals import spanning
from models.measures.rates import differences, flag_counts, measure
from models.measures.verdict import classes_short_of
from models.monitoring.cases import Cases
from models.monitoring.document import CandidateComparison
from models.record import Floats, Ints, Mask
from models.review.flags import any_raised
from models.store.model import Model
from models.tasks.task import Task

MayHaveLearnt = Callable[[Floats], Mask | None]
"""Which (rows, fields) equal a row that the candidate was fitted on. None if that is unknown."""

_UNKNOWN_ROWS = (
    "The candidate's .rows file, which `train` and `recalibrate` write beside it, is not at hand, "
    "so the cases that it was fitted on cannot be left out. Put it back, or fit the model again."
)
_FITTED_ON_THEM = (
    "Cases that equal a row it was fitted on are left out, with those patients' other cases. Wait "
    "for new outcomes, or fit it on earlier ones: `clinfer outcomes export --until DATE`."
)


@dataclass(frozen=True)
class _Replay:
    cases: Cases
    """With the candidate's answers in place of those that were given."""
    answered: Mask
    learnt: Mask | None


def compare(
    store: Store, task: Task, cases: Cases, candidate: Model, may_have_learnt: MayHaveLearnt
) -> CandidateComparison:
    _check_fit(task, candidate.task)
    with reading_records():
        replay = _replay(store, cases, candidate, may_have_learnt)
    given, new = cases, replay.cases
    if not replay.answered.all():
        given, new = given.where(replay.answered), new.where(replay.answered)
    size = len(task.classes)
    changes = np.bincount(given.answer * size + new.answer, minlength=size**2).reshape(size, size)
    return CandidateComparison(
        model=candidate.name,
        model_version=candidate.version,
        cases=len(given),
        refused=len(cases) - len(given),
        agreement=round(changes.trace() / len(given), 5) if len(given) else None,
        changes={
            name: dict(zip(task.classes, row, strict=True))
            for name, row in zip(task.classes, changes.tolist(), strict=True)
        },
        flags=flag_counts(given.raised, given.warned),
        candidate_flags=flag_counts(new.raised, new.warned),
        **_on_outcomes(
            task, given, new, None if replay.learnt is None else cases.patient[replay.learnt]
        ),
    )


def _check_fit(task: Task, candidate: Task) -> None:
    if (candidate.name, candidate.classes) != (task.name, task.classes):
        raise ClinferError("The candidate is of another task, or has other classes.")
    units = {field.name: field.unit for field in task.inputs}
    if changed := [f.name for f in candidate.inputs if units.get(f.name, f.unit) != f.unit]:
        raise ClinferError(f"The candidate takes {', '.join(changed)} in another unit.")


def _replay(store: Store, cases: Cases, model: Model, may_have_learnt: MayHaveLearnt) -> _Replay:
    columns = ("answer", "probabilities", "raised", "warned")
    new = replace(cases, **{name: np.zeros_like(getattr(cases, name)) for name in columns})
    answered, learnt, is_known = np.zeros(len(cases), bool), np.zeros(len(cases), bool), True
    has_outcomes = cases.has_outcome.any()
    for at, inputs in stored_inputs(store, cases.sequence):
        checked = checked_inputs(model.validator, inputs, scoring=True)
        answers, valid = answer(model.predictor, checked), at[checked.valid]
        answered[valid], new.answer[valid] = True, answers.answer
        new.probabilities[valid], new.raised[valid] = answers.probabilities, answers.raised
        # A flag that no model raised, such as a result that was skipped, would be there still.
        from_elsewhere = cases.warned[valid] & ~any_raised(cases.raised[valid], about="case")
        new.warned[valid] = any_raised(answers.raised, about="case") | from_elsewhere
        # Any case may have been fitted on, with a label that never came to the trail.
        if has_outcomes and is_known:
            held = may_have_learnt(checked.values)
            is_known, learnt[at] = held is not None, False if held is None else held
    return _Replay(new, answered, learnt if is_known else None)


def _on_outcomes(
    task: Task, given: Cases, new: Cases, learnt_patients: Ints | None
) -> dict[str, Any]:
    """The rest of the comparison, on the patients that the candidate was not fitted on."""
    undecided = {"verdict": "too few cases to say", "cases_with_outcome": 0}
    if learnt_patients is None:
        return undecided | {"cases_fitted_on": None, "reason": _UNKNOWN_ROWS}
    is_learnt = np.isin(given.patient, learnt_patients)
    fresh = given.counted & ~is_learnt
    before, after = given.labelled(task, fresh), new.labelled(task, fresh)
    fitted_on = np.count_nonzero(given.counted & given.has_outcome & is_learnt)
    counts = {"cases_fitted_on": fitted_on, "cases_with_outcome": len(before)}
    patients = dict(zip(task.classes, before.patients_by_class(), strict=True))
    if scarce := classes_short_of(FEWEST_TO_CHECK, patients):
        known = (
            f"follow-up to an event or to {task.horizon_in_words}"
            if task.horizon_months
            else "an outcome"
        )
        reason = f"Each class needs {FEWEST_TO_CHECK} patients with {known}. There are {scarce}."
        advice = f" {_FITTED_ON_THEM}" if fitted_on else ""
        return undecided | counts | {"reason": reason + advice}
    changes = differences(task, before, after)
    if given.awaits_news(task):  # Else late news would favour whichever model gives higher risks.
        presumed = differences(task, given.presumed(task, fresh), new.presumed(task, fresh))
        changes = {name: spanning(change, presumed[name]) for name, change in changes.items()}
    brier, missed = changes["brier"], changes.get("missed_unflagged")
    verdict = "better" if brier.high < 0 else "worse" if brier.low > 0 else "not clearly different"
    reason = f"By Brier score, on {len(before):,} cases with an outcome that it was not fitted on."
    if given.awaits_news(task):
        reason += " Follow-up is not up to date, and the intervals are wider for that."
    if missed and missed.low > 0:
        verdict, reason = "worse", "It misses more disease with no flag, whatever its Brier score."
    return counts | {
        "answered": measure(task, before),
        "candidate": measure(task, after),
        "differences": changes,
        "verdict": verdict,
        "reason": reason,
    }
