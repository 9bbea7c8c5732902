"""A breast may have several masses, and the values of one must never pass for another's."""

from datetime import date

from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.findings import Finding, value_of
from app.ehr.chart.notes import Skip
from models.errors import Fault
from models.tasks.task import Task

_ADVICE = "Each lesion needs a request of its own."


def several_lesions(
    findings: list[Finding], skips: list[Skip], task: Task, codes: CodeMap
) -> list[Fault]:
    """The first sign of a second lesion on one side, at any time within the age limit."""
    findings = [finding for finding in findings if finding.field.name != task.age_field]
    results: list[Finding | Skip] = [*findings, *(it for it in skips if it.side and not it.old)]
    structures: set[str] = set()
    for result in results:
        structures |= result.structures
        if len(structures) > 1:
            message = f"It is of a second BodyStructure on this side. {_ADVICE}"
            return [result.source.fault("several_lesions", message)]
    first_of_day: dict[tuple[str, date], tuple[Finding, object]] = {}
    for finding in findings:
        name, value = finding.field.name, value_of(finding, task.name, codes)
        first, first_value = first_of_day.setdefault((name, finding.when.first), (finding, value))
        if value != first_value:
            message = f"Its {name} differs from that in {first.source.name} of that day. {_ADVICE}"
            return [finding.source.fault("several_lesions", message)]
    return []
