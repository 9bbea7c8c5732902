"""The sections and words of the monitoring report, for a governance committee."""

from collections.abc import Sequence

from models.measures.quality import FEWEST_IN_SUBGROUP
from models.monitoring.document import Alarm, CandidateComparison, Counts, Monitoring
from models.monitoring.fields import BASELINE_CASES
from models.monitoring.follow_up import incompleteness
from models.reports import measured
from models.reports.blocks import (
    Block,
    Bullets,
    Cell,
    Facts,
    Grid,
    KeyFigures,
    Paragraph,
    Report,
    ReportSection,
    Subheading,
    facts,
    muted,
    section,
    warnings_section,
)
from models.reports.checks import TONES, checks_section
from models.reports.curves import curve_plots
from models.reports.glossary import FLAGS, TERMS
from models.store.card import Measures, Subgroup
from models.tasks.task import Task

_WITH_OUTCOME = "Cases with an outcome"
_MOST_ALARMS_IN_FULL = 20
_MOST_FIELDS_ACROSS = 8


def monitoring_report(task: Task, monitoring: Monitoring) -> Report:
    sections = [
        _summary(monitoring),
        _comparison(task, monitoring.comparison) if monitoring.comparison else None,
        _alarms(task, monitoring),
        warnings_section(monitoring.warnings),
        _by_month(task, monitoring) if monitoring.cases else None,
        _follow_up(monitoring) if monitoring.cases else None,
        *_results(task, monitoring),
        _by_group(task, monitoring) if monitoring.by else None,
    ]
    made = f"{monitoring.made:%Y-%m-%d %H:%M} UTC"
    return Report(
        kind="Monitoring report",
        title=task.title,
        subject=f"Task {task.name}, {_period(monitoring)}, made {made}",
        sections=[each for each in sections if each],
    )


def _period(monitoring: Monitoring) -> str:
    ends = {"from": monitoring.since, "before": monitoring.until}
    words = [
        f"{word} {f'{time:%Y-%m-%d %H:%M} UTC'.removesuffix(' 00:00 UTC')}"
        for word, time in ends.items()
        if time
    ]
    return f"cases {' and '.join(words)}" if words else "all cases"


def _share(count: int, total: int) -> Cell:
    return Cell(text=f"{count / total:.1%}", note=f"{count:,}") if total else Cell(text="none")


def _summary(monitoring: Monitoring) -> ReportSection:
    waiting = sum(not alarm.acknowledged for alarm in monitoring.alarms)
    asked = (
        f"{monitoring.predictions:,} predictions, {monitoring.second_opinions:,} second opinions"
    )
    figures = [
        ("Cases", Cell(text=f"{monitoring.cases:,}", note=asked)),
        ("Patients", Cell(text=f"{monitoring.patients:,}")),
        ("With an outcome", _share(monitoring.cases_with_outcome, monitoring.cases)),
        ("Alarms to acknowledge", Cell(text=f"{waiting:,}", tone="bad" if waiting else "plain")),
    ]
    models = [
        (
            f"Model {each.model}",
            f"version {each.model_version}: {each.cases:,} cases, {each.first} to {each.last}",
        )
        for each in monitoring.models
    ]
    return section(
        "In brief",
        KeyFigures(items=figures),
        Facts(items=[*models, ("Verdict", monitoring.verdict or "none, with no outcomes")]),
        muted(
            "A case is one patient's side and lesion on one date, however often it was asked. Its "
            "answer is the last by the model in service."
        ),
    )


