"""The one computation behind the command, the route, the printed report and the metrics."""

from dataclasses import dataclass, replace

import numpy as np

from app.audit.entry import now_us
from app.audit.records import moment
from app.audit.store import Store, read_head
from app.monitoring.alarms import find_alarms, find_baseline
from app.monitoring.in_service import stored_model
from app.monitoring.reading import History, read_history
from app.monitoring.state import LastCheck, keep_check, read_check, read_decisions
from models.errors import Fault, InputError
from models.measures.labelled import LabelledAnswers, count_distinct
from models.measures.quality import age_bands
from models.measures.verdict import Judgement, judge
from models.monitoring.cases import Cases, within
from models.monitoring.counts import by_label, by_month, in_whole_months, withheld
from models.monitoring.document import Alarm, Answering, BaselineInUse, Monitoring
from models.monitoring.follow_up import follow_up_of, qualified_verdict, what_is_unknown
from models.store.card import Measures, Subgroup
from models.store.model import Model
from models.tasks.task import Task

_PROTOCOL = "the answers that were given, for the cases that have an outcome"
_MOST_GROUP_NAMES = 20


@dataclass(frozen=True)
class Scope:
    since_us: int | None = None
    until_us: int | None = None
    by: str | None = None
    may_read_records: bool = True
    """Otherwise no choice of period may show the outcome of one case."""

    def __post_init__(self) -> None:
        since, until = self.since_us, self.until_us
        if since is not None and until is not None and since >= until:
            message = "Must be after `since`. The period runs up to this time, not through it."
            raise InputError([Fault("until", "out_of_range", message)])


def check(store: Store, task: Task, scope: Scope) -> tuple[History, BaselineInUse, list[Alarm]]:
    """Read the cases and keep their alarms for the metrics. Gives those that bear on `scope`."""
    began_us, through = now_us(), read_head(store.database).sequence
    decisions, kept = read_decisions(store, task.name), read_check(store, task.name).baseline
    history = read_history(store, task)
    described, baseline = find_baseline(store, task, history.cases, decisions.baseline, kept)
    raised = find_alarms(store, task, history, baseline, decisions)
    spans = [each.span for each in raised]
    done = LastCheck(time_us=began_us, through=through, alarms=spans, baseline=baseline)
    keep_check(store, task.name, done)
    alarms = [
        each.alarm
        for each in raised
        if (scope.until_us is None or each.raised_us < scope.until_us)
        and (scope.since_us is None or each.ended_us is None or each.ended_us >= scope.since_us)
    ]
    return history, described, alarms


def monitor(store: Store, task: Task, scope: Scope) -> tuple[Monitoring, Cases]:
    """Also gives the cases of the period."""
    history, baseline, alarms = check(store, task, scope)
    cases, withheld_outcomes = _period(history.cases, scope)
    in_service = history.in_service[within(history.asked_us, scope.since_us, scope.until_us)]
    group_names = _group_names(history)
    if scope.by is not None and not any(scope.by in labels for labels in history.group_labels):
        known = f"Use one of: {', '.join(group_names)}." if group_names else "No case has any."
        raise InputError([Fault("by", "unknown_group", f"No case has this in `groups`. {known}")])
    follow_up = follow_up_of(task, cases, withheld_outcomes)
    latest = history.models[cases.version[cases.sequence.argmax()]] if len(cases) else (None, None)
    verdict = reason = judged = model = None
    if latest[1] and len(answers := cases.labelled(task)):
        model = stored_model(store, latest[1])
        judged = _judge(task, model, cases, answers)
        verdict, reason = qualified_verdict(judged, follow_up)
    labels = [each.get(scope.by or "") for each in history.group_labels]
    models = _answering(history, cases)
    monitoring = Monitoring(
        task=task.name,
        model=latest[0],
        model_version=latest[1],
        made=moment(now_us()),
        since=None if scope.since_us is None else moment(scope.since_us),
        until=None if scope.until_us is None else moment(scope.until_us),
        predictions=len(in_service),
        second_opinions=np.count_nonzero(~in_service),
        cases=len(cases),
        patients=count_distinct(cases.patient),
        cases_with_outcome=np.count_nonzero(cases.has_outcome),
        models=models,
        warnings=[*what_is_unknown(task, follow_up), *_warnings(history, cases, models)],
        alarms=alarms,
        baseline=baseline,
        months=by_month(task, cases),
        follow_up=follow_up,
        verdict=verdict,
        reason=reason,
        local=judged.local if judged else None,
        card=model.card.quality.overall if model else None,
        checks=judged.checks if judged else [],
        group_names=group_names,
        by=scope.by,
        groups=by_label(task, cases, labels) if scope.by else [],
    )
    return monitoring, cases


