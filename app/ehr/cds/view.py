"""Decides which cards a clinician sees on opening a chart, and records each before it is shown."""

import orjson

from app.audit.entry import Entry, new_ids, now_us
from app.core.service import Call, Service
from app.ehr.cds.cards import answer_card, unscored_card
from app.ehr.cds.feedback import UNSCORED_CARD, overridden_topics
from app.ehr.cds.topics import topic_of_case
from app.ehr.chart.answers import answer_cases, chart_flags, identity_of, reference_of
from app.ehr.chart.cases import UNMAPPED_RESULT, SideCase
from app.ehr.chart.chart import Chart
from app.ehr.chart.results import NO_ORGAN
from app.ehr.fhir.reading.searches import IncompleteError
from app.ehr.fhir.terms import Json
from models.store.model import Model


async def patient_view(service: Service, call: Call, model: Model, chart: Chart) -> list[Json]:
    """A card for each side, scored sides first, but for those that this clinician overrode."""
    if not _is_worth_a_card(chart):
        if chart.incomplete:
            message = "The record system held back results, and too little is left to score."
            raise IncompleteError.at("prefetch.observations", message)
        return []
    topics = {case.side: topic_of_case(model, chart, case) for case in chart.cases}
    overridden = await overridden_topics(service.trail, call, model.task.name, chart)
    due = [case for case in chart.cases if topics[case.side] not in overridden]
    sound = [case for case in due if case.sound]
    cards = {
        side.answer["id"]: answer_card(chart, side, topics[side.case.side])
        for side in await answer_cases(service, call, model, chart, sound, explain=True)
    }
    entries = []
    for case in due:
        if not case.sound:
            entries.append(_unscored_entry(call, model, chart, case, topics[case.side]))
            cards[entries[-1].id] = unscored_card(model.task, chart, case, topics[case.side])
    await service.record(entries, {})
    # A client sends feedback only on a card with a uuid, and with no trail it could not be kept.
    if not service.trail.enabled:
        return list(cards.values())
    return [{"uuid": uuid} | card for uuid, card in cards.items()]


def _is_worth_a_card(chart: Chart) -> bool:
    """An error status would never reach the clinician, who could take silence for good news.

    So silence is right only if the chart has too little, and nothing recent was refused or skipped.
    A result under an unknown code does not break it: every retinal scan would raise a card.
    Nor does the size of a tumour that may be of any organ.
    """
    return not all(
        case.too_few
        and not case.faults
        and all(skip.old or skip.reason in (UNMAPPED_RESULT, NO_ORGAN) for skip in case.skipped)
        for case in chart.cases
    )


def _unscored_entry(call: Call, model: Model, chart: Chart, case: SideCase, topic: str) -> Entry:
    identity = identity_of(chart, case)
    faults = case.faults or filter(None, [case.too_few])
    result = {
        "topic": topic,
        "faults": sorted({fault.code for fault in faults}),
        "review": chart_flags(model.task, chart, case),
    }
    return Entry(
        id=new_ids(1)[0],
        time_us=now_us(),
        kind=UNSCORED_CARD,
        caller=call.caller,
        route=call.route,
        task=model.task.name,
        model=None,
        model_version=None,
        reference=reference_of(chart, case),
        input=b"null",
        result=orjson.dumps(result),
        patient=identity.patient,
        side=identity.side,
        lesion=identity.lesion,
        date=identity.date,
        user=call.user,
    )
