"""The section on alarms, and on the baseline that they are judged against."""

from models.monitoring.document import Alarm, Monitoring
from models.monitoring.fields import BASELINE_CASES
from models.reports.blocks import (
    Block,
    Cell,
    Grid,
    Paragraph,
    ReportSection,
    Subheading,
    muted,
    section,
)
from models.tasks.task import Task

_MOST_ALARMS_IN_FULL = 20


def alarms_section(task: Task, monitoring: Monitoring) -> ReportSection:
    waiting = [alarm for alarm in monitoring.alarms if not alarm.acknowledged]
    lasting_first = sorted(waiting, key=lambda alarm: (not alarm.ended, alarm.raised), reverse=True)
    in_full = lasting_first[:_MOST_ALARMS_IN_FULL]
    others = [
        [Cell(text=text) for text in (alarm.title, _course(alarm), _acknowledgement(alarm))]
        for alarm in monitoring.alarms
        if alarm not in in_full
    ]
    return section(
        "Alarms",
        None if waiting else Paragraph(text="No alarm is waiting to be acknowledged."),
        *(block for alarm in in_full for block in _alarm(task, alarm)),
        Grid(headings=["Alarm", "Course", "Acknowledged"], rows=others, text_columns=3)
        if others
        else None,
        *_baseline(task, monitoring),
        tone="bad" if waiting else "plain",
    )


def _course(alarm: Alarm) -> str:
    return f"Raised on {alarm.raised}; " + (
        f"over by {alarm.ended}" if alarm.ended else "not over yet"
    )


def _acknowledgement(alarm: Alarm) -> str:
    signed = alarm.acknowledged
    return f"{signed.time:%Y-%m-%d}, by {signed.by}" if signed else f"not yet ({alarm.id})"


def _alarm(task: Task, alarm: Alarm) -> list[Block]:
    return [
        Subheading(text=alarm.title),
        Paragraph(text=f"{alarm.message} {_course(alarm)}."),
        Paragraph(text=alarm.advice),
        muted(f"To acknowledge it: `clinfer monitor {task.name} --acknowledge {alarm.id}`"),
    ]


def _baseline(task: Task, monitoring: Monitoring) -> list[Block | None]:
    baseline = monitoring.baseline
    if not baseline.ready:
        text = (
            f"No field is watched for shifts or gaps yet: the baseline has {baseline.cases:,} of "
            f"its {BASELINE_CASES} cases."
        )
        return [Paragraph(text=text, tone="caution")]
    signed = baseline.chosen
    whose = f"as {signed.by} set on {signed.time:%Y-%m-%d}" if signed else "this site's first"
    labels = [task.field(name).label for name in baseline.unwatched if name in task.field_names]
    return [
        muted(
            f"Shifts and gaps are judged against {baseline.cases:,} cases from {baseline.first} to "
            f"{baseline.last}, {whose}. Outcomes are judged against the model's own risks."
        ),
        Paragraph(
            text=f"Too seldom in the baseline to be watched: {'; '.join(labels)}.", tone="caution"
        )
        if labels
        else None,
    ]