def _alarms(task: Task, monitoring: Monitoring) -> ReportSection:
    waiting = [alarm for alarm in monitoring.alarms if not alarm.acknowledged]
    lasting_first = sorted(waiting, key=lambda alarm: (not alarm.ended, alarm.raised), reverse=True)
    in_full = lasting_first[:_MOST_ALARMS_IN_FULL]
    others = [
        [Cell(text=text) for text in (alarm.title, _course(alarm), _acknowledgement(alarm))]
        for alarm in monitoring.alarms
        if alarm not in in_full
    ]
    return section(
        "Alarms",
        None if waiting else Paragraph(text="No alarm is waiting to be acknowledged."),
        *(block for alarm in in_full for block in _alarm(task, alarm)),
        Grid(headings=["Alarm", "Course", "Acknowledged"], rows=others, text_columns=3)
        if others
        else None,
        *_baseline(task, monitoring),
        tone="bad" if waiting else "plain",
    )


def _course(alarm: Alarm) -> str:
    return f"Raised on {alarm.raised}; " + (
        f"over by {alarm.ended}" if alarm.ended else "not over yet"
    )


def _acknowledgement(alarm: Alarm) -> str:
    signed = alarm.acknowledged
    return f"{signed.time:%Y-%m-%d}, by {signed.by}" if signed else f"not yet ({alarm.id})"


def _alarm(task: Task, alarm: Alarm) -> list[Block]:
    return [
        Subheading(text=alarm.title),
        Paragraph(text=f"{alarm.message} {_course(alarm)}."),
        Paragraph(text=alarm.advice),
        muted(f"To acknowledge it: `clinfer monitor {task.name} --acknowledge {alarm.id}`"),
    ]


def _baseline(task: Task, monitoring: Monitoring) -> list[Block | None]:
    baseline = monitoring.baseline
    if not baseline.ready:
        text = (
            f"No field is watched for shifts or gaps yet: the baseline has {baseline.cases:,} of "
            f"its {BASELINE_CASES} cases."
        )
        return [Paragraph(text=text, tone="caution")]
    signed = baseline.chosen
    whose = f"as {signed.by} set on {signed.time:%Y-%m-%d}" if signed else "this site's first"
    labels = [task.field(name).label for name in baseline.unwatched if name in task.field_names]
    return [
        muted(
            f"Shifts and gaps are judged against {baseline.cases:,} cases from {baseline.first} to "
            f"{baseline.last}, {whose}. Outcomes are judged against the model's own risks."
        ),
        Paragraph(
            text=f"Too seldom in the baseline to be watched: {'; '.join(labels)}.", tone="caution"
        )
        if labels
        else None,
    ]


def _counts_table(task: Task, heading: str, rows: Sequence[Counts]) -> Grid:
    classes = task.classes[len(task.classes) == 2 :]
    headings = [heading, "Cases", *(f"Answered “{name}”" for name in classes)]
    cells = [
        [
            Cell(text=row.name),
            Cell(text=f"{row.cases:,}"),
            *(_share(row.answered[name], row.cases) for name in classes),
            _share(row.flags["case"], row.cases),
            _share(row.cases_with_outcome, row.cases),
            _share(row.overridden, row.accepted + row.overridden),
        ]
        for row in rows
    ]
    last = ["Flag about the case", "With an outcome", "Cards overridden"]
    return Grid(headings=[*headings, *last], rows=cells)


def _by_month(task: Task, monitoring: Monitoring) -> ReportSection:
    months = monitoring.months
    if not months:
        return section(
            "By month", muted(f"Not shown for fewer than {FEWEST_IN_SUBGROUP} patients.")
        )
    with_gaps = [f for f in task.fields if any(month.missing[f.name] for month in months)]
    gaps: list[Block] = [
        Grid(
            headings=["Month", *(field.label for field in some)],
            rows=[
                [Cell(text=m.name), *(_share(m.missing[field.name], m.cases) for field in some)]
                for m in months
            ],
        )
        for start in range(0, len(with_gaps), _MOST_FIELDS_ACROSS)
        for some in [with_gaps[start : start + _MOST_FIELDS_ACROSS]]
    ]
    flags = [
        [Cell(text=month.name), *(_share(month.flags[code], month.cases) for code in FLAGS)]
        for month in months
    ]
    return section(
        "By month",
        _counts_table(task, "Month", months),
        muted(
            "Overrides are of the CDS Hooks cards that got feedback. A month with fewer than "
            f"{FEWEST_IN_SUBGROUP} patients is joined to its neighbour."
        ),
        Subheading(text="Review flags"),
        Grid(headings=["Month", *(term.label for term in FLAGS.values())], rows=flags),
        Subheading(text="Missing fields"),
        *(gaps or [Paragraph(text="No field was missing.")]),
    )


