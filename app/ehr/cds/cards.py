"""Answers as CDS Hooks cards."""

import re
from collections.abc import Iterable

from app.ehr.chart import wording
from app.ehr.chart.cases import SideCase
from app.ehr.fhir.reading.record import Record
from app.ehr.fhir.terms import Json
from models.answers.documents import Answer
from models.notice import NOTICE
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


def answer_card(task: Task, record: Record, case: SideCase, answer: Answer) -> Json:
    first = wording.classes_in_order(task, answer)[0]
    chance = wording.percent(answer["probabilities"][first])
    result = (
        f"{case.label.capitalize()}: estimated probability of {wording.spaced(first)} is {chance}"
    )
    review = wording.flags(case, answer)
    flags = ", ".join(wording.spaced(flag["code"]) for flag in review)
    healthy = task.classes.index(answer["class"]) == task.healthy_index
    return _card(
        task,
        f"Needs review ({flags}). {result}" if flags else result,
        "info" if healthy and not flags else "warning",
        _section("Needs review", (flag["message"] for flag in review)),
        as_text(f"{result}. {wording.verdict(task, answer)}"),
        _section("Values used", _values_used(task, case)),
        _section("Not measured, so imputed", wording.imputed(task, answer)),
        as_text(_what_gaps_leave_open(task, answer, first)),
        _section("Main reasons", _reasons(task, answer)),
        _notes(record, case),
        as_text(f"From {wording.model_name(answer)}. {NOTICE}"),
    )


def unscored_cards(task: Task, record: Record) -> list[Json]:
    """An error status would never reach the clinician, who could take silence for good news.

    Silence is right only if the record has too little, and nothing recent was refused or skipped.
    """
    if all(
        case.too_few and not case.faults and all(skip.old for skip in case.skipped)
        for case in record.cases
    ):
        return []
    return [_unscored_card(task, record, case) for case in record.cases if not case.sound]


def _unscored_card(task: Task, record: Record, case: SideCase) -> Json:
    why = "a value that cannot be used" if case.faults else "too few values that can be used"
    return _card(
        task,
        f"Not scored. {case.label.capitalize() or 'Side not known'}: the record has {why}",
        "warning",
        _section("Why", (fault.message for fault in case.faults[:_MOST_FAULTS])),
        "" if case.faults else _section("Values found", _values_used(task, case)),
        _notes(record, case),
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


def _notes(record: Record, case: SideCase) -> str:
    return _section("About the record", (n.text(_MOST_NAMED) for n in record.notes_on(case)))


def _values_used(task: Task, case: SideCase) -> list[str]:
    return [
        f"{wording.measured(field, case.features[field.name])} "
        f"({used.when.first}, {used.sources[0].name})"
        for field in task.inputs
        if (used := case.used.get(field.name))
    ]


def _what_gaps_leave_open(task: Task, answer: Answer, name: str) -> str:
    if not answer["imputed"]:
        return ""
    explanation = answer["explanation"]
    low, high = map(wording.percent, explanation["probability_range"][name].values())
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
        + wording.spaced(explanation["toward"])
        for field in strongest[:_MOST_REASONS]
        if weights[field.name]
    ]
