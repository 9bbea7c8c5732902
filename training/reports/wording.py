"""Writes shifts as cells of text, for a page and for a terminal."""

from models.measures.shift import FieldShift
from models.reports.glossary import NOT_ASSESSED

SHIFT_HEADINGS = ("Training mean", "Local mean", "Shift in SD", "Out of range", "Missing")


def shift_cells(shift: FieldShift) -> list[str]:
    """Under SHIFT_HEADINGS."""
    style = ".0%" if shift.category else ".4g"
    figures = [
        (shift.expected, style),
        (shift.local, style),
        (shift.deviations, "+.2f"),
        (shift.outside, ".1%"),
        (shift.missing, ".1%"),
    ]
    return [NOT_ASSESSED if figure is None else format(figure, spec) for figure, spec in figures]


def shift_name(shift: FieldShift) -> str:
    return f"{shift.field}: {shift.category}" if shift.category else shift.field
