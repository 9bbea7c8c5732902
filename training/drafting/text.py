"""A drafted task as a commented TOML file, and as a summary for the terminal."""

import json
import math
import re
import textwrap
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Mapping

from pydantic import ValidationError

from models.errors import DefinitionError
from models.record import describe
from models.store.catalog import AUTO
from models.tables.columns.roles import LABEL, MONTHS, PATIENT
from models.tasks.spelling import key, shown, split_unit
from models.tasks.task import Task
from training.drafting.columns import Guess
from training.drafting.draft import Draft
from training.drafting.follow_up import NAMED_AS_FOLLOW_UP

_OPENING = """\
# Drafted by `clinfer task init`. Everything here is a guess from one file: read it through.
# Limits are far wider than the file's values, since a value past them is refused outright.
# Narrow them to what is physically possible."""


def task_file(draft: Draft, name: str) -> tuple[str, Task]:
    fields = dict(zip(_field_names(draft.fields), draft.fields.values(), strict=True))
    classes = draft.classes
    aliases = {name: others for name, others in classes.names.items() if others}
    lines = [
        _OPENING,
        "format = 2",
        _entry("name", name),
        _entry("title", name.replace("-", " ").replace("_", " ").capitalize()),
        "# These three appear in the API docs and the model card.",
        'description = ""\nintended_use = ""\nnot_for = []\n',
        _comment(classes.note),
        "# To give a class a better name, rename it and list the old one under [class_aliases].",
        _entry("classes", list(classes.names)),
        _entry("healthy", classes.healthy),
        *_horizon_entries(draft),
        "# A case with fewer fields than this is refused. It is a third of them.",
        _entry("min_fields", max(math.ceil(len(fields) / 3), min(len(fields), 2))),
        "# Training tries additive and boosted, and chooses. Name one here to settle it yourself.",
        _entry("default_model", AUTO),
        *(["\n[class_aliases]", *_table(aliases)] if aliases else []),
        "\n[columns]",
        _entry("label", draft.label),
        _entry("skip_labels", classes.left_out or None),
        _comment(_patient_note(draft)),
        _entry("patient", draft.patient),
        *_follow_up_entries(draft),
        _entry("count", draft.width),
        *map(_comment, _why_left_out(draft)),
        _entry("ignore", draft.ignored or None),
        "\n# A made-up case: each field's rounded median, or its commonest category.\n[example]",
        *(_entry(name, field.example) for name, field in fields.items()),
    ]
    for field_name, field in fields.items():
        lines += _field(field_name, field)
    text = "\n".join(filter(None, lines)) + "\n"
    try:
        return text, Task.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise DefinitionError(f"The draft is not a valid task: {describe(error)}") from None


def summary(draft: Draft) -> list[str]:
    fields, classes = draft.fields.values(), draft.classes
    categorical = sum(bool(field.categories) for field in fields)
    spelt = [
        shown(name) + (f" (also {', '.join(map(shown, others))})" if others else "")
        for name, others in classes.names.items()
    ]
    lines = ["The file has no header, so its columns are named by number."] if draft.width else []
    if draft.has_sides:
        lines.append("Each side has its own label, so each side is a case.")
    lines += [
        f"Classes: {', '.join(spelt)}. {classes.note}",
        f"Fields: {len(draft.fields) - categorical} numeric and {categorical} categorical.",
        _patient_note(draft),
        *_horizon_notes(draft),
        *_why_left_out(draft),
    ]
    if unnamed := [f"column_{at + 1}" for at, f in draft.fields.items() if _is_unnamed(f)]:
        lines.append(
            f"Named by position, since a field's name takes only a to z: {_some(unnamed)}. Rename "
            "them in the task file and its example: callers will send these names."
        )
    noted: dict[str, list[str]] = {}
    for field in fields:
        for note in field.notes:
            noted.setdefault(note, []).append(shown(field.heading))
    return lines + [f"{_some(headings)}: {note}" for note, headings in noted.items()]


def _horizon_entries(draft: Draft) -> list[str]:
    if draft.horizon is None:
        return []
    event = list(draft.classes.names)[1]
    return [
        "# An answer is the risk of the event within this many months. Put the event in words.",
        _entry("horizon_months", draft.horizon.months),
        _entry("event", event.lower() if len(event) > 4 else "the event"),
    ]


def _follow_up_entries(draft: Draft) -> list[str]:
    if (horizon := draft.horizon) is None:
        return []
    if horizon.column is None:
        return [_comment(_horizon_notes(draft)[0]), _entry("followed_up", True)]
    units = ", ".join(_table(horizon.units))
    return [_entry("months", horizon.column), f"units = {{ {units} }}" if units else ""]


