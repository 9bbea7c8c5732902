"""Gathers what --missing, --value, --class and the task file say that cells mean."""

import math
from collections.abc import Callable, Mapping

from models.errors import Fault
from models.identity import Side
from models.tables.cells.numbers import Codes, code_key, tidy
from models.tables.options import ReadOptions, pairs, refusal
from models.tasks.field import Field, fold, folded_index
from models.tasks.spelling import key, shown
from models.tasks.task import Task

NO_CLASS, LEFT_OUT = -1, -2
"""In place of a class's position: the label is empty or unknown, or --class leaves it out."""


class MissingCodes:
    """What --missing says."""

    def __init__(self, options: ReadOptions, columns_named: Callable[[str], list[int]]) -> None:
        self._everywhere: set[str] = set()
        self._by_column: dict[int, set[str]] = {}
        for item in options.missing:
            name, _, text = item.rpartition("=")
            if not any(map(str.isalnum, name)):  # As in ">=90", which is all TEXT.
                self._everywhere.add(code_key(item))
                continue
            if not (columns := columns_named(name)):
                message = f"--missing names no column: '{shown(name)}'."
                raise refusal("unknown_column", message, "missing")
            for column in columns:
                self._by_column.setdefault(column, set()).add(code_key(text))

    def of(self, column: int, is_id: bool = False) -> set[str]:
        """By `code_key`. In an id, 999 is somebody, unless it was said of that very column."""
        everywhere = {code for code in self._everywhere if not (is_id and code[-1:].isdigit())}
        return everywhere | self._by_column.get(column, set())


class ValueCodes:
    """What --value says."""

    def __init__(self, task: Task, options: ReadOptions) -> None:
        self.sides: dict[str, Side] = {}
        self._by_field: dict[str, dict[str, float]] = {name: {} for name in task.input_names}
        fields = {key(field.name): field for field in task.inputs}
        for cell, value in pairs("value", options.value, may_be_empty=True):
            name, _, text = cell.partition(":")
            if text.strip() and (field := fields.get(key(name))):
                self._by_field[field.name][code_key(text)] = _value_of(field, value)
            elif text.strip() and key(name) == "side" and fold(value) in ("left", "right"):
                self.sides[text.strip().casefold()] = "left" if fold(value) == "left" else "right"
            else:
                message = (
                    f"--value takes FIELD:TEXT=VALUE, with one of: {', '.join(task.input_names)}. "
                    "For a side it takes side:TEXT=left or right, and for a label use --class."
                )
                raise refusal("bad_option", message, "value")

    def of(self, field: Field, missing: set[str], published: Mapping[str, float]) -> Codes:
        """An option outranks the task file, which outranks the public data set's codes."""
        gaps = missing | {code_key(str(code)) for code in field.missing}
        return {**published, **dict.fromkeys(gaps, math.nan), **self._by_field[field.name]}


def _value_of(field: Field, text: str) -> float:
    number = field.parse(text if field.categories else text.replace(",", "."))
    if isinstance(number, Fault):
        message = f"--value gives {field.name} a value that it cannot have. {number.message}"
        raise refusal("bad_option", message, "value", field.categories)
    return number


class ClassCodes:
    """What a label means: by --class, or else by the public set's codes or a class's names."""

    def __init__(self, task: Task, options: ReadOptions, published: Mapping[str, int]) -> None:
        self._by_name = folded_index({c: task.class_aliases.get(c, []) for c in task.classes})
        self._by_code = {code_key(code): position for code, position in published.items()}
        skipped = [(text, "") for text in task.columns.skip_labels]
        for text, name in [*skipped, *pairs("class", options.classes, may_be_empty=True)]:
            if name and fold(name) not in self._by_name:
                message = (
                    f"--class must name one of: {', '.join(task.classes)}. With nothing after "
                    "'=', it leaves those rows out."
                )
                raise refusal("bad_option", message, "class", task.classes)
            position = self._by_name[fold(name)] if name else LEFT_OUT
            self._by_code |= dict.fromkeys([code_key(text), code_key(fold(text))], position)

    def position(self, text: str) -> int:
        for code in (code_key(text), code_key(fold(text))):
            if code in self._by_code:
                return self._by_code[code]
        forms = map(fold, (text, tidy(text), tidy(text).removesuffix(".0")))
        return next((self._by_name[form] for form in forms if form in self._by_name), NO_CLASS)
