"""An answer in words, for a RiskAssessment and a card alike."""

from app.ehr.chart.cases import SideCase
from models.answers.documents import Answer
from models.review.flags import SKIPPED_RESULT, Flag
from models.tasks.field import Field
from models.tasks.task import Task


def percent(probability: float) -> str:
    """Never 0% or 100%: no model here is certain."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def measured(field: Field, value: object) -> str:
    shown = f"{value:g}" if isinstance(value, float) else value
    return f"{field.label}: {shown} {field.unit or ''}".strip()


def flags(case: SideCase, answer: Answer) -> list[Flag]:
    """The answer's review flags, led by one for what the model was not shown."""
    if not case.skipped:
        return list(answer["review"])
    names = ", ".join(dict.fromkeys(skip.field for skip in case.skipped))
    message = (
        f"The record has a result that was skipped, with no newer one in its place ({names}). "
        "This answer does not take it into account. Check the record."
    )
    return [Flag(code=SKIPPED_RESULT, about="case", message=message, fields=[]), *answer["review"]]


def classes_in_order(task: Task, answer: Answer) -> list[str]:
    """The positive class first. Of several diseases, the likeliest is first, and health last."""
    healthy = None if task.healthy_index is None else task.classes[task.healthy_index]
    return sorted(task.classes, key=lambda name: (name == healthy, -answer["probabilities"][name]))


def verdict(task: Task, answer: Answer) -> str:
    text = f"The model's class is {spaced(answer['class'])}."
    if "threshold" in answer:
        cut = percent(answer["threshold"])
        text += f" It answers {spaced(task.classes[1])} from a probability of {cut}."
    if task.band and (band := answer.get(f"{task.band.field}_band")):
        text += f" By the stated rule, {task.band.field} is in the {band} band."
    return text


def imputed(task: Task, answer: Answer) -> list[str]:
    filled = {
        name: float(f"{value:.3g}") if isinstance(value, float) else value
        for name, value in answer["imputed"].items()
    }
    return [measured(field, filled[field.name]) for field in task.fields if field.name in filled]


def model_name(answer: Answer) -> str:
    return f"clinfer {answer['task']} model {answer['model']}, version {answer['model_version']}"
