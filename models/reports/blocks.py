"""The parts that a report is made of. Their text is finished: whoever draws one only lays it out.

They are drawn in `training/reports/templates/blocks.html` and `app/console/static/report/`, so a
new kind of block is added to both. A new section or sentence needs neither.
"""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from models.record import Record

Tone = Literal["plain", "muted", "good", "caution", "bad"]
"""`muted` is for small print, and for what was not assessed."""


class ReportPart(Record):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Cell(ReportPart):
    text: str
    note: str = ""
    """Smaller, under the text: an interval, or what a term means."""
    tone: Tone = "plain"


class Subheading(ReportPart):
    kind: Literal["subheading"] = "subheading"
    text: str


class Paragraph(ReportPart):
    kind: Literal["paragraph"] = "paragraph"
    text: str
    """What stands between backticks is a command."""
    tone: Tone = "plain"


class Bullets(ReportPart):
    kind: Literal["bullets"] = "bullets"
    items: list[str]


class Facts(ReportPart):
    kind: Literal["facts"] = "facts"
    items: list[tuple[str, str]]
    """(name, value)."""


class KeyFigures(ReportPart):
    kind: Literal["figures"] = "figures"
    items: list[tuple[str, Cell]]
    """(name, figure), in large type."""


class Grid(ReportPart):
    """A table. Each row's first cell is its heading."""

    kind: Literal["table"] = "table"
    headings: list[str]
    rows: list[list[Cell]]
    text_columns: int = 1
    """How many columns, from the left, hold words. The rest hold figures."""


class Series(ReportPart):
    name: str
    role: Literal["main", "comparison", "alternative", "guide"] = "main"
    """Each has its own dashes, so that they differ in a black-and-white print."""
    points: list[tuple[float, float]]
    weights: list[float] | None = None
    """Given these, the points are drawn as dots of that relative area, and not joined."""


class Axis(ReportPart):
    title: str
    low: float = 0
    high: float = 1
    ticks: list[tuple[float, str]]
    """(position, label)."""


class Plot(ReportPart):
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]


class Plots(ReportPart):
    kind: Literal["plots"] = "plots"
    subject: str
    """What they are all of, as in "Risk of glaucoma"."""
    items: list[Plot]


Block = Subheading | Paragraph | Bullets | Facts | KeyFigures | Grid | Plots


class ReportSection(ReportPart):
    title: str
    blocks: list[Annotated[Block, Field(discriminator="kind")]]
    tone: Tone = "plain"


class Report(ReportPart):
    kind: str
    """As in "Model card"."""
    title: str
    subject: str
    """Which task, model and version it is of. It is printed on every page."""
    sections: list[ReportSection]


def section(title: str, *blocks: Block | None, tone: Tone = "plain") -> ReportSection:
    """A block that is None is left out."""
    return ReportSection(title=title, blocks=[block for block in blocks if block], tone=tone)


def warnings_section(warnings: list[str]) -> ReportSection | None:
    return section("Warnings", Bullets(items=warnings), tone="caution") if warnings else None


def muted(text: str) -> Paragraph:
    return Paragraph(text=text, tone="muted")


def bullets_or(items: list[str], otherwise: str) -> Block:
    return Bullets(items=items) if items else muted(otherwise)


def facts(pairs: dict[str, str | None]) -> Facts:
    """A fact with no value is left out."""
    return Facts(items=[(name, value) for name, value in pairs.items() if value])
