"""Takes every measure of a set of answers, each with its 95% interval by patient."""

import numpy as np

from models.measures.calibration import by_horizon, calibration_error
from models.measures.intervals import between_0_and_1, error_of_mean, mean_of, share_of
from models.measures.labelled import LabelledAnswers, count_distinct
from models.measures.ranking import auc, harrell_c
from models.record import Floats, Ints, Mask
from models.review.flags import CODES, any_raised
from models.store.card import Estimate, Measures
from models.tasks.task import Task

_DECIMALS = 5
_COMPARED = ("accuracy", "sensitivity", "specificity", "missed_unflagged")

Share = tuple[Mask, Mask]
"""What to count, and the answers to count it among."""


def squared_errors(answers: LabelledAnswers) -> Floats:
    """(answers,): each one's term of the Brier score."""
    return brier_terms(answers.probabilities, answers.truth)


def brier_terms(probabilities: Floats, truth: Ints) -> Floats:
    certain = np.eye(probabilities.shape[1])[truth]
    errors: Floats = ((probabilities - certain) ** 2).sum(axis=1) / 2
    return errors


def measure(task: Task, answers: LabelledAnswers) -> Measures:
    """A measure is None where the answers lack a class that it needs, or follow-up is too short."""
    if not len(answers):
        return Measures(rows=0)
    estimates = _at_horizon(task, answers) if answers.reaches_horizon else {}
    estimates["harrell_c"] = harrell_c(answers)
    flagged = flag_counts(answers.raised, answers.warned)
    return Measures(
        rows=count_distinct(answers.case),
        censored=count_distinct(answers.case[answers.weights == 0]) if answers.horizon else None,
        flag_rates={name: round(n / len(answers), _DECIMALS) for name, n in flagged.items()},
        **{name: rounded(estimate) for name, estimate in estimates.items() if estimate},
    )


def _at_horizon(task: Task, answers: LabelledAnswers) -> dict[str, Estimate | None]:
    """The measures that need each case's class: all but Harrell's C."""
    estimates = {name: mean_share(answers, each) for name, each in _shares(task, answers).items()}
    brier = answers.pseudo_values(squared_errors(answers))
    estimates["brier"] = between_0_and_1(
        max(brier.mean(), 0), error_of_mean(brier, answers.patient), answers.known_patients()
    )
    if all(answers.patients_by_class()):
        estimates |= {"auc": auc(answers), "calibration_error": calibration_error(answers)}
        return estimates | (by_horizon(answers) if answers.horizon else {})
    # These would describe how the cases were chosen, not the model. With a horizon, events come
    # to light long before anybody is known to be free of them.
    of_the_mix = ["ppv", "npv", *(["accuracy", "brier", "error_unflagged"] * bool(answers.horizon))]
    return estimates | dict.fromkeys(of_the_mix)


def differences(task: Task, before: LabelledAnswers, after: LabelledAnswers) -> dict[str, Estimate]:
    """`after` less `before`, by measure. They answer the same cases, in the same order."""
    everyone = np.ones(len(before), dtype=bool)
    changes = {"brier": (squared_errors(after) - squared_errors(before), everyone)}
    old, new = _shares(task, before), _shares(task, after)
    for name in _COMPARED:
        if len(old.get(name, [])) == 1:  # Not a mean over classes.
            (was, among), (now, _) = old[name][0], new[name][0]
            changes[name] = (1.0 * now - was, among)
    return {name: rounded(_mean_among(before, *change)) for name, change in changes.items()}


def _mean_among(answers: LabelledAnswers, terms: Floats, among: Mask) -> Estimate:
    weights = answers.weights
    mean = np.average(terms, weights=weights * among)
    influence = among * (terms - mean) / np.average(among, weights=weights)
    return mean_of(mean + answers.pseudo_values(influence), answers.patient)


def rounded(estimate: Estimate) -> Estimate:
    return Estimate(**{end: round(figure, _DECIMALS) for end, figure in estimate})


def flag_counts(raised: Mask, warned: Mask) -> dict[str, int]:
    """The answers with each flag, with any about the `case`, and with `any` at all."""
    flagged = {code: any_raised(raised, code) for code in CODES}
    flagged |= {"case": warned, "any": warned | any_raised(raised)}
    return {name: int(has.sum()) for name, has in flagged.items()}


def _shares(task: Task, answers: LabelledAnswers) -> dict[str, list[Share]]:
    """By measure, with a share for each assessed class where the measure is a mean over them."""
    truth, answer = answers.truth, answers.answer
    pairs = [(truth == label, answer == label) for label in answers.assessed]
    shares = {
        "accuracy": [(answer == truth, np.ones(len(truth), dtype=bool))],
        "sensitivity": [(said, has) for has, said in pairs],
        "specificity": [(~said, ~has) for has, said in pairs],
        "ppv": [(has, said) for has, said in pairs],
        "npv": [(~has, ~said) for has, said in pairs],
        "error_unflagged": [(answer != truth, ~answers.warned)],
    }
    if (healthy := task.healthy_index) is not None:
        reassured, diseased = (answer == healthy) & ~answers.warned, truth != healthy
        shares["missed_unflagged"] = [(reassured, diseased)]
        if task.review.ruling_out_needs:
            shares["missed_among_examined"] = [(reassured, diseased & answers.examined)]
    return shares


def mean_share(answers: LabelledAnswers, shares: list[Share]) -> Estimate | None:
    """Averaging the ends of several classes' intervals errs on the wide side."""
    each, weights = [], answers.weights
    for what, among in shares:
        if not (known := among & (weights > 0)).any():
            return None
        unequal = weights[known] if answers.censoring else None
        each.append(share_of(what[known], answers.patient[known], unequal))
    value, low, high = np.mean([(share.value, share.low, share.high) for share in each], axis=0)
    return Estimate(value=value, low=low, high=high)
