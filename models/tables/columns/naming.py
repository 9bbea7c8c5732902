"""How options and messages name a column: by its heading, or by its number from 1."""

import re
from collections.abc import Iterable

from models.errors import Fault, InputError
from models.tables.files.header import Header
from models.tables.options import as_typed
from models.tasks.spelling import MAX_HEADING, key, shown


class ColumnNames:
    def __init__(self, header: Header, headings: list[str] | None = None) -> None:
        """`headings` stand in for those of a file that has none."""
        self.headings = headings or header.headings
        self._lowest = [tiers[-1].strip() if tiers else "" for tiers in header.tiers]
        self._by_text: dict[str, list[int]] = {}
        self._by_key: dict[str, list[int]] = {}
        for at, heading in enumerate(self.headings):
            self._by_text.setdefault(heading.strip(), []).append(at)
            self._by_key.setdefault(key(heading), []).append(at)

    def columns(self, name: str) -> list[int]:
        """Those with exactly that heading, or else one like it, or else at that position."""
        name = name.strip()
        headed = (
            self._by_text.get(name)
            or self._by_key.get(key(name))
            or [at for at, lowest in enumerate(self._lowest) if lowest and key(lowest) == key(name)]
        )
        number = re.fullmatch(r"(?:column)?([0-9]{1,4})", key(name))
        if not (number and 1 <= int(number[1]) <= len(self.headings)):
            return headed
        numbered = int(number[1]) - 1
        if name.isdigit() and headed and headed != [numbered]:
            message = (
                f"Could be column {name}, or the one headed '{name}', which is column "
                f"{headed[0] + 1}. Name it as 'column {name}' or as 'column {headed[0] + 1}'."
            )
            choices = (f"column {name}", f"column {headed[0] + 1}")
            raise InputError([Fault(name, "ambiguous_column", message, choices=choices)])
        return headed or [numbered]

    def name(self, column: int) -> str:
        """What an option can call the column, so that it is still found if it moves."""
        heading = " ".join(self.headings[column].split())
        is_usable = key(heading) and not key(heading).isdigit() and len(heading) <= MAX_HEADING // 2
        is_own = len(self._by_key[key(self.headings[column])]) == 1
        return heading if is_usable and is_own else f"column {column + 1}"

    def option(self, option: str, column: int, target: str = "") -> str:
        """The option for this column, as a user would type it."""
        return as_typed(option, self.name(column) + f"={target}" * bool(target))

    def question(
        self,
        column: int,
        code: str,
        cause: str,
        advice: str,
        option: str,
        *,
        fields: Iterable[str] = (),
        choices: Iterable[str] = (),
        display: str | None = None,
    ) -> Fault:
        """`display` is for a `cause` that names fields."""
        return Fault(
            self.shown(column),
            code,
            cause,
            fields=tuple(fields) or None,
            column=column + 1,
            option=option,
            choices=tuple(choices) or None,
            display=display,
        ).advising(advice)

    def shown(self, column: int) -> str:
        return shown(self.headings[column]) or f"column {column + 1}"
