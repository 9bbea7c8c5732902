"""Takes every measure of a set of answers, each with its 95% interval by patient."""

import numpy as np

from models.measures.intervals import between_0_and_1, error_of_mean, mean_of, share_of
from models.measures.labelled import LabelledAnswers, count_distinct
from models.record import Floats, Ints, Mask
from models.review.flags import CODES, any_raised
from models.store.card import Estimate, Measures
from models.tasks.task import Task

RISK_BANDS = 10
_DECIMALS = 5

Share = tuple[Mask, Mask]
"""What to count, and the answers to count it among."""


def assessed_classes(classes: int) -> range:
    """The classes that are each set against the rest: of two, only the positive one."""
    return range(1 if classes == 2 else 0, classes)


def risk_bands(risk: Floats) -> Ints:
    return np.minimum((risk * RISK_BANDS).astype(np.intp), RISK_BANDS - 1)


def squared_errors(answers: LabelledAnswers) -> Floats:
    """(answers,): each one's term of the Brier score."""
    certain = np.eye(answers.probabilities.shape[1])[answers.truth]
    errors: Floats = ((answers.probabilities - certain) ** 2).sum(axis=1) / 2
    return errors


def measure(task: Task, answers: LabelledAnswers) -> Measures:
    """A measure is None where the answers lack a class that it needs."""
    if not len(answers):
        return Measures(rows=0)
    patients_by_class = answers.patients_by_class()
    estimates = {
        name: _mean_share(shares, answers.patient)
        for name, shares in _shares(task, answers).items()
        if all(among.any() for _, among in shares)
    }
    errors = squared_errors(answers)
    estimates["brier"] = between_0_and_1(
        errors.mean(), error_of_mean(errors, answers.patient), count_distinct(answers.patient)
    )
    if all(patients_by_class):
        estimates["auc"] = _auc(answers, min(patients_by_class))
        estimates["calibration_error"] = _calibration_error(answers)
    else:  # They would describe how the cases were chosen, not the model.
        estimates.pop("ppv", None)
        estimates.pop("npv", None)
    return Measures(
        rows=count_distinct(answers.case),
        flag_rates=_flag_rates(answers),
        **{name: rounded(estimate) for name, estimate in estimates.items()},
    )


def rounded(estimate: Estimate) -> Estimate:
    return Estimate(**{end: round(figure, _DECIMALS) for end, figure in estimate})


def _flag_rates(answers: LabelledAnswers) -> dict[str, float]:
    flagged = {code: any_raised(answers.raised, code) for code in CODES}
    flagged |= {"case": answers.warned, "any": answers.warned | any_raised(answers.raised)}
    return {name: round(float(has.mean()), _DECIMALS) for name, has in flagged.items()}


def _shares(task: Task, answers: LabelledAnswers) -> dict[str, list[Share]]:
    """By measure, with a share for each assessed class where the measure is a mean over them."""
    truth, answer = answers.truth, answers.answer
    pairs = [(truth == label, answer == label) for label in assessed_classes(len(task.classes))]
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


def _mean_share(shares: list[Share], patients: Ints) -> Estimate:
    """Averaging the ends of several classes' intervals errs on the wide side."""
    each = [share_of(what[among], patients[among]) for what, among in shares]
    value, low, high = np.mean([(share.value, share.low, share.high) for share in each], axis=0)
    return Estimate(value=value, low=low, high=high)


def _auc(answers: LabelledAnswers, fewest_patients: int) -> Estimate:
    """The chance that a case with the class outranks one without. DeLong's error, by patient."""
    classes = assessed_classes(answers.probabilities.shape[1])
    areas, influence = [], np.zeros(len(answers))
    for label in classes:
        risk, has = answers.probabilities[:, label], answers.truth == label
        outranks = _share_below(risk[has], risk[~has])
        is_outranked = 1 - _share_below(risk[~has], risk[has])
        areas.append(outranks.mean())
        influence[has] += (outranks - areas[-1]) / has.mean()
        influence[~has] += (is_outranked - areas[-1]) / (~has).mean()
    error = error_of_mean(influence / len(classes), answers.patient)
    return between_0_and_1(float(np.mean(areas)), error, fewest_patients)


def _share_below(risks: Floats, others: Floats) -> Floats:
    """For each of `risks`, the share of `others` that are lower. A tie counts half."""
    ranked = np.sort(others)
    below = ranked.searchsorted(risks, "left") + ranked.searchsorted(risks, "right")
    return below / (2 * len(ranked))


def _calibration_error(answers: LabelledAnswers) -> Estimate:
    """Each answer adds its gap, with the sign that its band of risk has on the whole."""
    classes = assessed_classes(answers.probabilities.shape[1])
    terms = np.zeros(len(answers))
    for label in classes:
        risk = answers.probabilities[:, label]
        band, gap = risk_bands(risk), risk - (answers.truth == label)
        terms += np.sign(np.bincount(band, gap))[band] * gap
    error = mean_of(terms / len(classes), answers.patient)
    return Estimate(value=abs(error.value), low=max(error.low, 0), high=min(abs(error.high), 1))
