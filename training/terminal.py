"""Progress and closing tables for a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from models.card import Estimate, Measures

_COLUMNS = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
    "brier": "Brier",
    "missed_unflagged": "Missed, no flag",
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
    table = Table("", *_COLUMNS.values(), "Flagged", title=title, caption="95% intervals below")
    for name, measures in rows.items():
        cells = [_cell(getattr(measures, key)) for key in _COLUMNS]
        table.add_row(name, *cells, f"{measures.flag_rates.get('any', 0):.3f}")
    return table


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "not assessed"
    return f"{estimate.value:.3f}\n{estimate.low:.3f}-{estimate.high:.3f}"
