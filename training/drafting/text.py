"""A drafted task as a commented TOML file, and as a summary for the terminal."""

import json
import math
import re
import textwrap
import tomllib
import unicodedata
from collections import Counter

from pydantic import ValidationError

from models.errors import DefinitionError
from models.record import describe
from models.tables.columns.roles import LABEL, PATIENT
from models.tasks.spelling import key, shown, split_unit
from models.tasks.task import Task
from training.drafting.columns import Guess
from training.drafting.draft import Draft

_OPENING = """\
# Drafted by `clinfer task init`. Everything here is a guess from one file: read it through.
# Limits are far wider than the file's values, since a value past them is refused outright.
# Narrow them to what is physically possible."""


def task_file(draft: Draft, name: str) -> tuple[str, Task]:
    names = _field_names(draft.fields)
    left_out = [column for column in draft.columns if column.left_out]
    lines = [
        _OPENING,
        "format = 1",
        _entry("name", name),
        _entry("title", name.replace("-", " ").replace("_", " ").capitalize()),
        "# These three appear in the API docs and the model card.",
        'description = ""\nintended_use = ""\nnot_for = []\n',
        _comment(draft.class_note),
        "# To give a class a better name, rename it and list the old one under [class_aliases].",
        _entry("classes", draft.classes),
        _entry("healthy", draft.healthy),
        "# A case with fewer fields than this is refused. It is a third of them.",
        _entry("min_fields", max(math.ceil(len(names) / 3), min(len(names), 2))),
        "\n[columns]",
        _entry("label", draft.label),
        _comment(_patient_note(draft)),
        _entry("patient", draft.patient),
        _entry("count", draft.width),
        *(_comment(_why_left_out(column)) for column in left_out),
        _entry("ignore", [column.heading for column in left_out if column.heading] or None),
        "\n# A made-up case: each field's rounded median, or its commonest category.\n[example]",
        *(_entry(name, field.example) for name, field in zip(names, draft.fields, strict=True)),
    ]
    for own, field in zip(names, draft.fields, strict=True):
        lines += _field(own, field)
    text = "\n".join(filter(None, lines)) + "\n"
    try:
        return text, Task.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise DefinitionError(f"The draft is not a valid task: {describe(error)}") from None


def summary(draft: Draft) -> list[str]:
    categorical = sum(bool(field.categories) for field in draft.fields)
    lines = ["The file has no header, so its columns are named by number."] if draft.width else []
    lines += [
        f"Classes: {', '.join(map(shown, draft.classes))}. {draft.class_note}",
        f"Fields: {len(draft.fields) - categorical} numeric and {categorical} categorical.",
        _patient_note(draft),
        *(_why_left_out(column) for column in draft.columns if column.left_out),
    ]
    noted: dict[str, list[str]] = {}
    for field in draft.fields:
        for note in field.notes:
            noted.setdefault(note, []).append(shown(field.heading))
    return lines + [f"{_some(headings)}: {note}" for note, headings in noted.items()]


def _some(headings: list[str]) -> str:
    return ", ".join(headings[:5]) + (f" and {len(headings) - 5} more" if headings[5:] else "")


def _patient_note(draft: Draft) -> str:
    if draft.patient is None:
        return "Each row counts as a patient. If a patient has several, name the column: --patient."
    return f"Rows that share '{shown(draft.patient)}' count as one patient."


def _why_left_out(column: Guess) -> str:
    return f"Left out: '{shown(column.heading)}' {column.left_out}."


def _field_names(fields: list[Guess]) -> list[str]:
    """From the headings: without what is in brackets, unless that alone tells two apart."""
    bare = [_slug(split_unit(field.heading)[0]) for field in fields]
    counts, taken, names = Counter(bare), {LABEL, PATIENT}, []
    headings = {key(field.heading) for field in fields}
    for short, field in zip(bare, fields, strict=True):
        name = stem = short if counts[short] == 1 else _slug(field.heading)
        number = 1
        while key(name) in taken | (headings - {key(field.heading)}):
            name = f"{stem}_{(number := number + 1)}"
        taken.add(key(name))
        names.append(name)
    return names


def _slug(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", heading)
    letters = unicodedata.normalize("NFKD", spaced).encode("ascii", "ignore").decode().lower()
    slug = "_".join(re.findall(r"[a-z0-9]+", letters))
    return (slug if slug[:1].isalpha() else f"field_{slug}")[:58].rstrip("_")


def _field(name: str, guess: Guess) -> list[str]:
    label, unit = split_unit(guess.heading)[0], guess.unit
    if guess.limits is None or name != _slug(label):
        label, unit = guess.heading.strip(), None if split_unit(guess.heading)[1] else unit
    lines = ["\n[[fields]]", *map(_comment, guess.notes), _entry("name", name)]
    lines += [_entry("label", " ".join(label.split())), _entry("unit", unit or None)]
    if key(guess.heading) != key(name):
        lines.append(_entry("aliases", [guess.heading]))
    if guess.limits is None:
        lines.append("\n# Each category, with its synonyms. Add any that this file lacks.")
        return [*lines, "[fields.categories]", *(f"{_toml(c)} = []" for c in guess.categories)]
    lines += [_entry("min", guess.limits[0]), _entry("max", guess.limits[1])]
    return [*lines, _entry("whole", guess.whole or None)]


def _entry(name: str, value: object) -> str:
    return "" if value is None else f"{name} = {_toml(value)}"


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are also TOML's, but for the DEL character."""
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.removesuffix(".0")


def _comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.fill(printable, 100, initial_indent="# ", subsequent_indent="# ")
