"""Makes the section of a card that gives its results on other hospitals' public cohorts."""

from models.reports import measured
from models.reports.blocks import (
    Block,
    Bullets,
    Paragraph,
    ReportSection,
    Subheading,
    facts,
    section,
)
from models.store.card import OutsideResult
from models.store.model import Model

NOT_TRIED_ELSEWHERE = (
    "This model has not been tested at any other hospital. Every figure on this card comes from "
    "one cohort."
)


def other_hospitals_section(model: Model) -> ReportSection | None:
    if not model.card.other_hospitals:
        return None
    return section(
        "At other hospitals",
        Paragraph(
            text="This very model, measured as `clinfer evaluate` measures it, on public cohorts "
            "on which nothing was fitted or tuned."
        ),
        *(block for result in model.card.other_hospitals for block in _one_cohort(model, result)),
    )


def _one_cohort(model: Model, result: OutsideResult) -> list[Block]:
    cohort = result.cohort
    columns = {"There": result.measures}
    if result.beside:
        columns[result.beside.name] = result.beside.measures
    columns["In its own cohort"] = model.card.quality.overall
    source = f"{cohort.credit}; {cohort.source}; licence: {cohort.licence}"
    flagged = f"{result.measures.flag_rates['case']:.0%} had a flag about the case"
    return [
        Subheading(text=cohort.name),
        Paragraph(
            text=" ".join([f"Verdict: {result.verdict}.", *result.faults]),
            tone="good" if result.verdict == "holds" else "caution",
        ),
        measured.measures_grid(model.task, columns, measured.chief_measures(model.task)),
        facts({**measured.cohort_size(cohort), "Flagged for review": flagged, "Source": source}),
        Bullets(items=[*cohort.faults, *cohort.set_aside]),
    ]
