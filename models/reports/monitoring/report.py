"""The monitoring report's order of sections, and its summary."""

from models.monitoring.document import Monitoring
from models.reports.blocks import (
    Cell,
    Facts,
    KeyFigures,
    Report,
    ReportSection,
    muted,
    section,
    warnings_section,
)
from models.reports.monitoring.alarms import alarms_section
from models.reports.monitoring.comparison import comparison_section
from models.reports.monitoring.counts import months_section, share_cell
from models.reports.monitoring.results import follow_up_section, groups_section, results_sections
from models.tasks.task import Task


def monitoring_report(task: Task, monitoring: Monitoring) -> Report:
    sections = [
        _summary(monitoring),
        comparison_section(task, monitoring.comparison) if monitoring.comparison else None,
        alarms_section(task, monitoring),
        warnings_section(monitoring.warnings),
        months_section(task, monitoring) if monitoring.cases else None,
        follow_up_section(monitoring) if monitoring.cases else None,
        *results_sections(task, monitoring),
        groups_section(task, monitoring) if monitoring.by else None,
    ]
    made = f"{monitoring.made:%Y-%m-%d %H:%M} UTC"
    return Report(
        kind="Monitoring report",
        title=task.title,
        subject=f"Task {task.name}, {_period(monitoring)}, made {made}",
        sections=[each for each in sections if each],
    )


def _period(monitoring: Monitoring) -> str:
    ends = {"from": monitoring.since, "before": monitoring.until}
    words = [
        f"{word} {f'{time:%Y-%m-%d %H:%M} UTC'.removesuffix(' 00:00 UTC')}"
        for word, time in ends.items()
        if time
    ]
    return f"cases {' and '.join(words)}" if words else "all cases"


def _summary(monitoring: Monitoring) -> ReportSection:
    waiting = sum(not alarm.acknowledged for alarm in monitoring.alarms)
    asked = (
        f"{monitoring.predictions:,} predictions, {monitoring.second_opinions:,} second opinions"
    )
    figures = [
        ("Cases", Cell(text=f"{monitoring.cases:,}", note=asked)),
        ("Patients", Cell(text=f"{monitoring.patients:,}")),
        ("With an outcome", share_cell(monitoring.cases_with_outcome, monitoring.cases)),
        ("Alarms to acknowledge", Cell(text=f"{waiting:,}", tone="bad" if waiting else "plain")),
    ]
    models = [
        (
            f"Model {each.model}",
            f"version {each.model_version}: {each.cases:,} cases, {each.first} to {each.last}",
        )
        for each in monitoring.models
    ]
    return section(
        "In brief",
        KeyFigures(items=figures),
        Facts(
            items=[*models, ("Verdict", monitoring.verdict or "none, with no outcomes to measure")]
        ),
        muted(
            "A case is one patient's side and lesion on one date, however often it was asked. Its "
            "answer is the last by the model in service."
        ),
    )
