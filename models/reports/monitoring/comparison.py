"""The section that sets a candidate model beside the answers that were given."""

from models.monitoring.document import CandidateComparison
from models.reports import measured
from models.reports.blocks import (
    Block,
    Cell,
    Grid,
    Paragraph,
    ReportSection,
    facts,
    section,
)
from models.reports.checks import TONES
from models.reports.glossary import FLAGS, TERMS
from models.reports.monitoring.counts import share_cell
from models.tasks.task import Task


def comparison_section(task: Task, comparison: CandidateComparison) -> ReportSection:
    fitted_on, cases = comparison.cases_fitted_on, comparison.cases
    changes = [
        [Cell(text=given), *(Cell(text=f"{count:,}") for count in counts.values())]
        for given, counts in comparison.changes.items()
    ]
    flags = [
        [Cell(text=term.label)]
        + [share_cell(of[code], cases) for of in (comparison.flags, comparison.candidate_flags)]
        for code, term in FLAGS.items()
    ]
    return section(
        f"Candidate {comparison.model}: {comparison.verdict}",
        Paragraph(text=comparison.reason),
        facts(
            {
                "Version": comparison.model_version,
                "Cases replayed": f"{cases:,}",
                "Cases that it refuses": f"{comparison.refused:,}" if comparison.refused else None,
                "Same class": f"{comparison.agreement:.1%}" if cases else None,
                "With an outcome, but left out": f"{fitted_on:,}, of patients with a case that "
                "equals a row it was fitted on"
                if fitted_on
                else None,
            }
        ),
        Grid(headings=["Answered", *(f"Candidate: {c}" for c in task.classes)], rows=changes),
        Grid(headings=["Flag", "Answered", "Candidate"], rows=flags),
        *_paired(task, comparison),
        tone=TONES.get(comparison.verdict, "caution"),
    )


def _paired(task: Task, comparison: CandidateComparison) -> list[Block]:
    if not (comparison.answered and comparison.candidate):
        return []
    rows = []
    for name in measured.measure_names(task):
        style, change = f"+{TERMS[name].style}", comparison.differences.get(name)
        difference = Cell(text="")
        if change:
            interval = f"{change.low:{style}} to {change.high:{style}}"
            difference = Cell(text=format(change.value, style), note=interval)
        both = (comparison.answered, comparison.candidate)
        cells = [measured.estimate_cell(task, measures, name) for measures in both]
        rows.append([Cell(text=TERMS[name].label), *cells, difference])
    return [
        Paragraph(
            text=f"On the {comparison.cases_with_outcome:,} cases with an outcome that it was not "
            "fitted on. Where follow-up is incomplete, neither sensitivity is the true one, and "
            "disease that only the candidate would have found is the likeliest to be unknown."
        ),
        Grid(headings=["Measure", "Answered", "Candidate", "Paired difference"], rows=rows),
    ]
