"""Puts a batch's flags into words. They name fields, and never give a value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from models.inference.calibration import patients_needed
from models.inference.predictor import Predictions, Predictor
from models.record import Mask
from models.review.flags import AMBIGUOUS, ATYPICAL, KINDS, NOT_RULED_OUT, Flag, FlagKind
from models.tasks.field import Field
from models.tasks.task import Task

_MOST_MISFITS_NAMED = 4
_MOST_REMEMBERED = 1024


class Sentence(NamedTuple):
    """Words that go around a list of fields, which is written by name or by label."""

    before: str
    fields: Sequence[Field] = ()
    after: str = ""


Reasons = list[Sentence]
Marks = tuple[bool, ...]


def worded_flags(predictor: Predictor, predictions: Predictions) -> list[list[Flag]]:
    """Each case's flags. Cases share them, so none may be changed."""
    flags: list[list[Flag]] = [[] for _ in range(len(predictions.answer))]
    for kind, raised in zip(KINDS, predictions.raised.T.tolist(), strict=True):
        if any(raised):
            rows = list(compress(range(len(raised)), raised))
            for row, flag in zip(rows, _flags(kind, predictor, predictions, rows), strict=True):
                flags[row].append(flag)
    return flags


def _flags(
    kind: FlagKind, predictor: Predictor, predictions: Predictions, rows: list[int]
) -> Iterable[Flag]:
    if kind.about == "model":
        return [_remembered(predictor, kind)] * len(rows)
    if kind.code == ATYPICAL:
        return (flag_for(kind, reasons) for reasons in _atypical(predictor, predictions, rows))
    concerns = predictions.concerns
    marks = (
        [predictions.plausible] if kind.code == AMBIGUOUS else [concerns.signs, concerns.lacking]
    )
    by_row = zip(*(map(tuple, _marked(some, rows)) for some in marks), strict=True)
    return (_remembered(predictor, kind, *row_marks) for row_marks in by_row)


def _remembered(predictor: Predictor, kind: FlagKind, *marks: Marks) -> Flag:
    """Most flags are one of a few, which take longer to word than their case takes to score."""
    memory = predictor.flags_in_words
    if (flag := memory.get((kind, marks))) is None:
        if len(memory) >= _MOST_REMEMBERED:
            memory.clear()
        flag = memory[kind, marks] = flag_for(kind, _REASONS[kind](predictor, *marks))
    return flag


def flag_for(kind: FlagKind, reasons: Reasons) -> Flag:
    names = [field.name for sentence in reasons for field in sentence.fields]
    flag = Flag(
        code=kind.code,
        about=kind.about,
        message=_written(reasons, "name"),
        fields=list(dict.fromkeys(names)),
    )
    if names:
        flag["display"] = _written(reasons, "label")
    return flag


def _written(reasons: Reasons, by: str) -> str:
    return " ".join(
        before + _listed([getattr(field, by) for field in fields]) + after
        for before, fields, after in reasons
    )


def _listed(names: list[str]) -> str:
    if len(names) < 2:
        return "".join(names)
    joint = "; " if any("," in name for name in names) else ", "
    return f"{joint.join(names[:-1])} and {names[-1]}"


def _marked(marks: Mask | None, rows: list[int]) -> Iterable[list[bool]]:
    return [[]] * len(rows) if marks is None else marks.take(rows, axis=0).tolist()


def _ambiguous(predictor: Predictor, plausible: Marks) -> Reasons:
    names = list(compress(predictor.task.classes, plausible))
    if horizon := predictor.task.horizon_in_words:
        text = f"Either outcome is plausible within {horizon}. Read the risk, and not the class."
    elif len(names) > 1:
        text = f"The fields given do not settle it: {_listed(names)} are each plausible."
    elif names:
        text = f"The case is borderline: {names[0]} is plausible, and this answer is doubtful."
    else:
        text = "The case is borderline: it is not typical of any class."
    return [Sentence(text)]


