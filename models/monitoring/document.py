"""What `clinfer monitor --json` prints. Every other view of monitoring is made from it."""

import datetime
from typing import Literal

from pydantic import ConfigDict

from models.measures.checks import Check
from models.monitoring.cusum import Kind
from models.record import Record
from models.store.card import Estimate, Measures, Quality, Verdict


class MonitoringPart(Record):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Signature(MonitoringPart):
    by: str
    time: datetime.datetime


class Alarm(MonitoringPart):
    id: str
    """What to acknowledge it by."""
    kind: Kind
    field: str | None
    title: str
    message: str
    """What changed, and since when."""
    advice: str
    since: datetime.date
    """The likeliest start. Like the next two, it is the date of an examination."""
    raised: datetime.date
    ended: datetime.date | None
    """Null while it lasts."""
    prediction: str | None
    """The id of the prediction at which it was raised."""
    acknowledged: Signature | None


class BaselineInUse(MonitoringPart):
    ready: bool
    """Until it is, no field is watched."""
    cases: int
    first: datetime.date | None
    last: datetime.date | None
    chosen: Signature | None
    """Null when it is the site's first cases."""
    unwatched: list[str]
    """Fields with too few values in it to be watched for a shift."""


class Counts(MonitoringPart):
    """Of the cases of a month, or of a group."""

    name: str
    cases: int
    cases_with_outcome: int
    answered: dict[str, int]
    """By class."""
    flags: dict[str, int]
    """Cases with each flag, with any about the `case`, and with `any` at all."""
    missing: dict[str, int]
    """By field."""
    accepted: int
    overridden: int
    """Cases whose card a clinician last accepted, or overrode."""


class GroupResults(Counts):
    measures: Measures | None
    """Null with too few patients with an outcome, here or in what subtraction would leave."""


class ClassFollowUp(MonitoringPart):
    answered: str
    cases: int
    cases_with_outcome: int
    share: float | None


class HorizonFollowUp(MonitoringPart):
    """What the outcomes can and cannot say of the risk by a task's horizon."""

    months: float
    too_recent: int
    """Outcomes that are in no measure yet. Their cases are younger than the horizon, and most of
    that age have none, so they would be mainly events."""
    awaiting_news: bool
    """Some measured cases have no outcome, or an event-free one that is older than other news."""
    predicted_risk: float | None = None
    risk_as_reported: float | None = None
    """Too high, if events are reported sooner or more surely than their absence."""
    risk_if_no_news_is_good: float | None = None
    """Too low, if any event goes unreported."""


class FollowUp(MonitoringPart):
    state: Literal["none", "uneven", "partial", "complete"]
    """`uneven` if one answer has an outcome less than half as often as another."""
    by_answer: list[ClassFollowUp]
    withheld: int = 0
    """Outcomes that are in no measure, since the reader lacks the `records` right, and the period
    would set a few patients apart."""
    sensitivity_if_alike: float | None = None
    """For any disease: if the cases with no outcome are like those with one and the same answer."""
    sensitivity_at_worst: float | None = None
    """If every healthy answer with no outcome is a miss, and no other case without one is ill."""
    horizon: HorizonFollowUp | None = None
    """For a task with one, in place of those two."""


class Answering(MonitoringPart):
    model: str
    model_version: str
    cases: int
    first: datetime.date
    last: datetime.date


class CandidateComparison(MonitoringPart):
    """A candidate's answers to the stored inputs, beside those that were given."""

    model: str
    model_version: str
    cases: int
    """Those that it could answer. All figures below are of these."""
    refused: int
    agreement: float | None
    """The share that got the same class."""
    changes: dict[str, dict[str, int]]
    """Cases by the class that was answered, then by the candidate's."""
    flags: dict[str, int]
    candidate_flags: dict[str, int]
    cases_fitted_on: int | None
    """Cases with an outcome that are left out below. Null if the candidate's rows are unknown."""
    cases_with_outcome: int
    answered: Measures | None = None
    candidate: Measures | None = None
    differences: dict[str, Estimate] = {}
    """The candidate's less that of the answers given, paired, by measure."""
    verdict: Literal["better", "worse", "not clearly different", "too few cases to say"]
    reason: str


class Monitoring(MonitoringPart):
    format: Literal[1] = 1
    task: str
    model: str | None
    model_version: str | None
    """What answered the latest case. The verdict is against its card."""
    made: datetime.datetime
    since: datetime.datetime | None
    until: datetime.datetime | None
    predictions: int
    """Second opinions and repeats included, and made-up examples not."""
    second_opinions: int
    cases: int
    patients: int
    cases_with_outcome: int
    models: list[Answering]
    warnings: list[str]
    alarms: list[Alarm]
    baseline: BaselineInUse
    months: list[Counts]
    """A month with too few patients is joined to its neighbour."""
    follow_up: FollowUp
    verdict: Verdict | None
    reason: str | None
    local: Quality | None
    """As in `evaluate`, for the answers that were given, of the cases that have an outcome."""
    card: Measures | None
    checks: list[Check]
    group_names: list[str]
    """What the cases can be grouped by."""
    by: str | None
    groups: list[GroupResults]
    """Those with too few patients are pooled, and are not named."""
    comparison: CandidateComparison | None = None
