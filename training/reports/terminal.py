"""Prints progress and results in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from models.reports.checks import CHECK_HEADINGS, check_cells
from models.reports.glossary import FLAGS, NOT_ASSESSED, TERMS
from models.reports.measured import (
    censoring_in_words,
    class_counts,
    estimate_cell,
    flag_cell,
    measure_names,
)
from models.store.card import Cohort, Estimate, Measures
from models.tasks.task import Task
from training.local.comparison import Comparison
from training.local.validation import Validation
from training.reports import wording

_COLUMNS = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
    "brier": "Brier",
    "missed_unflagged": "Missed, no flag",
}
_COLUMNS_AT_HORIZON = {
    "auc": "AUC",
    "harrell_c": "Harrell's C",
    "observed_over_expected": "Observed / expected",
    "calibration_slope": "Slope",
    "brier": "Brier",
    "sensitivity": "Sensitivity",
}


def console(stderr: bool = False) -> Console:
    """Names come from users' files, so they are never read as markup."""
    plain = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = 160
    return plain


@contextmanager
def progress_bar(title: str, steps: int) -> Iterator[Callable[[], None]]:
    with Progress(console=console(stderr=True)) as progress:
        bar = progress.add_task(title, total=steps)
        yield lambda: progress.advance(bar)


def measures_table(title: str, rows: dict[str, Measures]) -> Table:
    has_horizon = any(measures.censored is not None for measures in rows.values())
    columns = _COLUMNS_AT_HORIZON if has_horizon else _COLUMNS
    table = _table(title, "", *columns.values(), "Flagged")
    table.caption = "95% intervals below. Only flags about the case count."
    for name, measures in rows.items():
        cells = [_cell(getattr(measures, key)) for key in columns]
        warned = measures.flag_rates.get("case")
        table.add_row(name, *cells, NOT_ASSESSED if warned is None else f"{warned:.3f}")
    return table


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return NOT_ASSESSED
    return f"{estimate.value:.3f}\n{estimate.low:.3f}-{estimate.high:.3f}"


def _table(title: str, *headings: str) -> Table:
    """In a narrow terminal a cell wraps: a figure is never cut short."""
    columns = [Column(heading, overflow="fold") for heading in headings]
    return Table(
        *columns, title=title, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), title_justify="left"
    )


def show_cohort(screen: Console, cohort: Cohort) -> None:
    classes = ", ".join(f"{rows} {name}" for name, rows in class_counts(cohort).items())
    screen.print(f"{cohort.name}: {cohort.rows} rows from {cohort.patients} patients ({classes}).")
    show_lines(screen, "Set aside", cohort.set_aside)


def show_lines(screen: Console, kind: str, lines: list[str]) -> None:
    for line in lines:
        screen.print(f"{kind}: {line}", soft_wrap=True)


def show_comparison(
    screen: Console, task: Task, name: str, current: str, comparison: Comparison
) -> None:
    title = f"New {name} and current {current}, on the same {comparison.new.rows} held-out rows"
    screen.print(_side_by_side(task, title, {"New": comparison.new, "Current": comparison.current}))
    change = comparison.brier_change
    outcome = "better than" if change.high < 0 else "worse than" if change.low > 0 else None
    screen.print(
        f"By Brier score, the new model is {outcome or 'not clearly different from'} the current "
        f"one: {change.value:+.3f} ({change.low:+.3f} to {change.high:+.3f}).",
        soft_wrap=True,
    )
    if comparison.overlap.share and comparison.overlap.warning:
        show_lines(screen, "Of the current model", [comparison.overlap.warning])


def show_validation(screen: Console, task: Task, validation: Validation) -> None:
    local = validation.local
    screen.print(f"{validation.task}, {validation.model}, version {validation.model_version}")
    show_cohort(screen, validation.cohort)
    measures = {"Local": local.overall, "Model card": validation.card}
    screen.print(_side_by_side(task, "\nMeasures, with 95% intervals", measures))
    if censoring := censoring_in_words(task, local.overall):
        show_lines(screen, "Follow-up", [f"{censoring}\n"])
    if local.grouped_by:
        groups = {f"{g.name} ({g.measures.rows:,})": g.measures for g in local.by_group}
        screen.print(measures_table(f"By {local.grouped_by}, with the number of cases", groups))
    if shifted := [shift for shift in validation.fields if shift.shifted]:
        table = _table("Fields that have shifted", "Field", *wording.SHIFT_HEADINGS)
        for shift in shifted:
            table.add_row(wording.shift_name(shift), *wording.shift_cells(shift))
        screen.print(table)
    else:
        screen.print("No field is shown to have shifted.\n")
    table = _table("Checks", "Check", *CHECK_HEADINGS)
    for check in validation.checks:
        table.add_row(check.name, *check_cells(check))
    screen.print(table)
    show_lines(screen, "Warning", validation.warnings)
    show_lines(screen, "Verdict", [f"{validation.verdict}. {validation.reason}"])


def _side_by_side(task: Task, title: str, columns: dict[str, Measures]) -> Table:
    table = _table(title, "Measure", *columns)
    for name in measure_names(task):
        cells = [estimate_cell(task, measures, name) for measures in columns.values()]
        texts = [f"{cell.text} ({cell.note})" if cell.note else cell.text for cell in cells]
        table.add_row(TERMS[name].label, *texts)
    for code, term in FLAGS.items():
        rates = (flag_cell(measures, code).text for measures in columns.values())
        table.add_row(f"Flagged: {term.label.lower()}", *rates)
    return table