def _period(cases: Cases, scope: Scope) -> tuple[Cases, int]:
    """Its cases, and how many of their outcomes this reader may not have measured."""
    if scope.may_read_records:
        return cases.between(scope.since_us, scope.until_us), 0
    in_period = within(cases.time_us, scope.since_us, scope.until_us)
    shown = cases.counted & in_whole_months(cases, in_period)
    hidden = np.count_nonzero(in_period & cases.has_outcome & cases.counted & ~shown)
    return replace(cases, counted=shown).between(scope.since_us, scope.until_us), int(hidden)


def _judge(task: Task, model: Model, cases: Cases, answers: LabelledAnswers) -> Judgement:
    presumed = cases.presumed(task) if cases.awaits_news(task) else None
    if task.age_field not in task.field_names:
        return judge(model, answers, _PROTOCOL, presumed=presumed)
    ages = cases.values[:, task.field_names.index(task.age_field)]
    judged = judge(model, answers, _PROTOCOL, ages, presumed=presumed)
    known = answers.where(answers.weights > 0)
    bands = judged.local.by_age or []
    hidden = withheld(age_bands(ages[known.case]), known.patient, len(bands) + 1)
    by_age = [
        Subgroup(name=band.name, measures=Measures(rows=band.measures.rows)) if hide else band
        for band, hide in zip(bands, hidden, strict=False)
    ]
    return replace(judged, local=judged.local.model_copy(update={"by_age": by_age}))


def _group_names(history: History) -> list[str]:
    return sorted(set().union(*history.group_labels))[:_MOST_GROUP_NAMES]


def _answering(history: History, cases: Cases) -> list[Answering]:
    models = []
    for at, (name, version) in enumerate(history.models):
        if len(rows := np.flatnonzero(cases.version == at)):
            first, last = cases.date(rows[0]), cases.date(rows[-1])
            models.append(
                Answering(
                    model=name, model_version=version, cases=len(rows), first=first, last=last
                )
            )
    return models


def _warnings(history: History, cases: Cases, models: list[Answering]) -> list[str]:
    warnings = []
    if len(models) > 1 and cases.has_outcome.any():
        warnings.append(
            f"{len(models)} models answered in this period. The measures are of them all, and are "
            "judged against the card of the last. For one model, report on its own dates."
        )
    if unnamed := np.count_nonzero(~cases.named):
        warnings.append(
            f"{unnamed:,} of {len(cases):,} cases name no patient. Each counts as a person of its "
            "own, even if it was asked twice, and takes an outcome only by its prediction's id."
        )
    if np.count_nonzero(history.in_service) < len(history.in_service) / 10:
        warnings.append(
            "Nearly every prediction named a model that was not in service, so it counts as a "
            "second opinion and is not watched. Make the model that is relied on the default."
        )
    if history.unused_outcomes:
        warnings.append(
            f"Outcomes that are in no report, whatever its period: {history.unused_outcomes:,}. "
            "Their cases had only second opinions, or their answers were purged."
        )
    if history.other_classes:
        warnings.append(
            f"{history.other_classes:,} predictions are left out: the task then had other classes."
        )
    return warnings
