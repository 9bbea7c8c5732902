"""Gives each card a topic: a code that stays the same until its values or the model change.

An override holds for one topic, here and in a record system that remembers overrides itself. With
one topic for a whole service, an override of today's card would hide next month's.
"""

from hashlib import sha256
from typing import NamedTuple

import orjson

from app.ehr.chart.answers import chart_flags, identity_of
from app.ehr.chart.cases import SideCase
from app.ehr.chart.chart import Chart
from app.ehr.fhir.terms import Json
from models.review.flags import SKIPPED_RESULT
from models.store.model import Model

_DIGEST_DIGITS = 20


class CardBasis(NamedTuple):
    """All that a card depends on."""

    task: str
    model_version: str
    side: str | None
    lesion: str | None
    date: str | None
    values: Json
    doubts: list[str]
    """What was skipped or refused."""

    @property
    def topic(self) -> str:
        """Letters and digits only, as Epic asks."""
        # A value that could not be read has no JSON form, and counts by its fault.
        content = orjson.dumps(tuple(self), default=lambda _: None, option=orjson.OPT_SORT_KEYS)
        name = "".join(filter(str.isalnum, f"{self.task} {self.side or ''}".title()))
        return name + sha256(content).hexdigest()[:_DIGEST_DIGITS]


def topic_of_case(model: Model, chart: Chart, case: SideCase) -> str:
    """Known before the case is scored, so that a card which is not shown leaves no prediction."""
    _, side, lesion, date, _ = identity_of(chart, case)
    doubts = [flag["message"] for flag in chart_flags(model.task, chart, case)]
    doubts += sorted({fault.code for fault in case.faults})
    task = model.task.name
    return CardBasis(task, model.version, side, lesion, date, case.features, doubts).topic


def topic_of_record(record: Json) -> str:
    """The same topic, from the audit trail's record of the card."""
    result = record["result"]
    if record["kind"] != "prediction":
        return str(result["topic"])
    doubts = [flag["message"] for flag in result["review"] if flag["code"] == SKIPPED_RESULT]
    task, version, side, lesion, date = (record[key] for key in CardBasis._fields[:5])
    return CardBasis(task, version, side, lesion, date, record["input"], doubts).topic