def _atypical(predictor: Predictor, predictions: Predictions, rows: list[int]) -> Iterator[Reasons]:
    task, concerns = predictor.task, predictions.concerns
    cautions = [
        Sentence(f"{caution.message} See ", [task.field(name) for name in caution.when], ".")
        for caution in task.review.cautions
    ]
    notes = [Sentence("", [field], f": {note}") for field, _, note in predictor.checklist.noted]
    disagreement = []
    if assessment := task.review.assessment:
        text = f"This risk disagrees with {assessment.by}: it is far below the one implied by "
        advice = f". Follow {assessment.by}."
        disagreement = [Sentence(text, [task.field(assessment.field)], advice)]
    disagrees = None if predictions.disagrees is None else predictions.disagrees[:, None]
    for cautioned, noted, untried, disagreed, unusual in zip(
        _marked(concerns.cautions, rows),
        _marked(concerns.notes, rows),
        _marked(concerns.untried, rows),
        _marked(disagrees, rows),
        _unusual_values(predictor, predictions, rows),
        strict=True,
    ):
        # Two cautions can share a message, and one of them says enough.
        distinct = {sentence.before: sentence for sentence in compress(cautions, cautioned)}
        yield [
            *distinct.values(),
            *compress(notes, noted),
            *(_untried(task, [*compress(predictor.checklist.untried, untried)]) if untried else ()),
            *compress(disagreement, disagreed),
            *unusual,
        ]


def _untried(task: Task, sent: list[Field]) -> Iterator[Sentence]:
    if unused := [field for field in sent if field.name not in task.field_names]:
        yield Sentence("This model was trained without, and so did not use: ", unused, ".")
    if unassessed := [field for field in sent if field.name in task.field_names]:
        text = "This risk is not assessed, since the model was calibrated on cases without: "
        yield Sentence(text, unassessed, ".")


def _unusual_values(
    predictor: Predictor, predictions: Predictions, rows: list[int]
) -> Iterator[Reasons]:
    inputs = predictor.task.inputs
    outside, odd = predictions.outside.take(rows, axis=0), predictions.odd.take(rows)
    misfits = None
    if odd.any():
        misfits = _misfits(predictor, predictions, rows) & odd[:, None]
        misfits &= ~outside[:, : misfits.shape[1]]
    for far, unlike in zip(outside.tolist(), _marked(misfits, [*range(len(rows))]), strict=True):
        reasons = [
            Sentence(words, [*compress(inputs, marks)], ".")
            for words, marks in (
                ("Well outside the usual range: ", far),
                ("Unlike the training cases, given the other fields: ", unlike),
            )
            if any(marks)
        ]
        advice = "Check the values and their units; the answer may not hold for this case."
        yield [*reasons, Sentence(advice)] if reasons else []


def _misfits(predictor: Predictor, predictions: Predictions, rows: list[int]) -> Mask:
    """(rows, fields): the few fields that account for most of each case's oddness."""
    filling = predictions.filling
    missing = filling.missing.take(rows, axis=0)
    misfit = predictor.pipeline.imputer.misfit(filling.normal.take(rows, axis=0), missing)
    greatest = np.sort(misfit, axis=1)[:, -_MOST_MISFITS_NAMED:]
    named: Mask = (misfit >= np.maximum(greatest[:, :1], greatest[:, -1:] / 2)) & ~missing
    return named


def _not_ruled_out(predictor: Predictor, abnormal: Marks, absent: Marks) -> Reasons:
    task, reasons = predictor.task, []
    signs = task.review.warning_signs
    if names := list(compress(signs, abnormal)):
        fields = [task.field(name) for name in names]
        reasons.append(Sentence("Disease cannot be ruled out with an abnormal ", fields, "."))
        advice = dict.fromkeys(signs[name].advice for name in names)
        reasons += [Sentence(text) for text in advice if text]
    if names := list(compress(task.review.ruling_out_needs, absent)):
        reasons.append(Sentence(f"Disease cannot be ruled out without {_listed(names)}."))
    return reasons


def too_little_evidence(predictor: Predictor) -> str:
    classes, patients = predictor.task.classes, predictor.calibration.patients
    counts = [f"{patients[index]} with {classes[index]}" for index in predictor.scarce_classes]
    return (
        f"This model rests on too few patients ({_listed(counts)}) to keep to its stated error "
        "rate, so none of its answers can be relied on alone."
    )


def why_not_ruled_out(predictor: Predictor) -> str:
    task = predictor.task
    if task.review.never_ruled_out:
        return task.review.never_ruled_out
    needed = zip(patients_needed(task.miss_rates), task.classes, strict=True)
    return (
        "This model cannot rule disease out until it is fitted to this site's own patients. To "
        "lift this, run `clinfer recalibrate` on a labelled file of at least "
        f"{_listed([f'{count} {name}' for count, name in needed])} patients."
    )


_REASONS: dict[FlagKind, Callable[..., Reasons]] = {
    FlagKind(AMBIGUOUS, "case"): _ambiguous,
    FlagKind(AMBIGUOUS, "model"): lambda predictor: [Sentence(too_little_evidence(predictor))],
    FlagKind(NOT_RULED_OUT, "case"): _not_ruled_out,
    FlagKind(NOT_RULED_OUT, "model"): lambda predictor: [Sentence(why_not_ruled_out(predictor))],
}
