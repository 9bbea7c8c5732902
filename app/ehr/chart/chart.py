"""Builds a patient's chart for one task: a case for each side, and notes on what was left out."""

from dataclasses import dataclass
from typing import NamedTuple

from app.ehr.chart.cases import Birth, CaseBuilder, SideCase
from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.findings import Finding
from app.ehr.chart.notes import Note, Notes, Reason
from app.ehr.chart.places import SIDES
from models.store.model import Model

_WITHHELD = Reason("withheld", "The record system says that it held back some results.")
_DIFFERENT_DAYS = Reason(
    "different_days", "The values are from different days. Check that they belong together."
)


class ChartPatient(NamedTuple):
    name: str | None
    """As the request names them, for a record's `reference`."""
    id: str | None
    """As the audit trail knows them."""
    birth: Birth | None
    sex: str | None
    made_up: bool = False


@dataclass(slots=True)
class Chart:
    person: ChartPatient
    cases: list[SideCase]
    notes: list[Note]
    incomplete: bool
    """The record system held back results, of which nothing is known."""

    def notes_on(self, case: SideCase) -> list[Note]:
        """Those that a clinician who reads this side's answer should see."""
        flagged = {(skip.reason, skip.field) for skip in case.skipped}
        return [
            note
            for note in self.notes
            if note.side in (None, case.side)
            and (not note.reason.routine or (note.reason, note.field) in flagged)
        ]


def build_chart(
    person: ChartPatient,
    findings: list[Finding],
    notes: Notes,
    model: Model,
    codes: CodeMap,
    needs_side: bool,
) -> Chart:
    skips = [skip for skip in notes.skips if skip.field != model.task.age_field]
    offered = {result.side for results in (findings, skips, notes.lookalikes) for result in results}
    sides: list[str | None] = [side for side in SIDES if side in offered]
    if not sides and (skips or not needs_side):
        sides = [None]
    cases = []
    for side in sides:
        label = f"{side} {codes.organs.get(model.task.name, 'side')}" if side else ""
        builder = CaseBuilder(SideCase(side, label), model, codes, notes)
        case = builder.build([f for f in findings if f.side in (side, None)], person.birth)
        if case.too_few and side:
            message = f"The {label} is not scored. {case.too_few.message}"
            notes.add(Reason(case.too_few.code, message))
        elif len({used.when.first for used in case.used.values()}) > 1:
            notes.add(_DIFFERENT_DAYS, side=side)
        cases.append(case)
    if notes.withheld:
        notes.add(_WITHHELD, *notes.withheld)
    return Chart(person, cases, notes.listed(), incomplete=bool(notes.withheld))
