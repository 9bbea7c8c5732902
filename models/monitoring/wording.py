"""Puts an alarm into words: what changed, and what to do about it."""

from typing import NamedTuple

from models.monitoring.cusum import Change
from models.tasks.task import Task


class AlarmWords(NamedTuple):
    title: str
    message: str
    advice: str


def alarm_words(task: Task, change: Change, since: str) -> AlarmWords:
    """`since` is the date of the change's likeliest start."""
    if change.field:
        return _about_field(task, change, since)
    export = f"`clinfer outcomes export {task.name} --out FILE`"
    if change.kind == "missed":
        return AlarmWords(
            "Too much disease is missed with no flag",
            f"From about {since}, {change.observed:.0%} of {change.count:,} cases with disease "
            "were answered as healthy with no flag about the case. The model should miss "
            f"{change.expected:.1%} at most.",
            "Tell clinicians now not to rely on a healthy answer. Review the missed cases, and "
            f"whether others need recalling. Then run {export} and recalibrate on it.",
        )
    seen = (
        f"the follow-up of {change.count:,} cases points to a risk of {change.observed:.0%} within "
        f"{task.horizon_in_words}"
        if task.horizon_months
        else f"{change.observed:.0%} of {change.count:,} cases with an outcome were "
        f"“{change.category}”"
    )
    return AlarmWords(
        f"The risk of {change.category} is {'understated' if change.rose else 'overstated'}",
        f"From about {since}, {seen}, where the model's risks came to {change.expected:.0%}.",
        "Check that the outcomes are right, and that one kind is not reported sooner or more "
        f"often than another. Then tell clinicians, run {export} and recalibrate on it.",
    )


def _about_field(task: Task, change: Change, since: str) -> AlarmWords:
    field = task.field(change.field or "")
    accept = (
        "If the change is meant, and the model still holds, make it the usual: "
        f"`clinfer monitor {task.name} --set-baseline --since {since}`."
    )
    start, cases = f"From about {since},", f"{change.count:,} cases"
    before = "after its last change" if change.step else "in the baseline"
    if change.kind == "gaps":
        return AlarmWords(
            f"{field.label} is missing more often",
            f"{start} it was missing in {change.observed:.0%} of {cases}, against "
            f"{change.expected:.0%} {before}.",
            "Answers rest on a filled-in value meanwhile. Check the instrument, and the "
            f"interface or code map that sends it. {accept}",
        )
    advice = (
        "Look for a new instrument, software version, unit or way of grading, or a change in who "
        f"is referred. {accept}"
    )
    if change.category:
        category = field.labels.get(change.category, change.category)
        return AlarmWords(
            f"{field.label}: “{category}” has become {'commoner' if change.rose else 'rarer'}",
            f"{start} it was the result in {change.observed:.0%} of {cases}, against "
            f"{change.expected:.0%} {before}.",
            advice,
        )
    unit = f" {field.unit}" if field.unit else ""
    return AlarmWords(
        f"{field.label} has {'risen' if change.rose else 'fallen'}",
        f"{start} its mean over {cases} was {change.observed:.4g}{unit}, against "
        f"{change.expected:.4g}{unit} {before}.",
        advice,
    )
