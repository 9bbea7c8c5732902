"""The checks behind a verdict, as local validation and monitoring show them."""

from models.measures.checks import Check
from models.reports.blocks import Cell, Grid, Paragraph, ReportSection, Tone, section

CHECK_HEADINGS = ("Found", "95% interval", "Tolerated", "Limits", "Result")
_SCALES = {"number": "{:.3f}", "share": "{:.1%}", "difference": "{:+.1%}", "factor": "×{:.2f}"}
TONES: dict[str, Tone] = {
    "holds": "good",
    "passed": "good",
    "needs retraining": "bad",
    "failed": "bad",
    "better": "good",
    "worse": "bad",
}


def checks_section(checks: list[Check], caveat: Paragraph | None = None) -> ReportSection:
    title = "Checks behind the verdict"
    return section(
        title,
        caveat,
        Paragraph(
            text="A check fails when its whole interval lies outside the tolerated range. "
            "Otherwise it passes when the whole interval lies inside the limits, and stays open "
            "when it does not."
        ),
        Grid(headings=["Check", *CHECK_HEADINGS], rows=[*map(_check_row, checks)]),
    )


def _check_row(check: Check) -> list[Cell]:
    *figures, result = check_cells(check)
    cells = [Cell(text=text) for text in (check.name, *figures)]
    return [*cells, Cell(text=result, tone=TONES.get(result, "caution"))]


def check_cells(check: Check) -> list[str]:
    """Under CHECK_HEADINGS."""
    estimate, written = check.estimate, _SCALES[check.scale].format
    ranges = [(estimate.low, estimate.high), check.tolerated, check.limits]
    spans = [f"{written(low)} to {written(high)}" for low, high in ranges]
    return [written(estimate.value), *spans, check.result]
