"""Measures a served model on a site's own labelled cases."""

from dataclasses import replace
from typing import Literal

import numpy as np

from models.errors import TrainingError
from models.measures.checks import Check, run_checks
from models.measures.labelled import LabelledAnswers
from models.measures.quality import by_group
from models.measures.shift import FieldShift, field_shifts
from models.measures.verdict import judge
from models.record import Record
from models.store.card import Cohort, Measures, Quality, Subgroup, Verdict
from models.store.model import Model
from models.tables.report import Reading
from training.data.dataset import Dataset
from training.data.grouping import Grouping
from training.data.skipped import lost_by_class
from training.evaluation.answering import answer_rows
from training.local.overlap import LearntRows, fitted_on, learnt_rows

SWAPPED_LABELS = "Are the file's labels swapped?"
_OFTEN_MISSING = 0.5


class Validation(Record):
    """What `clinfer evaluate --json` prints."""

    format: Literal[1] = 1
    task: str
    model: str
    model_version: str
    verdict: Verdict
    reason: str
    warnings: list[str]
    own_training_data: bool
    """A third or more of the rows, beyond chance, are ones that the model learnt from."""
    training_rows_share: float | None
    """That share. Null where it cannot be told."""
    data_sha256: str
    reading: Reading | None
    """Which of the file's columns were read as what."""
    cohort: Cohort
    local: Quality
    card: Measures
    checks: list[Check]
    fields: list[FieldShift]


def validate(model: Model, data: Dataset, learnt: LearntRows | None = None) -> Validation:
    """Without `learnt`, only a public cohort's rows or a whole training file are recognised."""
    overlap = fitted_on(model, data, learnt or learnt_rows(model))
    data = scorable_rows(model, data)
    answers = answer_rows(model.predictor, data)
    protocol = "the served model, unchanged, on local cases"
    judged = judge(model, answers, protocol, data.ages, overlap.is_recognised)
    local, warnings = judged.local, []
    if (auc := local.overall.auc) and auc.high < 0.5:
        warnings.append(f"The model does worse than chance. {SWAPPED_LABELS}")
    if data.months is not None and not answers.reaches_horizon:
        warnings.append(
            f"The longest follow-up is {np.nanmax(data.months):.3g} months. If the file's times "
            "are in years, say so with --unit COLUMN=years."
        )
    if overlap.warning:
        warnings.append(overlap.warning)
    if data.grouping:
        groups, faults = _by_group(model, data.grouping, answers)
        local = local.model_copy(update={"grouped_by": data.grouping.column, "by_group": groups})
        warnings += faults
    if model.task.review.ruling_out_needs and not answers.examined.any():
        warnings.append(
            "No case has every examination that ruling out needs, so every healthy answer is "
            "flagged by rule, and none can be missed with no flag. Go by the sensitivity."
        )
    elif model.predictor.flags_every_healthy_answer and not model.task.review.never_ruled_out:
        warnings.append(
            "Whatever the verdict, this model flags every healthy answer as not ruled out until "
            "`clinfer recalibrate` or `clinfer train --data` fits it to enough local patients."
        )
    if absent := often_missing(data):
        warnings.append(
            f"Most cases lack {', '.join(absent)}. Compare with the card's results with fields "
            "missing: retraining does not make up for what is not measured."
        )
    return Validation(
        task=model.task.name,
        model=model.name,
        model_version=model.version,
        verdict=judged.verdict,
        reason=judged.reason,
        warnings=[*warnings, *(f"From the model's card: {line}" for line in model.card.warnings)],
        own_training_data=overlap.is_recognised,
        training_rows_share=overlap.share,
        data_sha256=data.sha256,
        reading=data.reading,
        cohort=data.cohort(),
        local=local,
        card=model.card.quality.overall,
        checks=judged.checks,
        fields=field_shifts(model, data.values[answers.case], answers),
    )


def _by_group(
    model: Model, grouping: Grouping, answers: LabelledAnswers
) -> tuple[list[Subgroup], list[str]]:
    """Each group's measures, and a warning for each that fails a check which all might pass."""
    group = grouping.of_row[answers.case]
    subgroups, warnings = by_group(model.task, answers, grouping.names, group), []
    for position, subgroup in enumerate(subgroups):
        if subgroup.measures.flag_rates:
            checks = run_checks(model, answers.where(group == position), subgroup.measures)
            if faults := dict.fromkeys(c.fault for c in checks if c.result == "failed"):
                warnings.append(f"Where {grouping.column} is {subgroup.name}: {' '.join(faults)}")
    return subgroups, warnings


def scorable_rows(model: Model, data: Dataset) -> Dataset:
    """The rows that the server would answer, with a note of those that it would refuse."""
    scorable = model.validator.scorable(~np.isnan(data.values))
    if scorable.all():
        return data
    if not scorable.any():
        raise TrainingError("No row has enough of this task's fields to be scored.")
    notes = [
        f"Rows with too few fields to be scored: {(~scorable).sum():,}.",
        "Of those, by class: "
        + lost_by_class(data.task.classes, data.labels[~scorable], data.labels[scorable]),
    ]
    return replace(data.rows(scorable), set_aside=[*data.set_aside, *notes])


def often_missing(data: Dataset) -> list[str]:
    shares = zip(data.task.field_names, np.isnan(data.values).mean(axis=0), strict=True)
    return [name for name, share in shares if share > _OFTEN_MISSING]
