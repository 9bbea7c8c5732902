"""Tables of measures, as every report shows them."""

from collections.abc import Iterable

from models.reports.blocks import Block, Cell, Grid, KeyFigures, Paragraph, Subheading, Tone, muted
from models.reports.glossary import AT_HORIZON, FLAGS, NOT_ASSESSED, TERMS
from models.store.card import Cohort, Measures, Quality, Subgroup
from models.tasks.task import Task

_IN_BRIEF = ("sensitivity", "specificity", "auc", "brier", "missed_unflagged")
_IN_BRIEF_AT_HORIZON = ("auc", "harrell_c", "observed_over_expected", "brier", "calibration_slope")
_SMALL_GROUPS = (
    f"A measure is {NOT_ASSESSED} in a group that has too few patients, or none of a class that "
    "it needs. In a small group, even the interval is rough."
)


def estimate_cell(task: Task, measures: Measures, name: str) -> Cell:
    term, estimate = TERMS[name], getattr(measures, name)
    if name == "missed_unflagged" and flagged_by_rule(task, measures):
        return Cell(text="none by rule", note="lacks an examination", tone="muted")
    tone: Tone = "plain" if estimate else "muted"
    return Cell(text=term.value(estimate), note=term.interval(estimate), tone=tone)


def flagged_by_rule(task: Task, measures: Measures) -> bool:
    """Whether no case could have been missed with no flag, so that a rate of 0 shows nothing."""
    is_assessed = measures.missed_unflagged is not None and "case" in measures.flag_rates
    return is_assessed and bool(task.review.ruling_out_needs) and not measures.missed_among_examined


def measure_names(task: Task) -> list[str]:
    """Those that can apply to the task."""
    never = {*([] if task.horizon_months else AT_HORIZON)}
    never |= {*([] if task.review.ruling_out_needs else ["missed_among_examined"])}
    return [name for name in TERMS if name not in never]


def chief_measures(task: Task) -> tuple[str, ...]:
    """For a table with room for only a few. A risk by a horizon matters more than its class."""
    return _IN_BRIEF_AT_HORIZON if task.horizon_months else _IN_BRIEF


def censoring_in_words(task: Task, measures: Measures) -> str | None:
    if not measures.censored:
        return None
    short = (
        f"{measures.censored:,} of {measures.rows:,} cases had no event, and were followed for "
        f"less than {task.horizon_in_words}."
    )
    if not measures.specificity:
        return f"{short} None is known to be free of the event by then, so little can be measured."
    return (
        f"{short} The measures allow for that: cases that were followed for longer stand in for "
        "them. This holds if how long a patient was followed says nothing of their risk."
    )


def flag_cell(measures: Measures, code: str) -> Cell:
    if code not in measures.flag_rates:
        return Cell(text=NOT_ASSESSED, tone="muted")
    return Cell(text=f"{measures.flag_rates[code]:.1%}")


def headline(task: Task, measures: Measures) -> KeyFigures:
    names = [name for name in chief_measures(task) if name != "brier"]
    figures = [(TERMS[name].label, estimate_cell(task, measures, name)) for name in names]
    return KeyFigures(items=[*figures, ("Flagged for review", _warned_cell(measures))])


def _warned_cell(measures: Measures) -> Cell:
    return flag_cell(measures, "case" if "case" in measures.flag_rates else "any")


def measures_grid(task: Task, columns: dict[str, Measures], names: Iterable[str]) -> Grid:
    rows = [
        [Cell(text=TERMS[name].label, note=TERMS[name].meaning)]
        + [estimate_cell(task, measures, name) for measures in columns.values()]
        for name in names
    ]
    return Grid(headings=["Measure", *columns], rows=rows)