def _horizon_notes(draft: Draft) -> list[str]:
    if (horizon := draft.horizon) and horizon.column:
        return [
            f"'{shown(horizon.column)}' gives follow-up, for a risk by {horizon.months:g} months."
        ]
    if horizon:
        return [
            f"Everyone with no event is taken to have been followed for {horizon.months:g} months."
        ]
    if any(column.left_out == NAMED_AS_FOLLOW_UP for column in draft.columns.values()):
        return [
            "The file seems to have follow-up times. If the label is an event that takes time, run "
            "this again with --horizon MONTHS: otherwise a patient who left early counts as well."
        ]
    return []


def _is_unnamed(field: Guess) -> bool:
    return not _slug(field.heading) and not _slug(split_unit(field.heading)[0])


def _some(headings: list[str]) -> str:
    return ", ".join(headings[:5]) + (f" and {len(headings) - 5} more" if headings[5:] else "")


def _patient_note(draft: Draft) -> str:
    if draft.patient is None:
        return "Each row counts as a patient. If a patient has several, name the column: --patient."
    return f"Rows that share '{shown(draft.patient)}' count as one patient."


def _why_left_out(draft: Draft) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for column in draft.columns.values():
        if column.left_out:
            by_reason.setdefault(column.left_out, []).append(f"'{shown(column.heading)}'")
    return [
        f"Left out: {subject} {reason}."
        for reason, headings in by_reason.items()
        for subject in (headings if len(headings) <= 5 else [f"each of {_some(headings)}"])
    ]


def _field_names(by_position: dict[int, Guess]) -> list[str]:
    """From the headings: without what is in brackets, unless that alone tells two apart."""
    fields = by_position.values()
    bare = [_slug(split_unit(field.heading)[0]) for field in fields]
    counts, taken, names = Counter(bare), {LABEL, PATIENT, MONTHS}, []
    headings = {key(field.heading) for field in fields}
    for short, (at, field) in zip(bare, by_position.items(), strict=True):
        name = stem = short if short and counts[short] == 1 else _slug(field.heading) or short
        if _is_unnamed(field):
            name = stem = f"column_{at + 1}"
        number = 1
        while key(name) in taken | (headings - {key(field.heading)}):
            name = f"{stem}_{(number := number + 1)}"
        taken.add(key(name))
        names.append(name)
    return names


def _slug(heading: str) -> str:
    """Empty where most of the heading's letters have no form in a to z."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", heading)
    letters = unicodedata.normalize("NFKD", spaced.casefold()).encode("ascii", "ignore").decode()
    slug = "_".join(re.findall(r"[a-z0-9]+", letters))
    if not slug or sum(map(str.isalpha, slug)) * 2 < sum(map(str.isalpha, heading)):
        return ""
    return (slug if slug[:1].isalpha() else f"field_{slug}")[:58].rstrip("_")


def _field(name: str, guess: Guess) -> list[str]:
    label, unit = split_unit(guess.heading)[0], guess.unit
    if guess.limits is None or _slug(label) not in (name, ""):
        label, unit = guess.heading.strip(), None if split_unit(guess.heading)[1] else unit
    lines = ["\n[[fields]]", *map(_comment, guess.notes), _entry("name", name)]
    lines += [_entry("label", " ".join(label.split())), _entry("unit", unit or None)]
    if key(guess.heading) != key(name):
        lines.append(_entry("aliases", [guess.heading]))
    lines.append(_entry("missing", guess.missing or None))
    if guess.limits is None:
        lines.append("\n# Each category, with its synonyms. Add any that this file lacks.")
        return [*lines, "[fields.categories]", *_table(guess.categories)]
    lines += [_entry("min", guess.limits[0]), _entry("max", guess.limits[1])]
    lines.append(_entry("whole", guess.whole or None))
    if guess.bounds:
        lines += ["\n# The number that each bound is read as.", "[fields.spellings]"]
    return [*lines, *_table(guess.bounds)]


def _table(entries: Mapping[str, object]) -> list[str]:
    return [_entry(_toml(name), value) for name, value in entries.items()]


def _entry(name: str, value: object) -> str:
    return "" if value is None else f"{name} = {_toml(value)}"


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are also TOML's, but for the DEL character."""
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.removesuffix(".0")


def _comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.fill(printable, 100, initial_indent="# ", subsequent_indent="# ")
