"""Puts into words why a clinician should not rely on an answer. It names fields, never values."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from models.inference.predictor import Predictions, Predictor
from models.record import Mask

AMBIGUOUS, ATYPICAL, NOT_RULED_OUT = CODES = ("ambiguous", "atypical", "not_ruled_out")
_MOST_MISFITS_NAMED = 4

Flag = dict[str, str]


def review(predictor: Predictor, found: Predictions) -> list[list[Flag]]:
    """Each case's flags, as {"code", "message"}."""
    flags: list[list[Flag]] = [[] for _ in range(len(found.answer))]
    for code, raised, messages in (
        (AMBIGUOUS, found.ambiguous, _ambiguous),
        (ATYPICAL, found.atypical, _atypical),
        (NOT_RULED_OUT, found.not_ruled_out, _not_ruled_out),
    ):
        if rows := raised.nonzero()[0].tolist():
            for row, message in zip(rows, messages(predictor, found, rows), strict=True):
                flags[row].append({"code": code, "message": message})
    return flags


def _ambiguous(predictor: Predictor, found: Predictions, rows: list[int]) -> Iterator[str]:
    classes = predictor.task.classes
    if predictor.scarce_classes:
        yield from [_too_little_evidence(predictor)] * len(rows)
        return
    for plausible in found.plausible.take(rows, axis=0).tolist():
        names = list(compress(classes, plausible))
        if len(names) > 1:
            yield f"The fields given do not settle it: {_listed(names)} are each plausible."
        elif names:
            yield f"The case is borderline: {names[0]} is plausible, and this answer is doubtful."
        else:
            yield "The case is borderline: it is not typical of any class."


def _too_little_evidence(predictor: Predictor) -> str:
    classes, patients = predictor.task.classes, predictor.calibration.patients
    counts = [f"{patients[index]} with {classes[index]}" for index in predictor.scarce_classes]
    return (
        f"This model rests on too few patients ({_listed(counts)}) to keep to its stated error "
        "rate, so none of its answers can be relied on alone."
    )


def _atypical(predictor: Predictor, found: Predictions, rows: list[int]) -> Iterator[str]:
    names = [field.name for field in predictor.task.inputs]
    outside = found.outside.take(rows, axis=0)
    misfits = _misfits(predictor, found, rows) & found.odd.take(rows)[:, None]
    misfits &= ~outside[:, : misfits.shape[1]]
    for far, unlike in zip(outside.tolist(), misfits.tolist(), strict=True):
        message = ""
        if any(far):
            message += f"Well outside the usual range: {_listed([*compress(names, far)])}. "
        if any(unlike):
            message += (
                "Unlike the training cases, given the other fields: "
                f"{_listed([*compress(names, unlike)])}. "
            )
        yield message + "Check the values and their units; the answer may not hold for this case."


def _misfits(predictor: Predictor, found: Predictions, rows: list[int]) -> Mask:
    """(rows, fields): the few fields that account for most of each case's oddness."""
    filling = found.filling
    missing = filling.missing.take(rows, axis=0)
    misfit = predictor.pipeline.imputer.misfit(filling.normal.take(rows, axis=0), missing)
    greatest = np.sort(misfit, axis=1)[:, -_MOST_MISFITS_NAMED:]
    named: Mask = (misfit >= np.maximum(greatest[:, :1], greatest[:, -1:] / 2)) & ~missing
    return named


def _not_ruled_out(predictor: Predictor, found: Predictions, rows: list[int]) -> Iterator[str]:
    rules = predictor.task.review
    if rules.never_ruled_out:
        yield from [rules.never_ruled_out] * len(rows)
        return
    missing = found.filling.missing.take(rows, axis=0)
    signs = predictor.warning_signs(found.filling.values.take(rows, axis=0)) & ~missing
    lacking = predictor.lacking_examinations(missing)
    for abnormal, absent in zip(signs.tolist(), lacking.tolist(), strict=True):
        reasons = []
        if names := list(compress(predictor.task.field_names, abnormal)):
            reasons.append(f"with an abnormal {_listed(names)}")
        if names := list(compress(rules.ruling_out_needs, absent)):
            reasons.append(f"without {_listed(names)}")
        yield f"Disease cannot be ruled out {', or '.join(reasons)}."


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
