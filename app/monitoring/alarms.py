"""Finds a task's alarms over its whole history, whatever period a report is of."""

from dataclasses import dataclass, replace

import numpy as np

from app.audit.chain import ID, SEQUENCE
from app.audit.records import numbered
from app.audit.store import Store
from app.audit.upkeep.verification import read_start
from app.monitoring.in_service import stored_model
from app.monitoring.reading import History
from app.monitoring.state import AlarmSpan, BaselineChoice, Decisions, KeptBaseline
from models.monitoring.cases import Cases
from models.monitoring.cusum import Change
from models.monitoring.document import Alarm, BaselineInUse
from models.monitoring.fields import BASELINE_CASES, field_changes, summarise
from models.monitoring.outcomes import outcome_changes
from models.monitoring.wording import alarm_words
from models.tasks.task import Task


@dataclass(frozen=True)
class FoundAlarm:
    alarm: Alarm
    span: AlarmSpan
    raised_us: int
    ended_us: int | None


def baseline_cases(cases: Cases, choice: BaselineChoice) -> Cases:
    chosen = cases.between(choice.since_us, choice.until_us)
    return chosen.where(slice(BASELINE_CASES)) if choice.until_us is None else chosen


def find_baseline(
    store: Store, task: Task, cases: Cases, choice: BaselineChoice, kept: KeptBaseline | None
) -> tuple[BaselineInUse, KeptBaseline | None]:
    """From the cases, or as it was kept once a purge has taken some. None until it is complete."""
    is_same_choice = kept and kept.described.chosen == choice.chosen
    if kept and is_same_choice and read_start(store.database).sequence >= kept.oldest_sequence:
        return kept.described, kept
    chosen = baseline_cases(cases, choice)
    ready = len(chosen) >= (BASELINE_CASES if choice.until_us is None else 1)
    first, last = (chosen.date(0), chosen.date(-1)) if len(chosen) else (None, None)
    described = BaselineInUse(
        ready=ready, cases=len(chosen), first=first, last=last, chosen=choice.chosen, unwatched=[]
    )
    if not ready:
        return described, None
    summary = summarise(task.fields, chosen.values, chosen.arrivals)
    unwatched = [name for name, field in summary.fields.items() if not field.counts]
    described = described.model_copy(update={"unwatched": unwatched})
    return described, KeptBaseline(
        summary=summary,
        described=described,
        oldest_sequence=chosen.sequence.min(),
        last_place=chosen.places[-1],
    )


def find_alarms(
    store: Store, task: Task, history: History, baseline: KeptBaseline | None, decisions: Decisions
) -> list[FoundAlarm]:
    """In the order in which they were raised."""
    cases, places = history.cases, history.cases.places
    changes = _outcome_changes(store, task, history)
    if baseline:
        first = int(places.searchsorted(baseline.last_place, "right"))
        changes += field_changes(task.fields, baseline.summary, cases.values, cases.arrivals, first)
    changes.sort(key=lambda change: change.episode.raised)
    sequences = {int(cases.sequence[change.episode.raised]) for change in changes}
    ids = {row[SEQUENCE]: row[ID] for rows in numbered(store, sequences) for row in rows}
    alarms = []
    for change in changes:
        start, raised, end = change.episode
        sequence = int(cases.sequence[raised])
        subject = change.field or (change.category and task.classes.index(change.category))
        span = AlarmSpan(
            id="-".join(str(part) for part in (change.kind, subject, sequence) if part is not None),
            kind=change.kind,
            field=change.field,
            rose=change.rose,
            first=places[start],
            last=places[-1 if end is None else end],
            step=change.step,
        )
        alarm = Alarm(
            id=span.id,
            kind=change.kind,
            field=change.field,
            **alarm_words(task, change, str(cases.date(start)))._asdict(),
            since=cases.date(start),
            raised=cases.date(raised),
            ended=None if end is None else cases.date(end),
            prediction=ids.get(sequence) or None,
            acknowledged=decisions.acknowledgement(span),
        )
        ended_us = None if end is None else int(cases.time_us[max(end, raised)])
        alarms.append(FoundAlarm(alarm, span, int(cases.time_us[raised]), ended_us))
    return alarms


def _outcome_changes(store: Store, task: Task, history: History) -> list[Change]:
    """Each model answers for its own cases, and its alarms end when it leaves service."""
    cases, changes = history.cases, []
    for version in np.unique(cases.version[cases.has_outcome]):
        model, answered = stored_model(store, history.models[version][1]), cases.version == version
        is_retired = version != cases.version[cases.sequence.argmax()]
        for change in outcome_changes(task, model.card, cases, answered):
            if is_retired and change.episode.end is None:
                last = int(np.flatnonzero(answered)[-1])
                change = replace(change, episode=change.episode._replace(end=last))
            changes.append(change)
    return changes
