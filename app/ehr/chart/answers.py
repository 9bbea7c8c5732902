"""Scores a chart's cases, and puts each answer in words for a RiskAssessment and a card alike."""

from dataclasses import dataclass

from app import limits
from app.core.service import Call, Case, Service
from app.ehr.chart.cases import UNMAPPED_RESULT, SideCase
from app.ehr.chart.chart import Chart
from app.ehr.chart.notes import Skip
from models.answers.documents import Answer, Refused, band_of
from models.errors import InputError
from models.identity import CaseIdentity, read_identity
from models.review.flags import AMBIGUOUS, SKIPPED_RESULT, About, Flag, FlagKind
from models.review.wording import Sentence, flag_for
from models.store.model import Model
from models.tasks.field import Field
from models.tasks.task import Task

_WITHHELD = "The record system held back some results, and one of them may be newer."
_MAYBE_TWO_LESIONS = (
    "This side was described differently on an earlier day, which may have been another lesion."
)
_ADVICE = "This answer does not take that into account. Check the record."


@dataclass(slots=True)
class SideAnswer:
    task: Task
    case: SideCase
    answer: Answer
    """As the audit trail holds it. Nothing that is shown adds a flag to it."""
    card_warnings: list[str]

    def flags(self, about: About) -> list[Flag]:
        """Where the answer is a risk, it is no warning that either outcome may come."""
        flags = [flag for flag in self.answer["review"] if flag["about"] == about]
        if self.task.horizon_months and about == "case":
            return [flag for flag in flags if flag["code"] != AMBIGUOUS]
        return flags

    @property
    def caveats(self) -> list[str]:
        """What a risk by a horizon must not be quoted without, and no flag says."""
        confounded = [field.confounded for field in self.task.fields if field.confounded]
        return [*(self.card_warnings if self.task.horizon_months else ()), *confounded]

    def estimated(self, name: str) -> str:
        """What the probability of this class is, in words."""
        task = self.task
        if not task.horizon_months:
            return f"probability of {spaced(name)}"
        return f"{'risk of' if name == task.classes[1] else 'chance of no'} {task.event_in_words}"

    @property
    def is_calm(self) -> bool:
        """The healthy class or a risk by a horizon, with no flag about this case."""
        healthy = self.task.classes.index(self.answer["class"]) == self.task.healthy_index
        return (healthy or bool(self.task.horizon_months)) and not self.flags("case")

    @property
    def classes(self) -> list[str]:
        """The positive class first. Of several diseases, the likeliest, and health last."""
        task, chances = self.task, self.answer["probabilities"]
        healthy = None if task.healthy_index is None else task.classes[task.healthy_index]
        return sorted(task.classes, key=lambda name: (name == healthy, -chances[name]))

    @property
    def verdict(self) -> str:
        task, answer = self.task, self.answer
        if task.horizon_months:
            return "It is an average for patients like this one, and foretells no one's outcome."
        text = f"The model's class is {spaced(answer['class'])}."
        if answer.get("threshold") == 0:
            text += " With these findings, that is its answer at any probability."
        elif "threshold" in answer:
            cut = percent(answer["threshold"])
            text += f" It answers {spaced(task.classes[1])} from a probability of {cut}."
        if task.band and (band := band_of(task, answer)):
            text += f" By the stated rule, {task.band.field} is in the {band} band."
        return text

    @property
    def imputed(self) -> list[str]:
        filled = {
            name: float(f"{value:.3g}") if isinstance(value, float) else value
            for name, value in self.answer["imputed"].items()
        }
        return [measured(f, filled[f.name]) for f in self.task.fields if f.name in filled]

    @property
    def model_name(self) -> str:
        name, version = self.answer["model"], self.answer["model_version"]
        return f"clinfer {self.task.name} model {name}, version {version}"


async def answer_cases(
    service: Service,
    call: Call,
    model: Model,
    chart: Chart,
    cases: list[SideCase],
    explain: bool = False,
) -> list[SideAnswer]:
    """The answer to each of these cases of the chart, once it is in the audit trail."""
    task = model.task
    asked = [
        Case(
            call,
            case.features,
            reference_of(chart, case),
            explain,
            flags=chart_flags(task, chart, case),
            identity=identity_of(chart, case),
            example=chart.person.made_up,
        )
        for case in cases
    ]
    answers = []
    for case, result in zip(cases, await service.predict(model, asked), strict=True):
        if isinstance(result, Refused):
            raise InputError(result.faults)
        answers.append(SideAnswer(task, case, result.answer, model.card.warnings))
    return answers


def reference_of(chart: Chart, case: SideCase) -> str | None:
    """Such as "Patient/123 left eye"."""
    return f"{chart.person.name or ''} {case.label}".strip()[-limits.MAX_REFERENCE_LENGTH :] or None


def identity_of(chart: Chart, case: SideCase) -> CaseIdentity:
    """A part that the trail could not hold, such as an overlong id, is left out and never cut."""
    parts = {
        "patient": chart.person.id,
        "side": case.side,
        "lesion": case.lesion,
        "date": case.examined and case.examined.isoformat(),
        "groups": {"sex": chart.person.sex},
    }
    return read_identity(parts)[0]


def chart_flags(task: Task, chart: Chart, case: SideCase) -> list[Flag]:
    """One flag for all that the model was not shown, which it therefore cannot flag itself."""
    unmapped = [skip for skip in case.skipped if skip.reason == UNMAPPED_RESULT]
    mapped = [skip for skip in case.skipped if skip.reason != UNMAPPED_RESULT]
    reasons = [
        _naming(task, skips, opening)
        for skips, opening in (
            (mapped, "was skipped, with no newer one in its place: "),
            (unmapped, "is under an unknown code, and may be: "),
        )
        if skips
    ]
    if case.may_mix_lesions:
        reasons.append(Sentence(_MAYBE_TWO_LESIONS))
    if chart.incomplete:
        reasons.append(Sentence(_WITHHELD))
    kind = FlagKind(SKIPPED_RESULT, "case")
    return [flag_for(kind, [*reasons, Sentence(_ADVICE)])] if reasons else []


def _naming(task: Task, skips: list[Skip], opening: str) -> Sentence:
    """With the newest one's day, by which a clinician can find it."""
    names = {skip.bears_on or skip.field for skip in skips}
    newest = max((skip.when.first for skip in skips if skip.when), default=None)
    return Sentence(
        f"The record has a result that {opening}",
        [field for field in task.inputs if field.name in names],
        f" (latest {newest})." if newest else ".",
    )


def in_words(flag: Flag) -> str:
    """For a clinician: with the fields' labels."""
    return flag.get("display", flag["message"])


def percent(probability: float) -> str:
    """Never 0% or 100%: no model here is certain."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def measured(field: Field, value: object) -> str:
    shown = f"{value:g}" if isinstance(value, float) else field.labels.get(str(value), value)
    return f"{field.label}: {shown} {field.unit or ''}".strip()
