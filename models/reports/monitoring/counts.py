"""Tables of volume, flags, gaps and overrides, by month or by group."""

from collections.abc import Sequence

from models.measures.quality import FEWEST_IN_SUBGROUP
from models.monitoring.document import Counts, Monitoring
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
from models.reports.glossary import FLAGS
from models.tasks.task import Task

_MOST_FIELDS_ACROSS = 8


def share_cell(count: int, total: int) -> Cell:
    return Cell(text=f"{count / total:.1%}", note=f"{count:,}") if total else Cell(text="none")


def counts_table(task: Task, heading: str, rows: Sequence[Counts]) -> Grid:
    classes = task.classes[len(task.classes) == 2 :]
    headings = [heading, "Cases", *(f"Answered “{name}”" for name in classes)]
    cells = [
        [
            Cell(text=row.name),
            Cell(text=f"{row.cases:,}"),
            *(share_cell(row.answered[name], row.cases) for name in classes),
            share_cell(row.flags["case"], row.cases),
            share_cell(row.cases_with_outcome, row.cases),
            share_cell(row.overridden, row.accepted + row.overridden),
        ]
        for row in rows
    ]
    last = ["Flag about the case", "With an outcome", "Cards overridden"]
    return Grid(headings=[*headings, *last], rows=cells)


def months_section(task: Task, monitoring: Monitoring) -> ReportSection:
    months = monitoring.months
    if not months:
        return section(
            "By month", muted(f"Not shown for fewer than {FEWEST_IN_SUBGROUP} patients.")
        )
    flags = [
        [Cell(text=month.name), *(share_cell(month.flags[code], month.cases) for code in FLAGS)]
        for month in months
    ]
    return section(
        "By month",
        counts_table(task, "Month", months),
        muted(
            "Overrides are of the CDS Hooks cards that got feedback. A month with fewer than "
            f"{FEWEST_IN_SUBGROUP} patients is joined to its neighbour."
        ),
        Subheading(text="Review flags"),
        Grid(headings=["Month", *(term.label for term in FLAGS.values())], rows=flags),
        Subheading(text="Missing fields"),
        *(_gap_tables(task, months) or [Paragraph(text="No field was missing.")]),
    )


def _gap_tables(task: Task, months: list[Counts]) -> list[Block]:
    """Of the fields that were ever missing, as many to a table as fit a page's width."""
    with_gaps = [field for field in task.fields if any(m.missing[field.name] for m in months)]
    tables: list[Block] = []
    for start in range(0, len(with_gaps), _MOST_FIELDS_ACROSS):
        fields = with_gaps[start : start + _MOST_FIELDS_ACROSS]
        rows = [
            [Cell(text=m.name), *(share_cell(m.missing[field.name], m.cases) for field in fields)]
            for m in months
        ]
        tables.append(Grid(headings=["Month", *(field.label for field in fields)], rows=rows))
    return tables