def measures_table(task: Task, columns: dict[str, Measures]) -> list[Block]:
    """Every measure, with how to read it. `columns` is by heading."""
    by_then = f" within {task.horizon_in_words}" if task.horizon_months else ""
    censoring = censoring_in_words(task, next(iter(columns.values())))
    condition = (
        f"The condition is “{task.classes[1]}”{by_then}."
        if len(task.classes) == 2
        else "Sensitivity, specificity, predictive values and AUC are means over the classes, "
        "each set against the rest."
    )
    return [
        Paragraph(
            text=f"{condition} Under each figure is its 95% interval, which counts patients, not "
            "rows. Predictive values hold only where the condition is as common as in the cases "
            "measured."
        ),
        *([Paragraph(text=censoring)] if censoring else []),
        measures_grid(task, columns, measure_names(task)),
        *(
            muted(f"“{heading}” is from an earlier release, which counted flags of every kind.")
            for heading, measures in columns.items()
            if measures.flag_rates and "case" not in measures.flag_rates
        ),
    ]


def at_lower_prevalence(quality: Quality) -> list[Block]:
    if not quality.at_lower_prevalence:
        return []
    rows = [
        [Cell(text=f"{values.prevalence:.0%}")]
        + [
            Cell(text=TERMS[name].value(estimate), note=TERMS[name].interval(estimate))
            for name, estimate in (("ppv", values.ppv), ("npv", values.npv))
        ]
        for values in quality.at_lower_prevalence
    ]
    return [
        Subheading(text="Where disease is rarer"),
        Paragraph(
            text="What the predictive values become if sensitivity and specificity stay as "
            "measured. In screening, disease is often milder too, and sensitivity lower."
        ),
        Grid(headings=["Prevalence", TERMS["ppv"].label, TERMS["npv"].label], rows=rows),
    ]


def flags_table(columns: dict[str, Measures]) -> Grid:
    rows = [
        [Cell(text=term.label, note=term.meaning)]
        + [flag_cell(measures, code) for measures in columns.values()]
        for code, term in FLAGS.items()
    ]
    return Grid(headings=["Flag", *columns], rows=rows)


def subgroups_table(task: Task, heading: str, subgroups: list[Subgroup]) -> Grid:
    rows = [
        [
            Cell(text=group.name),
            Cell(text=f"{group.measures.rows:,}"),
            *(estimate_cell(task, group.measures, name) for name in chief_measures(task)),
            _warned_cell(group.measures),
        ]
        for group in subgroups
    ]
    labels = [TERMS[name].label for name in chief_measures(task)]
    return Grid(headings=[heading, "Cases", *labels, "Flagged"], rows=rows)


def examined_table(task: Task, heading: str, subgroups: list[Subgroup]) -> Grid | None:
    """Apart from `subgroups_table`, which fills a printed page's width."""
    name = "missed_among_examined"
    rows = [
        [Cell(text=group.name), estimate_cell(task, group.measures, name)]
        for group in subgroups
        if group.measures.missed_among_examined
    ]
    return Grid(headings=[heading, TERMS[name].label], rows=rows) if rows else None


def by_age(task: Task, quality: Quality) -> list[Block]:
    if quality.by_age is None:
        return [muted(f"Age is not a field of this task, so results by age are {NOT_ASSESSED}.")]
    return [subgroups_table(task, "Age in years", quality.by_age), muted(_SMALL_GROUPS)]


def by_group(task: Task, quality: Quality) -> list[Block]:
    return [subgroups_table(task, quality.grouped_by or "", quality.by_group), muted(_SMALL_GROUPS)]


def class_counts(cohort: Cohort) -> dict[str, int]:
    return cohort.classes | ({"followed too briefly": cohort.censored} if cohort.censored else {})


def cohort_size(cohort: Cohort) -> dict[str, str]:
    """As facts, by name."""
    classes = (
        f"{name}: {rows:,} ({rows / cohort.rows:.0%})"
        for name, rows in class_counts(cohort).items()
    )
    return {
        "Size": f"{cohort.rows:,} cases from {cohort.patients:,} patients",
        "Classes": "; ".join(classes),
    }
