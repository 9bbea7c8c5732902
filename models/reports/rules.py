"""The sections of a card that state its task's rules: the fields, and when an answer is flagged."""

from models.reports.blocks import Bullets, Cell, Grid, Paragraph, ReportSection, Subheading, section
from models.reports.measured import flags_table
from models.review.wording import why_not_ruled_out
from models.store.model import Model
from models.tasks.field import Field
from models.tasks.rules import Assessment, Caution, Condition
from models.tasks.task import Task


def flags_section(model: Model) -> ReportSection:
    signs = _warning_signs(model.task)
    return section(
        "Review flags",
        Paragraph(
            text="Each answer lists the reasons not to rely on its class. The measures count "
            "flagged and unflagged answers alike, unless their name says otherwise."
        ),
        flags_table({"Share of cases": model.card.quality.overall}),
        Bullets(items=_flag_rules(model)),
        Subheading(text="Warning signs") if signs else None,
        Paragraph(text="With any of these, disease is not ruled out.") if signs else None,
        Bullets(items=signs) if signs else None,
    )


def _flag_rules(model: Model) -> list[str]:
    task = model.task
    rates = zip(task.classes, task.miss_rates, strict=True)
    rules = [
        "“Ambiguous” aims to let a wrong answer go unflagged in at most this share of each class: "
        f"{', '.join(f'{name} {rate * 100:g}%' for name, rate in rates)}."
    ]
    rules += [_caution(task, caution) for caution in task.review.cautions]
    if task.review.assessment:
        rules += _grades(model, task.review.assessment)
    if task.healthy_index is None:
        return rules
    healthy = task.classes[task.healthy_index]
    if model.predictor.flags_every_healthy_answer:
        rules.append(f"Every answer of “{healthy}” says: {why_not_ruled_out(model.predictor)}")
    return rules + [
        f"An answer of “{healthy}” is flagged when the case lacks {examination}."
        for examination in task.review.ruling_out_needs
    ]


def _caution(task: Task, caution: Caution) -> str:
    when, unless = (_described(task, conditions) for conditions in (caution.when, caution.unless))
    exception = f", unless {' or '.join(unless)}" if unless else ""
    return f"Any answer is flagged when {' and '.join(when)}{exception}. {caution.message}"


def _grades(model: Model, assessment: Assessment) -> list[str]:
    label, rules = model.task.field(assessment.field).label, []
    for name, grade in assessment.grades.items():
        effects = []
        if grade.threshold_at_most < 1 and model.predictor.calibration.aims_at_sensitivity:
            effects.append(f"the threshold is at most {grade.threshold_at_most:.0%}")
        if grade.disagrees_below:
            effects.append(
                f"a risk under {grade.disagrees_below:.0%} is flagged as disagreeing with "
                f"{assessment.by}"
            )
        if effects:
            rules.append(f"When {label} is {name}, {', and '.join(effects)}.")
    return rules


def _warning_signs(task: Task) -> list[str]:
    signs = task.review.warning_signs
    return [
        f"{field.label}: {_values(field, sign)}. {sign.advice}".strip()
        for field in task.inputs
        if (sign := signs.get(field.name))
    ]


def _described(task: Task, conditions: dict[str, Condition]) -> list[str]:
    pairs = [(task.field(name), condition) for name, condition in conditions.items()]
    return [f"“{field.label}” is {_values(field, condition)}" for field, condition in pairs]


def _values(field: Field, condition: Condition) -> str:
    if condition.category:
        return field.labels.get(condition.category, condition.category)
    bounds = (
        (condition.below, "under {}"),
        (condition.at_most, "{} or less"),
        (condition.at_least, "{} or more"),
    )
    return ", or ".join(
        words.format(_with_unit(field, f"{bound:g}"))
        for bound, words in bounds
        if bound is not None
    )


def fields_section(model: Model) -> ReportSection:
    task, imputer = model.task, model.predictor.pipeline.imputer
    needed = "; ".join(field.label for field in task.fields if field.name in task.needs_one_of)
    rows = [
        _field_row(field, low, high)
        for field, low, high in zip(task.fields, imputer.low, imputer.high, strict=False)
    ]
    return section(
        "Fields",
        Paragraph(
            text=f"A case needs at least {task.min_fields} of these {len(task.fields)}"
            f"{f', with one of: {needed}' if needed else ''}. The rest are estimated from those "
            "given, and listed in the answer."
        ),
        Grid(headings=["Field", "Name", "Accepted", "Seen in training"], rows=rows, text_columns=3),
    )


def _field_row(field: Field, least_seen: float, greatest_seen: float) -> list[Cell]:
    if field.categories:
        accepted, seen = ", ".join([*field.categories, *field.qualified]), ""
    else:
        accepted = _with_unit(field, f"{field.min:g} to {field.max:g}")
        accepted = ", ".join([accepted, *field.qualified])
        seen = f"{least_seen:g} to {greatest_seen:g}"
    meaning = Cell(text=field.label, note=field.help)
    return [meaning, *(Cell(text=text) for text in (field.name, accepted, seen))]


def _with_unit(field: Field, amount: str) -> str:
    return f"{amount} {field.unit}" if field.unit else amount
