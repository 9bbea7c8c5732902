"""Writes answers, and the reasons why there are none, as CDS Hooks cards."""

import re
from collections.abc import Iterable

from app.ehr.chart.answers import SideAnswer, in_words, measured, percent, spaced
from app.ehr.chart.cases import UNMAPPED_RESULT, SideCase
from app.ehr.chart.chart import Chart
from app.ehr.fhir.terms import Json
from models.answers.documents import Answer
from models.notice import NOTICE
from models.review.flags import Flag
from models.tasks.task import Task

_SUMMARY_LENGTH = 139
_MOST_REASONS = 3
_MOST_FAULTS = 5
_MOST_NAMED = 3
# What Markdown reads as markup, and the point and colon by which it finds a bare link.
_markup = re.compile(r"[\\`*_\[\]<>&#|~@$]|\.(?=[^\W\d])|(?<=www)\.|:(?=/)|^[-+=]", re.IGNORECASE)


def as_text(text: str) -> str:
    """Markdown that shows exactly `text`, on one line."""
    return _markup.sub(r"\\\g<0>", " ".join(text.split()))


def answer_card(chart: Chart, side: SideAnswer) -> Json:
    """A flag about the case leads the card, as a warning. One about the model is a calm line."""
    task, case, answer = side.task, side.case, side.answer
    first = side.classes[0]
    chance = percent(answer["probabilities"][first])
    result = f"{case.label.capitalize()}: estimated probability of {spaced(first)} is {chance}"
    warnings, standing = side.flags("case"), side.flags("model")
    summary = result
    if warnings:
        summary = f"Needs review ({_codes(warnings)}). {result}"
    elif standing and side.is_calm:
        summary = f"{result}. As with every such answer of this model: {_codes(standing)}"
    return _card(
        task,
        summary,
        "info" if side.is_calm else "warning",
        _section("Needs review", map(in_words, warnings)),
        as_text(f"{result}. {side.verdict}"),
        _section("About this model", map(in_words, standing)),
        _section("Values used", _values_used(task, case)),
        _section("Not measured, so imputed", side.imputed),
        as_text(_what_gaps_leave_open(task, answer, first)),
        _section("Main reasons", _reasons(task, answer)),
        _notes(chart, case),
        as_text(f"From {side.model_name}. {NOTICE}"),
    )


def _codes(flags: list[Flag]) -> str:
    return ", ".join(spaced(flag["code"]) for flag in flags)


def is_worth_a_card(chart: Chart) -> bool:
    """An error status would never reach the clinician, who could take silence for good news.

    So silence is right only if the chart has too little, and nothing recent was refused or skipped.
    A result under an unknown code does not break it: every retinal scan would raise a card.
    """
    return not all(
        case.too_few
        and not case.faults
        and all(skip.old or skip.reason == UNMAPPED_RESULT for skip in case.skipped)
        for case in chart.cases
    )


def unscored_card(task: Task, chart: Chart, case: SideCase) -> Json:
    why = "a value that cannot be used" if case.faults else "too few values that can be used"
    return _card(
        task,
        f"Not scored. {case.label.capitalize() or 'Side not known'}: the record has {why}",
        "warning",
        _section("Why", (fault.message for fault in case.faults[:_MOST_FAULTS])),
        "" if case.faults else _section("Values found", _values_used(task, case)),
        _notes(chart, case),
        "This says nothing of the patient's risk.",
    )


def _card(task: Task, summary: str, indicator: str, *paragraphs: str) -> Json:
    if len(summary) > _SUMMARY_LENGTH:
        summary = summary[: _SUMMARY_LENGTH - 1] + "…"
    return {
        "summary": summary,
        "indicator": indicator,
        "detail": "\n\n".join(filter(None, paragraphs)),
        "source": {"label": f"clinfer: {task.title}"},
    }


def _section(heading: str, lines: Iterable[str]) -> str:
    items = "\n".join(f"- {as_text(line)}" for line in lines)
    return items and f"**{heading}**\n\n{items}"


def _notes(chart: Chart, case: SideCase) -> str:
    return _section("About the record", (n.text(_MOST_NAMED) for n in chart.notes_on(case)))


def _values_used(task: Task, case: SideCase) -> list[str]:
    return [
        f"{measured(field, case.features[field.name])} ({used.when.first}, {used.origins[0].name})"
        for field in task.inputs
        if (used := case.used.get(field.name))
    ]


def _what_gaps_leave_open(task: Task, answer: Answer, name: str) -> str:
    if not answer["imputed"]:
        return ""
    explanation = answer["explanation"]
    low, high = map(percent, explanation["probability_range"][name].values())
    text = f"Once measured, these could put the probability from {low} to {high}. "
    best = [field.label for field in task.fields if field.name == explanation["measure_next"]]
    return (text if low != high else "") + "".join(f"Most worth measuring: {it}." for it in best)


def _reasons(task: Task, answer: Answer) -> list[str]:
    explanation = answer["explanation"]
    weights = explanation["contributions"]
    strongest = sorted(task.fields, key=lambda field: -abs(weights[field.name]))
    return [
        f"{field.label}{' (imputed)' if field.name in answer['imputed'] else ''} "
        f"{'raises' if weights[field.name] > 0 else 'lowers'} the model's estimate of "
        + spaced(explanation["toward"])
        for field in strongest[:_MOST_REASONS]
        if weights[field.name]
    ]