def _follow_up(monitoring: Monitoring) -> ReportSection:
    follow_up = monitoring.follow_up
    rows = [
        [
            Cell(text=row.answered),
            Cell(text=f"{row.cases:,}"),
            _share(row.cases_with_outcome, row.cases),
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
    if not incompleteness(monitoring.follow_up):
        return None
    return Paragraph(
        text=f"These are of the {monitoring.cases_with_outcome:,} of {monitoring.cases:,} cases "
        "that have an outcome. The true sensitivity may be much lower.",
        tone="caution",
    )


def _results(task: Task, monitoring: Monitoring) -> list[ReportSection]:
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


def _by_group(task: Task, monitoring: Monitoring) -> ReportSection:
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
        _counts_table(task, heading, groups) if groups else None,
        _caveat(monitoring) if has_results else None,
        measured.subgroups_table(task, heading, subgroups) if has_results else None,
        muted(
            f"Groups of fewer than {FEWEST_IN_SUBGROUP} patients are pooled or "
            "not assessed, with the next smallest where subtraction would give them away."
        ),
    )


def _comparison(task: Task, comparison: CandidateComparison) -> ReportSection:
    fitted_on, cases = comparison.cases_fitted_on, comparison.cases
    changes = [
        [Cell(text=given), *(Cell(text=f"{count:,}") for count in counts.values())]
        for given, counts in comparison.changes.items()
    ]
    flags = [
        [Cell(text=term.label)]
        + [_share(of[code], cases) for of in (comparison.flags, comparison.candidate_flags)]
        for code, term in FLAGS.items()
    ]
    return section(
        f"Candidate {comparison.model}: {comparison.verdict}",
        Paragraph(text=comparison.reason),
        facts(
            {
                "Version": comparison.model_version,
                "Cases replayed": f"{cases:,}",
                "Cases that it refuses": f"{comparison.refused:,}" if comparison.refused else None,
                "Same class": f"{comparison.agreement:.1%}" if cases else None,
                "With an outcome, but left out": f"{fitted_on:,}, of patients with a case that "
                "equals a row it was fitted on"
                if fitted_on
                else None,
            }
        ),
        Grid(headings=["Answered", *(f"Candidate: {c}" for c in task.classes)], rows=changes),
        Grid(headings=["Flag", "Answered", "Candidate"], rows=flags),
        *_paired(task, comparison),
        tone=TONES.get(comparison.verdict, "caution"),
    )


def _paired(task: Task, comparison: CandidateComparison) -> list[Block]:
    if not (comparison.answered and comparison.candidate):
        return []
    rows = []
    for name in measured.measure_names(task):
        style, change = f"+{TERMS[name].style}", comparison.differences.get(name)
        difference = Cell(text="")
        if change:
            interval = f"{change.low:{style}} to {change.high:{style}}"
            difference = Cell(text=format(change.value, style), note=interval)
        both = (comparison.answered, comparison.candidate)
        cells = [measured.estimate_cell(task, measures, name) for measures in both]
        rows.append([Cell(text=TERMS[name].label), *cells, difference])
    return [
        Paragraph(
            text=f"On the {comparison.cases_with_outcome:,} cases with an outcome that it was not "
            "fitted on. Where follow-up is incomplete, neither sensitivity is the true one, and "
            "disease that only the candidate would have found is the likeliest to be unknown."
        ),
        Grid(headings=["Measure", "Answered", "Candidate", "Paired difference"], rows=rows),
    ]
