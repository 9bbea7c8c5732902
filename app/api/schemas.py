"""The shapes of responses, for OpenAPI. Tests hold the real responses to them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.outcomes.precedence import Status
from models.errors import Fault
from models.monitoring.document import Alarm
from models.reports.blocks import Report
from models.tasks.task import Task


class Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Problem(Schema):
    """RFC 9457 problem details."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[Fault]


class ReviewFlag(Schema):
    code: Literal["ambiguous", "atypical", "not_ruled_out", "skipped_result"]
    """`skipped_result` is raised only when a FHIR record is read."""
    about: Literal["case", "model"]
    """`case` if the reason lies in this case, `model` if it holds for every such answer."""
    message: str
    fields: list[str]
    """The fields that `message` names."""
    display: str | None = None
    """Where `message` names fields: the same words with their labels, for a clinician."""


class Scores(Schema):
    """From the case to each class's centroid, on standardised fields."""

    metric: Literal["euclidean", "manhattan", "cosine"]
    distance: dict[str, float]
    similarity: dict[str, float]
    """Cosine similarity."""


class Range(Schema):
    low: float
    high: float


class Explanation(Schema):
    contributions: dict[str, float]
    """By field. They sum to the log-odds of `toward` over `against`."""
    toward: str
    against: str
    probability_range: dict[str, Range]
    """By class, over the middle 90% of plausible values of the missing fields."""
    measure_next: str | None
    """The missing field that would settle the case most."""
    evidence: dict[str, Any]
    """The method's own account."""


class Prediction(Schema):
    id: str
    reference: str | None
    task: str
    model: str
    model_version: str
    """The start of the model file's SHA-256."""
    class_: str = Field(alias="class")
    probabilities: dict[str, float]
    """Calibrated, by class. They sum to 1."""
    threshold: float | None = None
    """With two classes: `class` is the positive one exactly when its probability reaches this."""
    review: list[ReviewFlag]
    """Why a clinician should not rely on `class`. Empty when there is no reason."""
    scores: Scores
    imputed: dict[str, float | str]
    """Each missing field, with the value that was used."""
    latency_ms: float
    """From having the body to having the result."""
    md_band: Literal["early", "moderate", "advanced"] | None = None
    """Glaucoma only, when `md` was given and the class is glaucoma. A rule, not a prediction."""
    explanation: Explanation | None = None


class RefusedCase(Schema):
    reference: str | None
    errors: list[Fault]


class BatchResults(Schema):
    results: list[Prediction | RefusedCase]
    """In the order of the cases."""


class AuditRecord(Schema):
    id: str
    time: str
    caller: str
    user: str | None
    """The person behind the call, where the caller named one."""
    reference: str | None
    patient: str | None
    side: Literal["left", "right"] | None
    lesion: str | None
    date: str | None
    """The day of the examination. Null in a record from release 0.1.0."""
    groups: dict[str, str] | None
    example: bool
    """The case was made up."""
    task: str
    model: str
    model_version: str
    input: dict[str, Any]
    result: Prediction


class CaseOutcome(Schema):
    label: str
    months: float | None
    date: str
    time: str
    """When it was recorded."""
    caller: str
    user: str | None


class RecordWithOutcome(AuditRecord):
    outcome: CaseOutcome | None
    """The one that counts for this prediction's case."""


class OutcomeReceipt(Schema):
    status: Status
    """`extended` is by a longer follow-up. `superseded` is by a later one, in the request or in
    the trail. A made-up `example` is not stored."""
    id: str | None
    """The record of the outcome that now counts for the case."""
    prediction: str


class OutcomeRefusal(Schema):
    errors: list[Fault]


class OutcomeResults(Schema):
    results: list[OutcomeReceipt | OutcomeRefusal]
    """In the order of the outcomes."""


class MonitoringView(Schema):
    report: Report
    alarms: list[Alarm]
    group_names: list[str]
    """What `by` can be."""


class SearchResults(Schema):
    results: list[AuditRecord]
    """Newest first."""
    next: str | None
    """Send it as `cursor` for the next page. Null on the last."""


class TaskDescription(Task):
    """A task's definition, with the models that can answer it."""

    default_model: str | None  # type: ignore[assignment]
    models: list[str]
    model_versions: dict[str, str]


class TaskList(Schema):
    tasks: list[TaskDescription]


class Health(Schema):
    status: Literal["ok"]
    models: Literal["current", "stale"] | None = None
    """Stale when a change of models was refused, or a model has left the models folder."""
