"""The sections of a card that state its task's rules: the fields, and when an answer is flagged."""

from models.reports.blocks import Bullets, Cell, Grid, Paragraph, ReportSection, Subheading, section
from models.reports.measured import flags_table
from models.store.model import Model
from models.tasks.field import Field
from models.tasks.task import Task, WarningSign


def flags_section(model: Model) -> ReportSection:
    signs = _warning_signs(model.task)
    return section(
        "Review flags",
        Paragraph(
            text="Each answer lists the reasons not to rely on its class. The measures count "
            "flagged and unflagged answers alike, unless their name says otherwise."
        ),
        flags_table({"Share of cases": model.card.quality.overall}),
        Bullets(items=_flag_rules(model.task)),
        Subheading(text="Warning signs") if signs else None,
        Paragraph(text="With any of these, disease is not ruled out.") if signs else None,
        Bullets(items=signs) if signs else None,
    )


def _flag_rules(task: Task) -> list[str]:
    rates = zip(task.classes, task.miss_rates, strict=True)
    rules = [
        "“Ambiguous” aims to let a wrong answer go unflagged in at most this share of each class: "
        f"{', '.join(f'{name} {rate * 100:g}%' for name, rate in rates)}."
    ]
    if task.healthy_index is None:
        return rules
    healthy = task.classes[task.healthy_index]
    if task.review.never_ruled_out:
        rules.append(f"Every answer of “{healthy}” is flagged: {task.review.never_ruled_out}")
    return rules + [
        f"An answer of “{healthy}” is flagged when the case lacks {examination}."
        for examination in task.review.ruling_out_needs
    ]


def _warning_signs(task: Task) -> list[str]:
    signs = task.review.warning_signs
    return [_sign(field, signs[field.name]) for field in task.inputs if field.name in signs]


def _sign(field: Field, sign: WarningSign) -> str:
    limits = [
        f"{_with_unit(field, f'{limit:g}')} or {side}"
        for limit, side in ((sign.at_most, "less"), (sign.at_least, "more"))
        if limit is not None
    ]
    return f"{field.label}: {sign.category or ', or '.join(limits)}."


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
        accepted, seen = ", ".join(field.categories), ""
    else:
        accepted = _with_unit(field, f"{field.min:g} to {field.max:g}")
        seen = f"{least_seen:g} to {greatest_seen:g}"
    meaning = Cell(text=field.label, note=field.help)
    return [meaning, *(Cell(text=text) for text in (field.name, accepted, seen))]


def _with_unit(field: Field, amount: str) -> str:
    return f"{amount} {field.unit}" if field.unit else amount
