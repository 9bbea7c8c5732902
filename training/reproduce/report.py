"""Lays out one paper's tables and plots, for a terminal or as Markdown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rich.table
from matplotlib.figure import Figure
from rich.console import Console

from models.output import replacing
from training.reproduce.results import Result, accuracy, margin

NO_FIGURE = "-"
OVER_FIRST = "CV accuracy over row 1"
_ROOMY_COLUMNS = 100


@dataclass(frozen=True)
class PaperTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> Iterator[str]:
        rule = ["---", *["---:"] * (len(self.header) - 1)]
        yield f"## {self.title}"
        yield "\n".join(f"| {' | '.join(row)} |" for row in [self.header, rule, *self.rows])
        yield from self.notes

    def show(self, screen: Console) -> None:
        padding = (0, 1) if screen.width >= _ROOMY_COLUMNS else 0
        table = rich.table.Table(title=self.title, title_justify="left", padding=padding)
        for index, heading in enumerate(self.header):
            table.add_column(heading, justify="right" if index else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*row)
        screen.print(table, *self.notes, "", sep="\n")


@dataclass(frozen=True)
class PaperPlot:
    name: str
    caption: str
    inches: tuple[float, float]
    draw: Callable[[Figure], None]

    def save(self, path: Path) -> None:
        figure = Figure(figsize=self.inches, dpi=90, layout="constrained")
        self.draw(figure)
        with replacing(path) as file:
            figure.savefig(file, format="png")


@dataclass(frozen=True)
class PaperReport:
    title: str
    paper_protocol: str
    tables: list[PaperTable]
    plots: list[PaperPlot]

    def _preamble(self, protocol: str) -> list[str]:
        return [
            f"Paper's protocol: {self.paper_protocol}",
            f"CV: {protocol}. ± is half of a 95% interval. Times are CPU time. "
            f"'{NO_FIGURE}' marks a figure that the paper's text does not give.",
        ]

    def show(self, screen: Console, protocol: str) -> None:
        screen.rule(self.title)
        screen.print(*self._preamble(protocol), "", sep="\n")
        for table in self.tables:
            table.show(screen)

    def write(self, path: Path, protocol: str) -> None:
        """Markdown at `path`, and the plots beside it."""
        blocks = [f"# {self.title}", *self._preamble(protocol)]
        blocks += [block for table in self.tables for block in table.markdown()]
        for plot in self.plots:
            image = path.with_name(f"{path.stem}-{plot.name}.png")
            plot.save(image)
            blocks.append(f"![{plot.caption}]({image.name})")
        with replacing(path) as file:
            file.write(("\n\n".join(blocks) + "\n").encode())


def percent(share: float, decimals: int = 1) -> str:
    return "undefined" if np.isnan(share) else f"{100 * share:.{decimals}f}"


def with_margin(result: Result, folds: int) -> str:
    return f"{percent(result.mean(accuracy))} ± {percent(margin(result.each(accuracy), folds))}"


def lead(result: Result, rival: Result, folds: int) -> str:
    """Points of accuracy over the rival, paired by fold."""
    gains = result.each(accuracy) - rival.each(accuracy)
    points = round(100 * result.average(gains), 1) + 0.0  # Never "-0.0".
    return f"{points:+.1f} ± {percent(margin(gains, folds))}"


def spread(result: Result) -> str:
    values = result.each(accuracy)
    return (
        f"from {percent(values.min())}% to {percent(values.max())}% "
        f"(mean {percent(result.mean(accuracy))}%) over {len(values)} random 70/30 splits"
    )


def fit_milliseconds(result: Result) -> str:
    return f"{1e3 * np.median(result.each(lambda trial: trial.fit_seconds)):.1f}"
