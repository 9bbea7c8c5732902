"""Makes the sections and words of the local validation report."""

from models.measures.shift import FieldShift
from models.reports import measured
from models.reports.blocks import (
    Cell,
    Facts,
    Grid,
    Paragraph,
    Report,
    ReportSection,
    section,
    warnings_section,
)
from models.reports.card import report_on
from models.reports.checks import TONES, checks_section
from models.reports.curves import curve_plots
from models.reports.glossary import NOT_ASSESSED
from models.store.model import Model
from training.local.validation import Validation
from training.reports import wording


def validation_report(model: Model, validation: Validation) -> Report:
    local = validation.local
    both = {"Local": validation.local.overall, "Model card": validation.card}
    sections = [
        section(
            f"Verdict: {validation.verdict}",
            Paragraph(text=validation.reason),
            tone=TONES.get(validation.verdict, "caution"),
        ),
        warnings_section(validation.warnings),
        _cases(model, validation),
        checks_section(validation.checks),
        section(
            "Results beside the model card's",
            *measured.measures_table(model.task, both),
            *measured.at_lower_prevalence(local),
            *curve_plots(validation.local.curves, model.card.quality.curves),
        ),
        section("Review flags", measured.flags_table(both)),
        section("Results by age", *measured.by_age(model.task, validation.local)),
        section(f"Results by {local.grouped_by}", *measured.by_group(model.task, local))
        if local.grouped_by
        else None,
        _shifts(validation.fields),
    ]
    return report_on(model, "Local validation", sections)


def _cases(model: Model, validation: Validation) -> ReportSection:
    cohort = validation.cohort
    pairs = [
        ("Cohort", cohort.name),
        ("File's SHA-256", validation.data_sha256),
        *measured.cohort_size(cohort).items(),
        *(("Set aside", note) for note in cohort.set_aside),
    ]
    headline = measured.headline(model.task, validation.local.overall)
    return section("The local cases", Facts(items=pairs), headline)


def _shifts(shifts: list[FieldShift]) -> ReportSection:
    shifted = ", ".join(shift.field for shift in shifts if shift.shifted)
    return section(
        "Fields that have shifted",
        Paragraph(
            text=f"Shifted: {shifted}. Check the unit, the instrument and who is referred.",
            tone="caution",
        )
        if shifted
        else Paragraph(text="No field is shown to have shifted."),
        Paragraph(
            text="Training means are adjusted to the local mix of classes, and shifts are in "
            "training standard deviations (SD). A field of categories shows the share of the one "
            "that moved most."
        ),
        Grid(
            headings=["Field", *wording.SHIFT_HEADINGS, "Shifted"], rows=[*map(_shift_row, shifts)]
        ),
    )


def _shift_row(shift: FieldShift) -> list[Cell]:
    cells = [Cell(text=text) for text in (wording.shift_name(shift), *wording.shift_cells(shift))]
    if shift.shifted:
        return [*cells, Cell(text="yes", tone="caution")]
    return [*cells, Cell(text=NOT_ASSESSED if shift.local is None else "no")]
