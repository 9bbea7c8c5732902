"""Writes answers, and the reasons why there are none, as CDS Hooks cards."""

import re
from collections.abc import Iterable

from app.ehr.chart.answers import SideAnswer, in_words, measured, percent, spaced
from app.ehr.chart.cases import SideCase
from app.ehr.chart.chart import Chart
from app.ehr.chart.codemap import CANONICAL
from app.ehr.fhir.terms import Json
from models.answers.documents import Answer
from models.notice import NOTICE
from models.review.flags import Flag
from models.tasks.task import Task

_SUMMARY_LENGTH = 139
_MOST_REASONS = 3
_MOST_FAULTS = 5
_MOST_NAMED = 3
_OVERRIDE_REASONS = [
    {"system": f"{CANONICAL}/override-reason", "code": code, "display": display}
    for code, display in {
        "known": "Already known, or being managed",
        "unreliable": "A result is wrong or unreliable",
        "disagree": "I disagree with this assessment",
        "irrelevant": "Not relevant to my care of this patient",
    }.items()
]
# What Markdown reads as markup, and the point and colon by which it finds a bare link.
_markup = re.compile(r"[\\`*_\[\]<>&#|~@$]|\.(?=[^\W\d])|(?<=www)\.|:(?=/)|^[-+=]", re.IGNORECASE)


def as_text(text: str) -> str:
    """Markdown that shows exactly `text`, on one line."""
    return _markup.sub(r"\\\g<0>", " ".join(text.split()))


def answer_card(chart: Chart, side: SideAnswer, topic: str) -> Json:
    """A flag about the case leads the card, as a warning. One about the model is a calm line."""
    task, case, answer = side.task, side.case, side.answer
    first = side.classes[0]
    chance = percent(answer["probabilities"][first])
    result = f"{case.label.capitalize()}: estimated {side.estimated(first)} is {chance}"
    warnings, standing = side.flags("case"), side.flags("model")
    summary = result
    if warnings:
        summary = f"Needs review ({_codes(warnings)}). {result}"
    elif standing and side.is_calm and not task.horizon_months:
        summary = f"{result}. As with every such answer of this model: {_codes(standing)}"
    return _card(
        task,
        topic,
        summary,
        "info" if side.is_calm else "warning",
        _section("Needs review", map(in_words, warnings)),
        as_text(f"{result}. {side.verdict}"),
        _section("About this model", [*map(in_words, standing), *side.caveats]),
        _section("Values used", _values_used(task, case)),
        _section("Not measured, so imputed", side.imputed),
        as_text(_what_gaps_leave_open(task, answer, first)),
        _section("Main reasons", _reasons(task, answer)),
        _notes(chart, case),
        as_text(f"From {side.model_name}. {NOTICE}"),
    )


def _codes(flags: list[Flag]) -> str:
    return ", ".join(spaced(flag["code"]) for flag in flags)


def unscored_card(task: Task, chart: Chart, case: SideCase, topic: str) -> Json:
    why = "a value that cannot be used" if case.faults else "too few values that can be used"
    return _card(
        task,
        topic,
        f"Not scored. {case.label.capitalize() or 'Side not known'}: the record has {why}",
        "warning",
        _section("Why", (fault.message for fault in case.faults[:_MOST_FAULTS])),
        "" if case.faults else _section("Values found", _values_used(task, case)),
        _notes(chart, case),
        "This says nothing of the patient's risk.",
    )


def _card(task: Task, topic: str, summary: str, indicator: str, *paragraphs: str) -> Json:
    if len(summary) > _SUMMARY_LENGTH:
        summary = summary[: _SUMMARY_LENGTH - 1] + "…"
    return {
        "summary": summary,
        "indicator": indicator,
        "detail": "\n\n".join(filter(None, paragraphs)),
        "source": {
            "label": f"clinfer: {task.title}",
            "topic": {
                "system": f"{CANONICAL}/card-topic",
                "code": topic,
                "display": task.title or task.name,
            },
        },
        "overrideReasons": _OVERRIDE_REASONS,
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
    telling = [field for field in task.fields if not field.confounded]
    strongest = sorted(telling, key=lambda field: -abs(weights[field.name]))
    estimate = "the risk" if task.horizon_months else spaced(explanation["toward"])
    return [
        f"{field.label}{' (imputed)' if field.name in answer['imputed'] else ''} "
        f"{'raises' if weights[field.name] > 0 else 'lowers'} the model's estimate of {estimate}"
        for field in strongest[:_MOST_REASONS]
        if weights[field.name]
    ]
