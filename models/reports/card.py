"""A model card's sections and words. Each function makes one section, or None to leave it out."""

from models.reports import measured
from models.reports.blocks import (
    Block,
    Bullets,
    Paragraph,
    Report,
    ReportSection,
    Subheading,
    bullets_or,
    facts,
    muted,
    section,
    warnings_section,
)
from models.reports.curves import curve_plots
from models.reports.glossary import NOT_ASSESSED
from models.reports.other_hospitals import NOT_TRIED_ELSEWHERE, other_hospitals_section
from models.reports.rules import fields_section, flags_section
from models.store.card import Choice
from models.store.catalog import CHALLENGER
from models.store.model import Model
from models.tasks.task import DEFAULT_MODEL

_NOT_STATED = "Not stated in the task file."


def card_report(model: Model) -> Report:
    untried = [] if model.card.other_hospitals else [NOT_TRIED_ELSEWHERE]
    sections = [
        warnings_section([*model.card.warnings, *untried]),
        _purpose(model),
        _in_brief(model),
        other_hospitals_section(model),
        _cohort(model),
        _not_assessed(model),
        _results(model),
        flags_section(model),
        section("Results by age", *measured.by_age(model.task, model.card.quality)),
        _with_gaps(model),
        fields_section(model),
        _making(model),
    ]
    return report_on(model, "Model card", sections)


def report_on(model: Model, kind: str, sections: list[ReportSection | None]) -> Report:
    return Report(
        kind=kind,
        title=model.task.title,
        subject=f"Task {model.task.name}, model {model.name}, version {model.version}",
        sections=[each for each in sections if each],
    )


def _purpose(model: Model) -> ReportSection:
    task = model.task
    return section(
        "What it is for",
        Paragraph(text=task.description) if task.description else None,
        Subheading(text="Intended use"),
        Paragraph(text=task.intended_use) if task.intended_use else muted(_NOT_STATED),
        Subheading(text="Not for"),
        bullets_or(task.not_for, _NOT_STATED),
    )


def _in_brief(model: Model) -> ReportSection:
    return section(
        "Results in brief",
        Paragraph(
            text="On held-out patients of one cohort, with 95% intervals. They may not hold for "
            "yours: measure that with `clinfer evaluate` before use."
        ),
        measured.headline(model.task, model.card.quality.overall),
    )


def _cohort(model: Model) -> ReportSection:
    cohort, original = model.card.cohort, model.card.provenance.recalibrated_from
    origin = {
        "Cohort": cohort.name,
        "Source": cohort.source,
        "Credit": cohort.credit,
        "Licence": cohort.licence,
    }
    kept = f"It learnt its scores from another cohort: see the card of version {original}."
    set_aside: list[Block] = [Subheading(text="Set aside"), Bullets(items=cohort.set_aside)]
    return section(
        "The cohort that it was recalibrated on" if original else "The cohort that it learnt from",
        Paragraph(text=kept) if original else None,
        facts({**origin, **measured.cohort_size(cohort)}),
        Subheading(text="Known faults"),
        bullets_or(cohort.faults, f"The data's faults were {NOT_ASSESSED}."),
        *(set_aside if cohort.set_aside else []),
    )


def _not_assessed(model: Model) -> ReportSection:
    elsewhere = "hospital but those above" if model.card.other_hospitals else "other hospital"
    unknowns = [
        f"Results at any {elsewhere}, on other instruments, or on later patients.",
        f"Results by sex or ethnic group{'' if model.task.age_field else ', or by age'}.",
        "Whether using the model improves care or outcomes.",
    ]
    return section("Not assessed", Bullets(items=unknowns))


def _results(model: Model) -> ReportSection:
    quality = model.card.quality
    columns = {"This model": quality.overall, "Always the commonest class": quality.baseline}
    return section(
        "Results",
        Paragraph(text=f"Measured by {quality.protocol}."),
        *measured.measures_table(model.task, columns),
        *measured.at_lower_prevalence(quality),
        *curve_plots(quality.curves),
    )


def _with_gaps(model: Model) -> ReportSection:
    scenarios = [
        scenario.model_copy(update={"name": _scenario_title(scenario.name)})
        for scenario in model.card.quality.by_missing
    ]
    return section(
        "Results with fields missing",
        Paragraph(
            text="The same held-out cases, with some of their fields hidden or a whole examination "
            "absent. Hiding the third of a case's fields that point most to disease is the worst "
            "case. Cases left with too few fields are refused, and not counted."
        ),
        measured.subgroups_table(model.task, "Fields", scenarios),
        measured.examined_table(model.task, "Fields", scenarios),
    )


def _scenario_title(name: str) -> str:
    word, _, group = name.partition(" ")
    title = f"{word} the “{group}” fields" if word in ("only", "without") else name
    return title[0].upper() + title[1:]


def choice_in_words(choice: Choice) -> str:
    gain = choice.gain
    scores = " and ".join(f"{brier:.4f} for {name}" for name, brier in choice.brier.items())
    if choice.chosen != DEFAULT_MODEL:
        reason = "it was clearly better"
    elif gain.high < 0:
        reason = "it was better"
    else:
        reason = f"{CHALLENGER} was not clearly better"
    return (
        f"{choice.chosen}, because {reason}. On {choice.patients:,} held-out patients, the Brier "
        f"score (lower is better) was {scores}. The gain from {CHALLENGER} was {gain.value:+.4f}, "
        f"with a 95% interval of {gain.low:+.4f} to {gain.high:+.4f}."
    )


def _making(model: Model) -> ReportSection:
    made, threshold = model.card.provenance, model.predictor.calibration.threshold
    class_answered = (
        "The most probable one."
        if threshold is None
        else f"“{model.task.classes[1]}” when its probability reaches a threshold of "
        f"{threshold[0]:.1%}. A case with gaps has a threshold of its own."
    )
    settings = (
        f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in made.settings.items()
    )
    return section(
        "How it was made",
        facts(
            {
                "Method": model.card.method,
                "Choice of method": choice_in_words(made.choice) if made.choice else None,
                "Class answered": class_answered,
                "Settings": ", ".join(settings),
                "Data SHA-256": made.data_sha256,
                "Seed": str(made.seed),
                "Software": ", ".join(map(" ".join, made.libraries.items())),
            }
        ),
        muted(
            "This card is drawn from the model file alone. The version is the start of that "
            "file's SHA-256, and every answer carries it."
        ),
    )
