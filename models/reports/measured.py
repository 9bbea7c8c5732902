"""Tables of measures, as every report shows them."""

from models.reports.blocks import Block, Cell, Grid, KeyFigures, Paragraph, Tone, muted
from models.reports.glossary import FLAGS, NOT_ASSESSED, TERMS
from models.store.card import Cohort, Measures, Quality, Subgroup
from models.tasks.task import Task

_IN_HEADLINE = ("sensitivity", "specificity", "auc", "missed_unflagged")
_IN_SUBGROUPS = ("sensitivity", "specificity", "auc", "brier", "missed_unflagged")


def estimate_cell(measures: Measures, name: str) -> Cell:
    term, estimate = TERMS[name], getattr(measures, name)
    tone: Tone = "plain" if estimate else "muted"
    return Cell(text=term.value(estimate), note=term.interval(estimate), tone=tone)


def flag_cell(measures: Measures, code: str) -> Cell:
    if code not in measures.flag_rates:
        return Cell(text=NOT_ASSESSED, tone="muted")
    return Cell(text=f"{measures.flag_rates[code]:.1%}")


def headline(measures: Measures) -> KeyFigures:
    figures = [(TERMS[name].label, estimate_cell(measures, name)) for name in _IN_HEADLINE]
    return KeyFigures(items=[*figures, ("Flagged for review", flag_cell(measures, "any"))])


def measures_table(task: Task, columns: dict[str, Measures]) -> list[Block]:
    """Every measure, with how to read it. `columns` is by heading."""
    condition = (
        f"The condition is “{task.classes[1]}”."
        if len(task.classes) == 2
        else "Sensitivity, specificity, predictive values and AUC are means over the classes, "
        "each set against the rest."
    )
    rows = [
        [Cell(text=term.label, note=term.meaning)]
        + [estimate_cell(measures, name) for measures in columns.values()]
        for name, term in TERMS.items()
    ]
    return [
        Paragraph(
            text=f"{condition} Under each figure is its 95% interval, which counts patients, not "
            "rows. Predictive values hold only where the condition is as common as in the cases "
            "measured."
        ),
        Grid(headings=["Measure", *columns], rows=rows),
    ]


def flags_table(columns: dict[str, Measures]) -> Grid:
    rows = [
        [Cell(text=term.label, note=term.meaning)]
        + [flag_cell(measures, code) for measures in columns.values()]
        for code, term in FLAGS.items()
    ]
    return Grid(headings=["Flag", *columns], rows=rows)


def subgroups_table(heading: str, subgroups: list[Subgroup]) -> Grid:
    rows = [
        [
            Cell(text=group.name),
            Cell(text=f"{group.measures.rows:,}"),
            *(estimate_cell(group.measures, name) for name in _IN_SUBGROUPS),
            flag_cell(group.measures, "any"),
        ]
        for group in subgroups
    ]
    labels = [TERMS[name].label for name in _IN_SUBGROUPS]
    return Grid(headings=[heading, "Cases", *labels, "Flagged"], rows=rows)


def by_age(quality: Quality) -> list[Block]:
    if quality.by_age is None:
        return [muted(f"Age is not a field of this task, so results by age are {NOT_ASSESSED}.")]
    return [
        subgroups_table("Age in years", quality.by_age),
        muted(
            f"A measure is {NOT_ASSESSED} in a band that has too few patients, or none of a class "
            "that it needs. In a small band, even the interval is rough."
        ),
    ]


def cohort_size(cohort: Cohort) -> dict[str, str]:
    """As facts, by name."""
    classes = (
        f"{name}: {rows:,} ({rows / cohort.rows:.0%})" for name, rows in cohort.classes.items()
    )
    return {
        "Size": f"{cohort.rows:,} cases from {cohort.patients:,} patients",
        "Classes": "; ".join(classes),
    }
