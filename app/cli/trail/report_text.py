"""Prints a report in a terminal. Its plots are left to the page."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from models.reports.blocks import (
    Block,
    Bullets,
    Cell,
    Facts,
    Grid,
    KeyFigures,
    Paragraph,
    Report,
    Subheading,
)


def show_report(report: Report) -> None:
    # Names come from users, so they are never read as markup.
    screen = Console(markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = 160
    screen.print(f"{report.kind}: {report.title}\n{report.subject}", soft_wrap=True)
    for section in report.sections:
        screen.print(f"\n{section.title}\n{'=' * len(section.title)}", style="bold")
        for block in section.blocks:
            _show(screen, block)


def _show(screen: Console, block: Block) -> None:
    lines = []
    match block:
        case Subheading():
            screen.print(f"\n{block.text}", style="bold")
        case Paragraph():
            lines = [block.text]
        case Bullets():
            lines = [f"- {item}" for item in block.items]
        case Facts():
            lines = [f"{name}: {value}" for name, value in block.items]
        case KeyFigures():
            lines = [f"{name}: {_text(cell)}" for name, cell in block.items]
        case Grid():
            columns = [Column(heading, overflow="fold") for heading in block.headings]
            table = Table(*columns, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
            for heading, *cells in block.rows:
                table.add_row(heading.text, *map(_text, cells))
            screen.print(table)
    for line in lines:
        screen.print(line, soft_wrap=True)


def _text(cell: Cell) -> str:
    return f"{cell.text} ({cell.note})" if cell.note else cell.text
