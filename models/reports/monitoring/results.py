"""The sections on outcomes: who has one, the verdict, and results overall and by group."""

from models.measures.quality import FEWEST_IN_SUBGROUP
from models.monitoring.document import Monitoring
from models.reports import measured
from models.reports.blocks import (
    Bullets,
    Cell,
    Grid,
    Paragraph,
    ReportSection,
    muted,
    section,
)
from models.reports.checks import TONES, checks_section
from models.reports.curves import curve_plots
from models.reports.monitoring.counts import counts_table, share_cell
from models.store.card import Measures, Subgroup
from models.tasks.task import Task

_WITH_OUTCOME = "Cases with an outcome"


def follow_up_section(monitoring: Monitoring) -> ReportSection:
    follow_up = monitoring.follow_up
    rows = [
        [
            Cell(text=row.answered),
            Cell(text=f"{row.cases:,}"),
            share_cell(row.cases_with_outcome, row.cases),
        ]
        for row in follow_up.by_answer
    ]
    bounds = {
        "Sensitivity, if the cases with no outcome are like those with one and the same answer": (
            follow_up.sensitivity_if_alike
        ),
        "Sensitivity at worst, if every healthy answer with no outcome is a miss": (
            follow_up.sensitivity_at_worst
        ),
    }
    if horizon := follow_up.horizon:
        bounds = {
            "Risk by the horizon, as the model predicted it": horizon.predicted_risk,
            "By the outcomes as reported": horizon.risk_as_reported,
            "If no news of a patient means no event": horizon.risk_if_no_news_is_good,
        }
    stated = [f"{name}: {at:.1%}." for name, at in bounds.items() if at is not None]
    return section(
        "Who has an outcome",
        Grid(headings=["Answer", "Cases", "With an outcome"], rows=rows),
        Bullets(items=stated) if stated else None,
        Paragraph(
            text="With no outcomes, nothing here says whether the answers were right. Send them to "
            f"POST /outcomes, or use `clinfer outcomes import {monitoring.task} FILE`.",
            tone="caution",
        )
        if follow_up.state == "none"
        else None,
    )


def _caveat(monitoring: Monitoring) -> Paragraph | None:
    if horizon := monitoring.follow_up.horizon:
        text = (
            "These are of the outcomes as reported, and follow-up is not up to date. Events are "
            "reported first, so the true risk may be much lower than the one observed."
        )
        return Paragraph(text=text, tone="caution") if horizon.awaiting_news else None
    if monitoring.follow_up.state == "complete":
        return None
    return Paragraph(
        text=f"These are of the {monitoring.cases_with_outcome:,} of {monitoring.cases:,} cases "
        "that have an outcome. The true sensitivity may be much lower.",
        tone="caution",
    )


def results_sections(task: Task, monitoring: Monitoring) -> list[ReportSection]:
    local, card, verdict = monitoring.local, monitoring.card, monitoring.verdict
    if not (local and card and verdict):
        return []
    both = {_WITH_OUTCOME: local.overall, "Model card": card}
    return [
        section(
            f"Verdict: {verdict}",
            Paragraph(text=monitoring.reason or ""),
            tone=TONES.get(verdict, "caution"),
        ),
        section(
            "Results beside the model card's",
            _caveat(monitoring),
            *measured.measures_table(task, both),
            *curve_plots(local.curves),
        ),
        checks_section(monitoring.checks, _caveat(monitoring)),
        section("Results by age", _caveat(monitoring), *measured.by_age(task, local)),
    ]


def groups_section(task: Task, monitoring: Monitoring) -> ReportSection:
    groups, heading = monitoring.groups, monitoring.by or ""
    subgroups = [
        Subgroup(
            name=group.name, measures=group.measures or Measures(rows=group.cases_with_outcome)
        )
        for group in groups
    ]
    has_results = bool(groups and monitoring.local)
    return section(
        f"By {heading}",
        counts_table(task, heading, groups) if groups else None,
        _caveat(monitoring) if has_results else None,
        measured.subgroups_table(task, heading, subgroups) if has_results else None,
        muted(
            f"Groups of fewer than {FEWEST_IN_SUBGROUP} patients are pooled or "
            "not assessed, with the next smallest where subtraction would give them away."
        ),
    )
